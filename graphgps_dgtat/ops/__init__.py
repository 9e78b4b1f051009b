"""Stateless tensor kernels."""
