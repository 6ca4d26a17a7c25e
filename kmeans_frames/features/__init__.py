"""Columns to points and back: scaling, categories and imputation. Nothing here knows a frame."""
