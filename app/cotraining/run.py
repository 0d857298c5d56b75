"""One co-training run, from the stored features to a saved version."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from app.analyses import TASKS, Task
from app.analysis.candidate import Candidate, cotrain
from app.analysis.catalogue import CurvePoint, Plan
from app.catalog import operating_point
from app.catalog.judging import text_of
from app.compute.prediction import model_at
from app.cotraining.choosing import choose
from app.cotraining.reading import as_catalogue, read_views
from app.learning.files import dump_model, load_seed_set
from app.registry import lineage
from app.services import Services
from app.store.tables import Row, new_id
from app.vocabulary import Role, Strategy


@dataclass(frozen=True)
class Trained:
    """A version that is ready to be saved."""

    candidate: Candidate
    model_file: bytes
    seed_set_file: bytes
    track_ids: Sequence[str]  # By row of its catalogue.
    about: Mapping[str, Any]  # For its description, and the job's result.

    def save(self, services: Services, connection: sa.Connection, **columns: Any) -> str:
        version_id = new_id("mdl")
        files = self.model_file, self.seed_set_file
        services.registry.save(connection, *files, self.about, id=version_id, **columns)
        used = [
            {"track_id": self.track_ids[use.row], "role": use.role}
            | {"label": use.label, "confidence": use.confidence}
            for use in self.candidate.uses
        ]
        lineage.record_tracks(connection, version_id, used)
        return version_id


def run_cotraining(services: Services, job_id: str) -> None:
    with services.database.write() as connection:
        job = services.jobs.advance(connection, job_id, stage="reading features")
    task = TASKS[job.parameters["task"]]
    with services.database.read() as connection:
        parent = services.registry.active(connection, task)
        rows = chosen_tracks(connection, task, job.parameters)
        settings = operating_point.current(connection, task).settings
        asked = [job.parameters["strategy"], job.parameters["rounds"], settings]
        fingerprint = _fingerprint(parent.pool_hash, asked, rows)
        earlier = lineage.trained_as(connection, fingerprint)
    trained = None if earlier else train(services, job_id, parent, rows, job.parameters)
    with services.database.write() as connection:
        result: dict[str, Any]
        if trained:
            version_id = trained.save(
                services,
                connection,
                origin="cotraining",
                parent_id=parent.id,
                fingerprint=fingerprint,
            )
            result = _offered(services, connection, job, version_id, trained.about, parent.id)
        elif earlier and job.parameters["promote"] and _was_held_back(earlier):
            about = {name: earlier.description[name] for name in ("trained_on", "curve", "gate")}
            about["parameters"] = job.parameters
            result = _offered(services, connection, job, earlier.id, about, earlier.parent_id)
        else:
            reason = (
                f"Version {earlier.id} was trained on the same tracks and labels."
                if earlier
                else f"No stored track has been analysed for {task.name}."
            )
            result = {"outcome": "nothing_new", "model_version": None, "promoted": False}
            result["detail"] = f"There is nothing new to learn from. {reason}"
        services.jobs.succeed(connection, job_id, result)


def chosen_tracks(
    connection: sa.Connection, task: Task, parameters: Mapping[str, Any]
) -> list[Row]:
    return choose(connection, task, parameters, task.trainer().max_unlabelled)


def train(
    services: Services, job_id: str, start: Row, rows: Sequence[Row], parameters: Mapping[str, Any]
) -> Trained | None:
    """Co-train from the version `start`. None if no track has the features that it reads."""

    def report(stage: str, done: int, total: int, curve: Sequence[CurvePoint]) -> None:
        so_far = {"curve": _as_json(curve)}
        with services.database.write() as connection:
            services.jobs.advance(
                connection, job_id, stage=stage, done=done, total=total, result=so_far
            )

    task = TASKS[start.task]
    with services.database.read() as connection:
        seed_set_file = services.registry.file(connection, start.pool_hash)
        roles = lineage.roles(connection, start.id)
        settings = operating_point.current(connection, task).settings
    active, seed_set = (
        model_at(services.registry.resolve(task, start.id).path),
        load_seed_set(seed_set_file),
    )
    plan = Plan(Strategy(parameters["strategy"]), parameters["rounds"], report)
    views, rows = read_views(services.database, task, active, plan.strategy, rows)
    if not rows:
        return None
    catalogue = replace(as_catalogue(active, seed_set, rows, views, roles), settings=settings)
    candidate = cotrain(task, active, seed_set, catalogue, plan)
    used = Counter(use.role for use in candidate.uses)
    counts = {"pool": len(seed_set), "stored_unlabelled": int((catalogue.data.labels == "").sum())}
    about = {
        "parameters": parameters,
        "trained_on": counts | {role.name.lower(): used[role] for role in Role},
        "curve": _as_json(candidate.curve),
        "gate": asdict(candidate.gate),
    }
    model = replace(candidate.model, pool_files=active.pool_files)
    return Trained(candidate, dump_model(model), seed_set_file, [row.id for row in rows], about)


def _as_json(curve: Sequence[CurvePoint]) -> list[dict[str, Any]]:
    """With a task's own scores beside the common ones."""
    return [point.pop("extras") | point for point in map(asdict, curve)]


def _was_held_back(version: Row) -> bool:
    return not version.description["parameters"]["promote"] and not version.activated_at


def _offered(
    services: Services,
    connection: sa.Connection,
    job: Row,
    version_id: str,
    about: Mapping[str, Any],
    rival_id: str | None,
) -> dict[str, Any]:
    """Promote a version if it passed the gate against the one that is still active."""
    detail, promoted = (
        about["gate"]["reason"],
        about["gate"]["passed"] and job.parameters["promote"],
    )
    if promoted and not services.registry.succeed(connection, rival_id, version_id, job.key_id):
        detail, promoted = "Another version was activated since its training began.", False
    outcome = "promoted" if promoted else "candidate"
    return {
        "outcome": outcome,
        "detail": detail,
        "model_version": version_id,
        "promoted": promoted,
        **about,
    }


def _fingerprint(pool_hash: str, settings: object, rows: Sequence[Row]) -> str:
    """Equal for runs that would give the same version, and the same answer at the gate."""
    digest = hashlib.sha256(json.dumps([pool_hash, settings], sort_keys=True).encode())
    for row in rows:
        known = [row.content_hash, row.album_id, row.label, row.reviewed, vars(text_of(row))]
        digest.update(json.dumps(known).encode())
    return digest.hexdigest()
