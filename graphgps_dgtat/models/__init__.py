"""Whole networks: a ``Data`` or ``Batch`` in, predictions out."""
