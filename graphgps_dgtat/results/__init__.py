"""Run records, their means and deviations, and tables."""
