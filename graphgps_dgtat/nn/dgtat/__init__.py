"""DGTAT's layer."""
