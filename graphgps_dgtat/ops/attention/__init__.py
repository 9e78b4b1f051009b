"""Scores of pairs, and the weighted sums that they lead to."""
