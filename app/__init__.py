"""Greenroom: live/studio labels, transcriptions and composer predictions."""
