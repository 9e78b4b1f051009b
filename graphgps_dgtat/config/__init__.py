"""Typed config keys, and reading and checking their values. It knows no model."""
