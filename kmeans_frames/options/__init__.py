"""One frozen value for a call: defaults, checks, and what a refit inherits."""
