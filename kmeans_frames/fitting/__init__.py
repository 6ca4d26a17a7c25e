"""A frame to groups, groups to a model, and rows to labels."""
