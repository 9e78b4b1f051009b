"""Parameter-free graph transforms."""
