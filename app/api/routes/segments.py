"""Where a recording has music, applause, speech and silence."""

from app.api.guard import guarded_router, needs
from app.api.state import AppState
from app.api.uploads import ONE_FILE, OneFile, path_of
from app.catalog import tracks
from app.catalog.features import load_features
from app.compute.segments import segment_file, stored_segments
from app.errors import NotFoundError
from app.segments.analysis import SEGMENTS
from app.segments.schema import Segmentation
from app.vocabulary import Scope

router = guarded_router("Analyse")
stored_router = guarded_router("Catalogue")


@router.post("/segments", dependencies=ONE_FILE, **needs(Scope.ANALYZE, files=True))
async def find_segments(state: AppState, form: OneFile) -> Segmentation:
    """Say where a recording has music, applause, speech and silence."""
    # The work grows with the file, so it must not hold up the children that answer labels.
    return await state.transcribers.call(segment_file, path_of(form.file), state.services.limits)


@stored_router.get("/tracks/{track_id}/segments", **needs(Scope.READ, NotFoundError, work=True))
def get_segments(state: AppState, track_id: str) -> Segmentation:
    """A stored track's segments. It has them after the analysis `live-studio` or `segments`."""
    with state.services.database.read() as connection:
        digest = tracks.get(connection, track_id).content_hash
        stored = load_features(connection, [digest], [SEGMENTS])[digest]
    if not stored:
        raise NotFoundError("The track has no result of this analysis.")
    return state.processes.run(stored_segments, stored)
