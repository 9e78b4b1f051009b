"""Where a saved run's attention goes."""
