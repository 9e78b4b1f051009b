"""Walks, distances, spectra and propagation on a graph."""
