"""Whether a recording was made before an audience."""
