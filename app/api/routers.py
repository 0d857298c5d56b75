"""Every group of calls, in the order that the OpenAPI document shows them."""

from app.api.routes import (
    albums,
    audio,
    classifiers,
    fusions,
    health,
    imports,
    jobs,
    keys,
    labels,
    models,
    notes,
    operating_point,
    results,
    segments,
    song_versions,
    suppliers,
    takedowns,
    tasks,
    tracks,
    transcriptions,
    webhooks,
)

ROUTERS = (
    classifiers.router,
    transcriptions.router,
    fusions.router,
<<<<<<< ours
    notes.router,
=======
    segments.router,
>>>>>>> theirs
    tracks.router,
    labels.router,
    takedowns.router,
    albums.router,
    song_versions.router,
    suppliers.router,
    tasks.router,
    results.router,
    segments.stored_router,
    audio.router,
    imports.router,
    jobs.router,
    models.router,
    operating_point.router,
    keys.router,
    webhooks.router,
    health.router,
    health.metrics_router,
)
