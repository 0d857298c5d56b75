"""Bytes to audio, bytes to notes, and back."""
