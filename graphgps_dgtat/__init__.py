"""Decoupled Graph Triple Attention Networks as a GraphGym plugin."""
