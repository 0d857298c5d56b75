"""A preview and the activation that follows it, with made-up predictions for each version."""

import random
import threading

import pytest
import sqlalchemy as sa

from app.analyses import TASKS
from app.analysis.answers import Prediction
from app.catalog import operating_point
from app.jobs import preview, scoring
from app.jobs.context import Context
from app.live_studio.share import expit
from app.services import Services
from app.settings import Settings
from app.store import tables
from app.store.job_records import JobKind
from benchmarks.scale import fill

TASK, TRACKS = TASKS["live-studio"], 300


def predicted(_, __, version, rows):
    """The other version hears many more tracks as live, so that the share moves with it."""
    made = {}
    for row in rows:
        own, album = random.Random(row.number), random.Random(-((row.number + 9) // 10))
        log_odds = own.gauss(-2.5, 2) + album.gauss(0, 1.5) + 1.5 * (version.id == "other")
        live = round(expit(log_odds), 4)
        label, odds = "live" if live >= 0.5 else "studio", {"live": live, "studio": 1 - live}
        made[row.number] = version.id, Prediction(label, max(odds.values()), odds, False, 0)
    return made


@pytest.fixture
def context(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "predicted", predicted)
    monkeypatch.setattr(scoring, "BATCH", 64)  # Albums then straddle batches.
    services = Services(settings := Settings(data_dir=tmp_path))
    services.prepare()
    fill(settings.database, TRACKS)
    with services.database.write() as connection:
        shipped = services.registry.active(connection, TASK)._asdict()
        del shipped["active"]
        connection.execute(tables.model_versions.insert().values(shipped | {"id": "other"}))
    return Context(services, None, None, threading.Event())


def run(context, handler, kind, **parameters):
    jobs, database = context.services.jobs, context.services.database
    with database.write() as connection:
        job_id = jobs.create(connection, kind, {"task": TASK.name} | parameters, None)
    handler(context, job_id, 0)
    with database.read() as connection:
        return jobs.get(connection, job_id).result


def labels_in(context, table):
    with context.services.database.read() as connection:
        return dict(connection.execute(sa.select(table.c.track, table.c.label)).all())


@pytest.mark.parametrize("sample", [1000, 100])
def test_an_activation_changes_exactly_what_its_preview_lists(context, monkeypatch, sample):
    monkeypatch.setattr(operating_point, "SAMPLE", sample)
    database = context.services.database
    run(context, scoring.rescore, JobKind.RESCORING)
    before = labels_in(context, tables.predictions)
    with database.read() as connection:
        first = operating_point.current(connection, TASK)

    previewed = run(context, preview.preview, JobKind.PREVIEW, model_version="other")
    listed = labels_in(context, tables.label_changes)
    with database.write() as connection:
        context.services.registry.activate(connection, "other", None)
    rescored = run(context, scoring.rescore, JobKind.RESCORING)

    assert labels_in(context, tables.predictions) == before | listed
    assert previewed["changed"] == rescored["changed"] == len(listed) > 10
    with database.read() as connection:
        now = operating_point.current(connection, TASK)
        drawn = operating_point.draw(connection, TASK, now.settings)
        assert now.point != first.point
        assert operating_point.due(connection, TASK, now, drawn) is None  # Nothing follows.
