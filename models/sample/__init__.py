"""Recipe for the sample recording."""
