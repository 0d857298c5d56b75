"""Recipe for the composer models."""
