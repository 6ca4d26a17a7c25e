"""k-means on arrays. Nothing here knows a dataframe."""
