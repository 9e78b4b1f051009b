"""The ``dataset.*`` keys, and the loaders that they choose."""
