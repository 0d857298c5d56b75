"""The recipe of the beat network and the key profiles."""
