"""Giving the tracks and blocks of earlier releases their audio hash."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sa

from app.catalog.contents import hash_of
from app.compute.extraction import audio_hash_of
from app.errors import GreenroomError, TemporaryError
from app.media.kinds import Kind
from app.services import Services
from app.store.files import scratch_file
from app.store.tables import Row, blocks, tracks

Run: TypeAlias = Callable[..., Any]
"""Calls a function in a child process."""


def is_identified(track: Row) -> bool:
    """Never true of a MIDI file's track, which is known by its bytes alone."""
    return track.audio_hash not in (None, track.content_hash)


def identify_file(services: Services, run: Run, track: Row, path: Path) -> bool:
    """Record the audio hash of a track whose file is at `path`. True if that is news."""
    if is_identified(track) or not (audio_hash := run(audio_hash_of, path)):
        return False
    copies = tracks.update().filter_by(content_hash=track.content_hash)
    services.database.transact(lambda one: one.execute(copies.values(audio_hash=audio_hash)))
    return True


def identify(services: Services, run: Run, track: Row) -> bool:
    """The same from the track's own file, if that can still be had."""
    if is_identified(track):
        return False
    with services.database.read() as connection:
        content = services.contents.find(connection, track.content_hash)
    if content is None or content.kind == Kind.MIDI:
        return False
    with scratch_file(services.scratch) as path:
        try:
            is_kept = services.contents.download(track.content_hash, path)
            return is_kept and identify_file(services, run, track, path)
        except TemporaryError:
            raise
        except GreenroomError:
            return False


def identify_blocks(services: Services, run: Run) -> None:
    """A block of a location, as an external_id, takes on the audio of the file there."""
    with services.database.read() as connection:
        names = connection.scalars(sa.select(blocks.c.external_id).filter_by(audio_hash=None)).all()
    for location in services.sources.stamps(
        list(filter(services.sources.is_location, filter(None, names)))
    ):
        with suppress(GreenroomError), scratch_file(services.scratch) as path:
            services.sources.fetch(location, path, services.settings.max_upload_bytes)
            audio_hash = run(audio_hash_of, path) or hash_of(path)
            block = blocks.update().filter_by(external_id=location, audio_hash=None)
            services.database.execute(block.values(audio_hash=audio_hash))
