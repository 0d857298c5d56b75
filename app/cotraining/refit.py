"""After an upgrade, a successor on today's features for the version that a user trained."""

from collections.abc import Collection

from app.analyses import TASKS
from app.catalog.features import has_all, stored_names
from app.cotraining.run import chosen_tracks, train
from app.registry import lineage
from app.services import Services
from app.store.tables import Row
from app.vocabulary import Role

LEAST_KEPT = 0.9  # Of the tracks that it learned from and that are still stored.
CHECKED_TRACKS = 2000


def refit(services: Services, job_id: str) -> None:
    """Run its co-training again, from this release's form of the shipped model behind it."""
    with services.database.write() as connection:
        job = services.jobs.advance(connection, job_id, stage="reading features")
    task, trained = TASKS[job.parameters["task"]], None
    with services.database.read() as connection:
        old = services.registry.get(connection, job.parameters["model_version"])
        shipped = lineage.shipped_counterpart(connection, task, old)
        start = shipped and services.registry.get(connection, shipped.id)
        learned_from = lineage.track_ids(connection, old.id, Role.LABELLED) or lineage.track_ids(
            connection, old.id, Role.MODEL_LABELLED
        )
        rows = chosen_tracks(connection, task, old.description["parameters"]) if start else []
    if not start:
        detail = "It rests on files that were given to `greenroom train`, or on another deployment."
    elif (
        learned_from
        and _share_kept(services, [row for row in rows if row.id in learned_from], old) < LEAST_KEPT
    ):
        detail = "The audio of too many of the tracks that it learned from is gone."
    else:
        trained = train(services, job_id, start, rows, old.description["parameters"])
        detail = "None of the tracks that it learned from is left."
    if trained and (lost := _lost(old, trained.candidate.model.classes)):
        trained, detail = None, f"Too few tracks are left with the labels {', '.join(lost)}."
    result: dict[str, object] = {"outcome": "kept", "model_version": old.id}
    result["detail"] = f"The version cannot be refitted, and goes on answering. {detail}"
    with services.database.write() as connection:
        if trained:
            successor = trained.save(services, connection, origin="refit", parent_id=old.id)
            promoted = services.registry.succeed(connection, old.id, successor, None)
            result = {
                "outcome": "promoted" if promoted else "candidate",
                "model_version": successor,
            }
            result["detail"] = f"It succeeds {old.id}, on this release's features."
        services.jobs.succeed(connection, job_id, result)


def _share_kept(services: Services, rows: list[Row], version: Row) -> float:
    extractors, sample = TASKS[version.task].extractors, rows[:CHECKED_TRACKS]
    with services.database.read() as connection:
        kept = [has_all(stored_names(connection, row.content_hash), extractors) for row in sample]
    return sum(kept) / len(kept) if kept else 0


def _lost(old: Row, classes: Collection[str]) -> list[str]:
    task = TASKS[old.task]
    kept = set(map(task.label_key, classes))
    return [name for name in old.description["classes"] if task.label_key(name) not in kept]
