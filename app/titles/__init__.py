"""The wording of titles that marks a recording as live or studio."""
