"""Learnable layers: tensors in, tensors out."""
