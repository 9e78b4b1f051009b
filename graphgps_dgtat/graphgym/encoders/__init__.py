"""Node and edge encoders, and their keys."""
