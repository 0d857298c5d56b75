"""The extractors `listening-1` and `listening-2`, which stored model versions may still read."""
