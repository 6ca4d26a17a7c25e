"""Check a call's arguments, fill in what a refit inherits, and freeze them as `Options`."""
