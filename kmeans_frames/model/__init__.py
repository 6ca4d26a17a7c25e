"""What a fit has learnt: the model, its file and its SQL."""
