"""Several jobs for one track, run by hand in a chosen order."""

import threading
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from app.access.idempotency import Attempt
from app.access.keys import ADMIN, Caller
from app.analyses import named
from app.catalog import locks, queries
from app.catalog.contents import Content
from app.catalog.deliveries import Delivery, OnConflict
from app.catalog.fields import TrackFields
from app.compute.extraction import extract, probe
from app.errors import ChildKilledError, TemporaryError, TooManyRequestsError
from app.jobs import imports, intake
from app.jobs.analysis import analyse_track
from app.jobs.context import Context
from app.services import Services
from app.settings import Settings
from app.store import feed, tables
from app.store.events import Event
from app.store.job_records import JobKind
from tests.sounds import live_wav, studio_wav


class Inline(Context):
    """Runs a child's work in this process, after calling `hooks.before`."""

    hooks = SimpleNamespace()

    def run(self, function, /, *arguments):
        self.hooks.before(function)
        return function(*arguments)


@pytest.fixture
def context(tmp_path):
    services = Services(
        Settings(data_dir=tmp_path, keep_audio=False, import_roots=[str(tmp_path)], processes=2)
    )
    services.prepare()
    Inline.hooks.before = lambda _: None
    return Inline(services, None, None, threading.Event())


def add(context, data, *analyses):
    services = context.services
    (path := services.scratch / tables.new_id("upload")).write_bytes(data)
    content = Content.of(path, probe(path, services.limits))
    delivery = Delivery(content, TrackFields(external_id="one"), {}, OnConflict.REPLACE)
    track_id, _ = intake.add_track(
        services, path, delivery, named(analyses), ADMIN, Attempt(None), context.run
    )
    return shown(context, track_id)


def shown(context, track_id):
    with context.services.database.read() as connection:
        return queries.track(connection, track_id)


def label(context, track, task, name, caller=ADMIN):
    with context.services.database.write() as connection:
        locked = [locks.lock_track(connection, track["id"])]
        intake.set_label(context.services, connection, locked, task, name, caller, reviewed=True)
    return shown(context, track["id"])


def finish(context, track):
    analyse_track(context, track["job_id"], 0)
    return shown(context, track["id"])


def cancel(context, job_id):
    with context.services.database.write() as connection:
        context.services.jobs.cancel(connection, job_id)


def count(context, table):
    with context.services.database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_audio_stays_until_the_last_job_that_needs_it_has_ended(context):
    first = add(context, studio_wav(), "transcription")
    after_second = finish(context, label(context, first, "live-studio", "studio"))
    assert (after_second["status"], after_second["file_kept"]) == ("pending", True)
    after_both = finish(context, first)
    assert [after_both[name] for name in ("status", "errors", "file_kept")] == [
        "analysed",
        {},
        False,
    ]


def test_only_a_job_that_transcribes_waits_behind_transcriptions(context):
    label(context, add(context, studio_wav(), "live-studio"), "composer", "Bach")
    with context.services.database.read() as connection:
        queues = "SELECT queue_name FROM workflow_status ORDER BY workflow_uuid"
        assert connection.exec_driver_sql(queues).scalars().all() == ["uploads", "notes"]


def test_audio_stays_if_its_analysis_was_killed(context):
    def kill(function):
        if function is extract:
            raise ChildKilledError("Killed.")

    context.hooks.before = kill
    track = finish(context, add(context, studio_wav(), "live-studio"))
    assert (track["status"], track["file_kept"]) == ("failed", True)


def test_cancelling_an_extra_analysis_leaves_the_track_as_it_was(context):
    before = finish(context, add(context, studio_wav(count=8), "live-studio", "composer"))
    assert (before["status"], list(before["errors"])) == ("analysed", ["composer"])
    with context.services.database.write() as connection:
        track = locks.lock_track(connection, before["id"])
        intake.request_analysis(context.services, connection, track, named(["live-studio"]), None)
    cancel(context, shown(context, before["id"])["job_id"])
    after = shown(context, before["id"])
    assert (after["status"], after["errors"]) == ("analysed", before["errors"])


def test_cancelling_the_only_analysis_fails_the_track(context):
    track = add(context, studio_wav(), "live-studio")
    cancel(context, track["job_id"])
    track = shown(context, track["id"])
    assert (track["status"], track["errors"]["live-studio"]["code"]) == ("failed", "cancelled")


def test_an_analysis_of_audio_that_was_replaced_meanwhile_is_not_stored(context):
    track = add(context, studio_wav(), "live-studio")
    context.hooks.before = lambda function: function is extract and add(context, live_wav())
    with pytest.raises(TemporaryError):
        finish(context, track)
    context.hooks.before = lambda _: None
    assert finish(context, track)["predictions"]["live-studio"]["label"] == "live"


def test_a_label_that_needs_a_job_counts_against_the_cap(context):
    track, caller = add(context, studio_wav(), "live-studio"), Caller("key", frozenset(), 1)
    with context.services.database.write() as connection:
        for _ in range(50):
            context.services.jobs.create(connection, JobKind.IMPORT, {}, "key")
    assert label(context, track, "live-studio", "live", caller)["job_id"] == track["job_id"]
    with pytest.raises(TooManyRequestsError):
        label(context, track, "composer", "Bach", caller)


def test_one_webhook_covers_many_changes_and_an_import_s_event_has_its_counts(context, tmp_path):
    services = context.services
    with services.database.write() as connection:
        hook = {"id": "hook", "url": "", "secret": "", "events": list(Event)}
        connection.execute(tables.webhooks.insert(), hook)
        (tmp_path / "list.csv").write_text("file\ngone.mp3\n")
        request = {"manifest": f"{tmp_path}/list.csv", "prefix": None, "analyses": ["composer"]}
        job_id = services.jobs.create(connection, JobKind.IMPORT, request, None)
    track = add(context, studio_wav(), "live-studio")

    def notices_after(*names):
        for name in names:
            label(context, track, "live-studio", name)
        feed.announce(services.database, services.outbox)
        return count(context, tables.deliveries)

    assert notices_after("live", "studio") == notices_after("live") == 1
    services.database.execute(tables.deliveries.update().values(status="delivered"))
    assert notices_after() == 2
    services.database.execute(tables.deliveries.delete())
    assert notices_after() == 0
    for part in (0, 1):
        imports.run_import(context, job_id, part)
    with services.database.read() as connection:
        data = connection.scalar(sa.select(tables.deliveries.c.payload))["data"]
    assert [data[name] for name in ("id", "imported", "failed", "skipped")] == [job_id, 0, 1, 0]


def test_an_old_import_s_items_are_pruned_and_resuming_it_lists_them_again(context, tmp_path):
    services = context.services
    (tmp_path / "list.csv").write_text("file\n" + "gone.mp3\n" * 500)
    request = {"manifest": f"{tmp_path}/list.csv", "prefix": None, "analyses": ["composer"]}
    with services.database.write() as connection:
        job_id = services.jobs.create(connection, JobKind.IMPORT, request, None)
    imports.run_import(context, job_id, 0)
    assert count(context, sa.table("workflow_status")) < 15  # Of 32 batches.
    cancel(context, job_id)
    for age, left in ((imports.KEEP_ITEMS / 2, 500), (imports.KEEP_ITEMS * 2, 0)):
        services.database.execute(tables.jobs.update().values(finished_at=tables.now() - age))
        imports.prune(services)
        assert count(context, tables.import_items) == left
    services.database.transact(lambda connection: imports.resume(services, connection, job_id))
    imports.run_import(context, job_id, 0)
    assert count(context, tables.import_items) == 500
