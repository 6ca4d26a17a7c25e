"""The rules by which rows are given to clusters."""
