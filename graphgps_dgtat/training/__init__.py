"""The training loop and its parts; it is handed a model and batches."""
