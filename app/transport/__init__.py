"""Optimal transport between class probabilities and between notes."""
