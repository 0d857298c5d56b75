"""Model versions: immutable rows, their files, and which one is active."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.analyses import TASKS, Task
from app.analysis.protocol import Shipped, Version
from app.errors import ConflictError, InvalidRequestError, NotFoundError
from app.learning.archive import describe_model
from app.registry.bundle import Bundle
from app.store.database import Database, insert, lock
from app.store.events import Event
from app.store.files import written_whole
from app.store.job_records import JobKind, JobRecords
from app.store.outbox import Outbox
from app.store.paging import Paging, page
from app.store.tables import Row, active_models, model_files, model_versions, now, predictions

WITH_ACTIVE = sa.select(
    model_versions, active_models.c.version_id.is_not(None).label("active")
).outerjoin(active_models, active_models.c.version_id == model_versions.c.id)
ACTIVE = WITH_ACTIVE.where(active_models.c.task == sa.bindparam("task"))
HISTORY = {"note", "parameters", "trained_on", "curve", "gate"}  # What the model file lacks.


class Registry:
    def __init__(self, database: Database, outbox: Outbox, cache: Path) -> None:
        self._database, self._outbox, self._cache = database, outbox, cache

    def get(self, connection: sa.Connection, version_id: str) -> Row:
        row = connection.execute(WITH_ACTIVE.where(model_versions.c.id == version_id)).first()
        if row is None:
            raise NotFoundError("No model version has this id.")
        return row

    def active(self, connection: sa.Connection, task: Task) -> Row:
        return connection.execute(ACTIVE, {"task": task.name}).one()

    def stays_active(self, connection: sa.Connection, task: Task, version_id: str) -> bool:
        """An activation waits for this transaction, or is seen here: its re-scoring misses none."""
        lock(connection, f"model {task.name}", shared=True)
        return bool(self.active(connection, task).id == version_id)

    def resolve(self, task: Task, pinned: str | None = None) -> Version:
        """The pinned version, or else the one that is active at this moment."""
        with self._database.read() as connection:
            row = self.get(connection, pinned) if pinned else self.active(connection, task)
            if row.task != task.name:
                raise InvalidRequestError(f"That version is for {row.task}, not {task.name}.")
            path = self._cache / row.model_hash
            if not path.exists():
                with written_whole(path) as partial:
                    partial.write_bytes(self.file(connection, row.model_hash))
        return Version(row.id, path, task.extractors_named(row.description["extractors"]))

    def file(self, connection: sa.Connection, digest: str) -> bytes:
        query = sa.select(model_files.c.data).where(model_files.c.hash == digest)
        return bytes(connection.execute(query).scalar_one())

    def save(
        self,
        connection: sa.Connection,
        model: bytes,
        seed_set: bytes,
        about: Mapping[str, Any],
        **columns: Any,
    ) -> None:
        description = {**describe_model(model), **about}
        connection.execute(
            model_versions.insert().values(
                task=description.pop("task"),
                description=description,
                model_hash=_keep(connection, model),
                pool_hash=_keep(connection, seed_set),
                **columns,
            )
        )

    def activate(
        self, connection: sa.Connection, version_id: str, key_id: str | None, *, chosen: bool = True
    ) -> None:
        """Make a version active, and have the stored tracks re-scored by it."""
        task = self.get(connection, version_id).task
        previous = _lock_active(connection, task)
        stamp = model_versions.update().filter_by(id=version_id).values(activated_at=now())
        if not connection.execute(stamp).rowcount:
            raise NotFoundError("The version has just been deleted.")
        change = active_models.update().filter_by(task=task) if previous else active_models.insert()
        connection.execute(change.values(task=task, version_id=version_id, chosen=chosen))
        if previous and previous != version_id:
            audit.record(connection, key_id, "model.activated", version_id, previous=previous)
            data = {"id": version_id, "task": task, "previous_id": previous}
            self._outbox.announce(connection, Event.MODEL_ACTIVATED, data)
        if previous and connection.scalar(sa.select(sa.exists().where(predictions.c.task == task))):
            JobRecords(self._outbox).create(connection, JobKind.RESCORING, {"task": task}, key_id)

    def succeed(
        self, connection: sa.Connection, old_id: str | None, version_id: str, key_id: str | None
    ) -> bool:
        """Activate a version, but only in place of `old_id`."""
        if is_next := _lock_active(connection, self.get(connection, version_id).task) == old_id:
            self.activate(connection, version_id, key_id)
        return is_next

    def page(
        self, connection: sa.Connection, task: str | None, paging: Paging
    ) -> tuple[Sequence[Row], str | None]:
        query = WITH_ACTIVE.where(model_versions.c.task == task) if task else WITH_ACTIVE
        return page(connection, query, model_versions.c.id, paging)

    def export(self, connection: sa.Connection, version_id: str) -> Bundle:
        row = self.get(connection, version_id)
        files = self.file(connection, row.model_hash), self.file(connection, row.pool_hash)
        return Bundle(row.id, row.parent_id, row.description, *files)

    def take_in(self, connection: sa.Connection, bundle: Bundle, key_id: str | None) -> bool:
        """Add another deployment's version under its own id. False if it is here already."""
        hashes = sa.select(model_versions.c.id, model_versions.c.model_hash).where(
            model_versions.c.id.in_([bundle.id, bundle.parent_id or ""])
        )
        here = {row.id: row.model_hash for row in connection.execute(hashes)}
        if bundle.id in here:
            if here[bundle.id] != hashlib.sha256(bundle.model).hexdigest():
                raise ConflictError(f"Another version has the id {bundle.id}.")
            return False
        history = {name: bundle.description[name] for name in HISTORY & bundle.description.keys()}
        parent_id = bundle.parent_id if bundle.parent_id in here else None
        files = bundle.model, bundle.seed_set
        self.save(connection, *files, history, id=bundle.id, origin="imported", parent_id=parent_id)
        audit.record(connection, key_id, "model.imported", bundle.id)
        return True

    def delete(self, connection: sa.Connection, version_id: str, key_id: str | None) -> None:
        """Its children become its parent's, and files that no other version needs go with it."""
        row = self.get(connection, version_id)
        if _lock_active(connection, row.task) == version_id:
            raise ConflictError("The active version cannot be deleted. Activate another first.")
        if any(shipped.id == version_id for shipped in TASKS[row.task].shipped):
            raise ConflictError("This version comes with the release, and cannot be deleted.")
        children = model_versions.update().filter_by(parent_id=version_id)
        connection.execute(children.values(parent_id=row.parent_id))
        connection.execute(model_versions.delete().filter_by(id=version_id))
        digest = model_files.c.hash
        needed = sa.exists().where(
            (model_versions.c.model_hash == digest) | (model_versions.c.pool_hash == digest)
        )
        own = digest.in_([row.model_hash, row.pool_hash])
        connection.execute(model_files.delete().where(own, ~needed))
        audit.record(connection, key_id, "model.deleted", version_id)
        (self._cache / row.model_hash).unlink(missing_ok=True)

    def install_shipped(self) -> None:
        """Add this release's models. They never displace a version that someone chose."""
        for task in TASKS.values():
            for shipped in task.shipped:
                with self._database.write() as connection:
                    self._install(connection, task, shipped)

    def _install(self, connection: sa.Connection, task: Task, shipped: Shipped) -> None:
        if connection.scalar(sa.select(sa.exists().where(model_versions.c.id == shipped.id))):
            return
        files = shipped.path.read_bytes(), shipped.seed_set_path.read_bytes()
        self.save(connection, *files, {"note": shipped.note}, id=shipped.id, origin="shipped")
        chosen = sa.select(active_models.c.chosen).where(active_models.c.task == task.name)
        if shipped == task.shipped[0] and not connection.scalar(chosen):
            self.activate(connection, shipped.id, None, chosen=False)


def _lock_active(connection: sa.Connection, task: str) -> str | None:
    """The active version's id. Changes to one task's versions take turns."""
    lock(connection, f"model {task}")
    active: str | None = connection.scalar(
        sa.select(active_models.c.version_id).filter_by(task=task)
    )
    return active


def _keep(connection: sa.Connection, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()
    if not connection.scalar(sa.select(sa.exists().where(model_files.c.hash == digest))):
        new = insert(connection, model_files).values(hash=digest, data=data)
        connection.execute(new.on_conflict_do_nothing())
    return digest
