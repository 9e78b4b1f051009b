"""The GPS layer, and the models in its slots."""
