"""Layers, and their keys."""
