"""`greenroom backup` and `greenroom restore`.

A backup is a folder: the database's copy, `files/`, the admin key, and last of all `backup.json`.
"""

import json
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from app.errors import ConflictError, InvalidRequestError, NotFoundError
from app.services import Services
from app.settings import Settings
from app.store import backups
from app.store.disk import disk_errors
from app.store.files import Folder, written_whole
from app.store.tables import now

MANIFEST, FILES = "backup.json", "files"
TRANSFERS, BATCH = 8, 1000


def back_up(settings: Settings, folder: Path, *, audio: bool) -> str:
    if not (settings.database_url or settings.data_dir.is_dir()):
        raise InvalidRequestError(f"There is no data folder at {settings.data_dir.resolve()}.")
    with disk_errors():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise ConflictError(f"{folder} is not empty. Give each backup a new folder.")
        folder.chmod(0o700)  # It holds the admin key and the webhooks' secrets.
    services, began = Services(settings), now()
    database, store = services.database, services.contents.files

    def fetch(name: str) -> bool:
        target = folder / FILES / name
        with disk_errors():
            target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with written_whole(target) as partial:
                store.download(name, partial)
        except NotFoundError:  # Deleted since the database was copied.
            return False
        return True

    with backups.snapshot(database, backups.copy_in(folder, database)) as connection:
        copied, gone = _each(fetch, backups.stored_names(connection) if audio else ())
    about = {"version": version("greenroom"), "made_at": began.isoformat(), "files": copied}
    with written_whole(folder / MANIFEST) as partial:
        if settings.admin_key_path.exists():
            shutil.copy(settings.admin_key_path, folder)
        partial.write_text(json.dumps(about, indent=2))
    report = f"Backed up the database and {_files(copied)} to {folder}."
    return report + (f" The store no longer had {_files(gone)}." if gone else "")


def restore(settings: Settings, folder: Path) -> str:
    if not (folder / MANIFEST).is_file():
        raise InvalidRequestError(f"{folder} is not a finished backup: it has no {MANIFEST}.")
    services = Services(settings)
    database, store = services.database, services.contents.files
    if not (copy := backups.copy_in(folder, database)).is_file():
        kind = "PostgreSQL" if database.is_sqlite else "SQLite"
        raise InvalidRequestError(f"This is a backup of {kind}, and can only go into {kind}.")
    backups.check_empty(database)

    def put(name: str) -> bool:
        store.put(name, folder / FILES / name)
        return True

    # The database goes last, so that a restore that failed can simply be run again.
    copied, _ = _each(put, (name for name, _ in Folder(str(folder / FILES)).listed("")))
    if (key := folder / settings.admin_key_path.name).exists():
        with written_whole(settings.admin_key_path) as partial:
            shutil.copy(key, partial)
            partial.chmod(0o600)
    backups.load(database, copy)
    return f"Restored the database and {_files(copied)}."


def _each(transfer: Callable[[str], bool], names: Iterable[str]) -> tuple[int, int]:
    """How many transfers returned True, and how many False."""
    done, total, names = 0, 0, iter(names)
    with ThreadPoolExecutor(TRANSFERS) as threads:
        while batch := list(islice(names, BATCH)):
            done += sum(threads.map(transfer, batch))
            total += len(batch)
    return done, total - done


def _files(count: int) -> str:
    return "1 file" if count == 1 else f"{count:,} files"
