"""The query parameters that choose tracks, for lists and exports."""

from typing import Annotated

from fastapi import Depends, Query

from app.analyses import DEFAULT_TASK, TASKS, TaskName
from app.catalog.fields import TrackFields
from app.catalog.queries import TrackFilter
from app.store.job_records import TrackStatus


async def track_filter(
    external_id: Annotated[
        list[str],
        Query(default_factory=list, description="Repeat it for several."),
    ],
    q: Annotated[
        str | None,
        Query(max_length=200, description="Words in the text fields or ids, or a composer label."),
    ] = None,
    isrc: str | None = None,
    artist: str | None = None,
    album: str | None = None,
    album_artist: str | None = None,
    album_id: str | None = None,
    upc: str | None = None,
    supplier: str | None = None,
    status: TrackStatus | None = None,
    missing: Annotated[bool | None, Query(description="Whether its source file is gone.")] = None,
    has_studio_version: Annotated[
        bool | None, Query(description="Live tracks whose song has a studio version, or has none.")
    ] = None,
    task: Annotated[
        TaskName, Query(description="The task that the next six refer to.")
    ] = DEFAULT_TASK,
    label: Annotated[str | None, Query(description="Your label.")] = None,
    labelled: Annotated[bool | None, Query(description="Whether it has a label of yours.")] = None,
    predicted: Annotated[str | None, Query(description="The model's label.")] = None,
    uncertain: bool | None = None,
    verdict: Annotated[
        str | None, Query(description="The reviewed label, or else the model's.")
    ] = None,
    min_confidence: Annotated[
        float | None, Query(ge=0, le=1, description="Of the verdict. A reviewed label has 1.")
    ] = None,
) -> TrackFilter:
    typed = {
        "isrc": isrc,
        "artist": artist,
        "album": album,
        "album_artist": album_artist,
        "upc": upc,
    }
    ids = (TrackFields.checked({"external_id": one}).external_id for one in external_id)
    for name in (label, predicted, verdict):
        TrackFields.checked({TASKS[task].field_name: name})
    return TrackFilter(
        q=q,
        external_ids=[*filter(None, ids)],
        album_id=album_id,
        supplier=supplier and supplier.strip(),
        status=status,
        missing=missing,
        has_studio_version=has_studio_version,
        verdict=verdict,
        min_confidence=min_confidence,
        task=TASKS[task],
        label=label,
        labelled=labelled,
        predicted=predicted,
        uncertain=uncertain,
        **TrackFields.checked(typed).model_dump(include=set(typed)),
    )


Filtered = Annotated[TrackFilter, Depends(track_filter)]
