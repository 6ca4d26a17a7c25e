"""The only code that knows matplotlib."""
