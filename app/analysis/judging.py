"""From a model's own predictions to those that users get.

Storing, re-scoring, the preview, the gate and the evaluations all judge tracks here.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from app.analysis.context import Album, Context, Judgement, Point, Sample, Settings, TrackInContext

LARGEST_ALBUM = 200  # Tracks. A larger one is a box set or a folder, and they are judged singly.


def judge(context: Context, tracks: Sequence[TrackInContext], point: Point) -> list[Judgement]:
    """Judge tracks at an operating point. Each album must be among them whole."""
    judged: dict[int, Judgement] = {}
    for rows in _album_rows(tracks):
        judged.update(zip(rows, context.combine([tracks[row] for row in rows], point), strict=True))
    return [judged[row] for row in range(len(tracks))]


def estimate(
    context: Context,
    tracks: Sequence[TrackInContext],
    settings: Settings,
    *,
    labelled: Sequence[TrackInContext] | None = None,
    previous: Point | None = None,
) -> Point:
    """The operating point of a catalogue, given all its tracks or a sample of whole albums.

    With a sample, `labelled` are the catalogue's labelled tracks with their albums.
    """
    return context.operating_point(sample_of(tracks, labelled), settings, previous)


def sample_of(
    tracks: Sequence[TrackInContext], labelled: Sequence[TrackInContext] | None = None
) -> Sample:
    albums = _albums(tracks)
    candidates = albums if labelled is None else _albums(labelled)
    return Sample(albums, [album for album in candidates if any(one.label for one in album)])


def judge_catalogue(
    context: Context, tracks: Sequence[TrackInContext], settings: Settings
) -> tuple[Point, list[Judgement]]:
    """Judge tracks at the operating point that a catalogue of just these would have."""
    point = estimate(context, tracks, settings)
    return point, judge(context, tracks, point)


def _albums(tracks: Sequence[TrackInContext]) -> list[Album]:
    return [[tracks[row] for row in rows] for rows in _album_rows(tracks)]


def _album_rows(tracks: Sequence[TrackInContext]) -> list[list[int]]:
    by_album: dict[Hashable, list[int]] = defaultdict(list)
    for row, track in enumerate(tracks):
        by_album[track.album].append(row)
    return [
        group
        for album, rows in by_album.items()
        for group in (
            [[row] for row in rows] if album is None or len(rows) > LARGEST_ALBUM else [rows]
        )
    ]
