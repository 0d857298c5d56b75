"""Timings. Run them from a clone, with the `dev` extra installed."""
