"""Plain rules that mimic a clustering."""
