"""A catalogue whose jobs run in the test's own process, one part at a time."""

import threading
from collections import Counter, deque
from contextlib import suppress

from app.access.idempotency import Attempt
from app.access.keys import ADMIN
from app.api.routes.imports import ImportRequest
from app.catalog import queries
from app.catalog.contents import Content
from app.catalog.deliveries import Delivery
from app.catalog.fields import TrackFields
from app.compute.extraction import probe
from app.errors import JobEndedError
from app.jobs import intake
from app.jobs.context import Context
from app.jobs.handlers import HANDLERS
from app.services import Services
from app.store import feed, tables
from app.store.import_records import Outcome, list_items
from app.store.job_records import JobKind
from app.store.paging import Paging

COUNTS = (*map(str, Outcome), "failed", "blocked")


class Catalogue:
    """`calls` counts the calls that would have gone to a child, and `decoded` those that decode."""

    def __init__(self, settings):
        self.services = services = Services(settings)
        services.prepare()
        self.parts, self.calls, self.decoded = deque(), Counter(), 0
        self.before = lambda _: None
        services.outbox.enqueue = lambda _c, _queue, *work: self.parts.append((*work, 0)[:3])
        run = self.run
        inline = type("Inline", (Context,), {"run": lambda _, *call: run(*call)})
        self.context = inline(services, None, None, threading.Event())

    def run(self, function, *arguments):
        self.calls[function.__name__] += 1
        self.decoded += function.__name__.startswith("extract") and arguments[0] is not None
        self.before(function)
        return function(*arguments)

    def work(self):
        """Runs the newest part first, so that no test relies on the order of the batches."""
        while self.parts:
            kind, subject, part = self.parts.pop()
            if kind in (JobKind.IMPORT, JobKind.ANALYSIS):
                with suppress(JobEndedError):
                    HANDLERS[kind](self.context, subject, part)

    def read(self, function, *arguments):
        with self.services.database.read() as connection:
            return function(connection, *arguments)

    def imported(self, source, **options):
        """The counts that are not zero. The job and its items are kept."""
        where = "manifest" if str(source).endswith(".csv") else "prefix"
        request = ImportRequest(**{where: str(source)}, **options).model_dump()
        with self.services.database.write() as connection:
            job_id = self.services.jobs.create(connection, JobKind.IMPORT, request, None)
        return self.finished(job_id)

    def finished(self, job_id):
        self.work()
        self.job = self.read(self.services.jobs.get, job_id)
        self.items = self.read(list_items, job_id, None, None, Paging(limit=10_000))[0]
        assert self.job.status == "succeeded"
        counts = self.job.result | self.job.result["skipped_by_reason"]
        return {name: counts[name] for name in COUNTS if counts.get(name)}

    def synced(self, source, **options):
        """As `imported`, after a dry run that must change nothing and foresee the same counts."""
        before = self.tracks(), self.feed_head(), self.stored_files()
        foreseen = self.imported(source, dry_run=True, **options)
        assert (self.tracks(), self.feed_head(), self.stored_files()) == before
        assert self.imported(source, **options) == foreseen
        return foreseen

    def upload(self, data, fields=None, **options):
        (path := self.services.scratch / tables.new_id("upload")).write_bytes(data)
        probed = probe(path, self.services.limits)
        delivery = Delivery(
            Content.of(path, probed), TrackFields(**fields or {}), probed.tags, **options
        )
        track_id, _ = intake.add_track(
            self.services, path, delivery, [], ADMIN, Attempt(None), self.run
        )
        self.work()
        return self.read(queries.track, track_id)

    def tracks(self, by="id"):
        found, _ = self.read(queries.search, queries.TrackFilter(), Paging(limit=10_000))
        return {track[by]: track for track in found}

    def feed_head(self):
        return self.read(feed.head)

    def stored_files(self):
        self.services.contents.sweep()
        return {name for name, _ in self.services.contents.files.listed("")}

    def file_of(self, track):
        (path := self.services.scratch / "download").unlink(missing_ok=True)
        assert self.services.contents.download(track["sha256"], path)
        return path.read_bytes()
