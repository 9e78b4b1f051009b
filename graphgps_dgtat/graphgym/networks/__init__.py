"""One adapter per model family: its config keys, and how they build the model."""
