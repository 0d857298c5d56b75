"""The queues that work waits in."""

from enum import StrEnum


class Queue(StrEnum):
    """Separate queues, so that a backfill never holds up a new upload."""

    UPLOADS = "uploads"
    NOTES = "notes"  # Uploads that are transcribed, which takes twenty times as long as a label.
    BULK = "bulk"
    UPKEEP = "upkeep"
    MODELS = "models"
    WEBHOOKS = "webhooks"
