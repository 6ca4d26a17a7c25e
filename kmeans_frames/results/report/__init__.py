"""One HTML page that explains a clustering."""
