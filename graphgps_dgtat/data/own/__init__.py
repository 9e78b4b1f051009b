"""Readers for the user's own graphs: CSV and Parquet tables, NPZ files and PyG objects."""
