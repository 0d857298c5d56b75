"""A page costs the same in a catalogue ten times the size, counted in SQLite's own steps."""

from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from app.analyses import TASKS
from app.catalog import operating_point
from app.jobs import scoring
from app.store.database import Database
from app.store.job_records import JobRecords
from app.store.paging import Paging
from benchmarks.scale import fill


@pytest.fixture(scope="module")
def catalogues(tmp_path_factory):
    urls = {size: f"sqlite:///{tmp_path_factory.mktemp('growth')}/db" for size in (1200, 12_000)}
    for size, url in urls.items():
        Database(url).migrate()
        fill(url, size)
    return list(urls.values())


def scoring_batch(database):
    context = SimpleNamespace(
        services=SimpleNamespace(database=database), advance=lambda *_, **__: 0
    )
    batches = scoring.batches(context, "job", TASKS["live-studio"])
    next(batches)  # With it comes the count, once.
    return lambda _: next(batches)


def sample_for_the_share(_):
    return lambda connection: operating_point.draw(connection, TASKS["live-studio"], {}).rows


def finished_jobs(_):
    return lambda connection: JobRecords(None).listed(
        connection, Paging(), results=False, status="succeeded"
    )[0]


@pytest.mark.parametrize("prepare", [scoring_batch, sample_for_the_share, finished_jobs])
def test_a_page_does_not_read_the_whole_catalogue(catalogues, prepare, monkeypatch):
    monkeypatch.setattr(operating_point, "SAMPLE", 200)

    def steps_in(url):
        database, steps = Database(url), []

        @sa.event.listens_for(database._readers, "before_cursor_execute")
        def count(_, cursor, *__):
            cursor.connection.set_progress_handler(lambda: steps.append(1), 100)

        read_page = prepare(database)
        with database.read() as connection:
            steps.clear()
            assert len(read_page(connection)) >= 50
        return len(steps)

    small, large = map(steps_in, catalogues)
    assert 0 < large < 1.5 * small
