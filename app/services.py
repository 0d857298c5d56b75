"""The stored state of one deployment, as each process opens it."""

from pathlib import Path

import sqlalchemy as sa

from app.analyses import ANALYSES
from app.catalog import refills
from app.catalog.contents import Contents
from app.catalog.describing import REVISION
from app.catalog.sources import Sources
from app.registry.versions import Registry
from app.settings import Settings
from app.store.database import Database
from app.store.files import open_files
from app.store.job_records import JobKind, JobRecords
from app.store.outbox import Outbox
from app.store.tables import jobs, tracks


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.limits = settings, settings.limits
        self.database = Database(settings.database, settings.database_timeout_s)
        self.outbox = Outbox(self.database)
        self.jobs = JobRecords(self.outbox)
        self.registry = Registry(self.database, self.outbox, settings.folder("models"))
        location = settings.storage_url or str(settings.folder("files"))
        if "://" not in (folder := location.removeprefix("file://")):
            Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        self.sources = Sources(settings.import_roots, settings.store_timeout_s)
        files = open_files(location, settings.store_timeout_s)
        self.contents = Contents(self.database, files, self.sources)
        self.scratch = settings.folder("scratch")

    def prepare(self) -> None:
        """Migrate, add the shipped models, and start an upgrade's jobs. Processes take turns."""
        with self.database.migrating():
            self.database.migrate()
            self.outbox.migrate()
            self.registry.install_shipped()
            self._read_old_tags()
            with self.database.write(patient=True) as connection:
                for analysis in ANALYSES.values():
                    refills.request_after_upgrade(connection, self.jobs, analysis)

    def _read_old_tags(self) -> None:
        """Once for each release that reads more of them, or groups albums differently."""
        outdated = sa.exists().where(tracks.c.description_revision.is_(None))
        revision = jobs.c.parameters["revision"].as_integer()
        asked = sa.exists().where(jobs.c.kind == JobKind.TAGGING, revision == REVISION)
        with self.database.write() as connection:
            if connection.scalar(sa.select(outdated & ~asked)):
                self.jobs.create(connection, JobKind.TAGGING, {"revision": REVISION}, None)
