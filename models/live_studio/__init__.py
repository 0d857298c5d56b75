"""Recipe for the live/studio network and its first model version."""
