"""Samplers: each node's K best non-neighbours."""
