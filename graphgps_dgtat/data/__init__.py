"""Data sets, splits, batches and the encoding cache."""
