"""Keys, scopes and the record of who changed what."""
