"""What an import says about its files."""

from pydantic import BaseModel, Field


class ImportResult(BaseModel):
    """Also of an import that failed or was cancelled."""

    dry_run: bool = Field(False, description="True if nothing was changed.")
    imported: int = Field(description="The files that have a track: the sum of the next five.")
    new: int = Field(0, description="Files that made a track.")
    unchanged: int = Field(0, description="Files that their tracks had already.")
    retagged: int = Field(0, description="The same audio, with other tags, fields or labels.")
    replaced: int = Field(0, description="Other audio for a known track.")
    moved: int = Field(0, description="The same audio at another location, retagged or not.")
    missing: int = Field(0, description="Tracks under the prefix whose files are gone.")
    failed: int
    skipped: int = Field(0, description="Files that were passed over on purpose.")
    skipped_by_reason: dict[str, int] = Field({}, examples=[{"not_music": 12, "blocked": 1}])
    unknown_columns: list[str] = Field([], description="Those of the manifest that were ignored.")
    files_with_8_bit_tags: int = Field(
        0, description="Files that were read, and whose tags do not say what their encoding is."
    )
    notes: list[str] = Field([], description="What you may want to act on.")
