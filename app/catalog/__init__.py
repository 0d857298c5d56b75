"""Stored tracks with their labels, features and predictions."""
