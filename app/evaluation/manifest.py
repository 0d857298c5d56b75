"""A CSV that lists files with what is known about them."""

from collections.abc import Sequence
from pathlib import Path

from app.errors import InvalidRequestError
from app.media.tables import as_text, read_table
from app.vocabulary import LIVE, STUDIO, Task, match_name, plain

PATH_COLUMNS = ("file", "notes", "audio")
Entry = dict[str, str]


def read_manifest(path: Path, required: Sequence[str], where: Sequence[str] = ()) -> list[Entry]:
    """The rows that have every required value and pass each `column=a,b`, with absolute paths."""
    filters = {
        column.strip().lower(): values.split(",")
        for column, _, values in (w.partition("=") for w in where)
    }
    entries = []
    for row in read_table(as_text(path.read_bytes()), [*required, *filters]):
        entry = dict(row.cells)
        chosen = all(
            match_name(entry.get(column, ""), values) is not None
            for column, values in filters.items()
        )
        if chosen and all(entry.get(column) for column in required):
            for column in {*PATH_COLUMNS} & {*required, "audio"}:
                if entry.get(column):
                    entry[column] = str(path.parent / entry[column].replace("\\", "/"))
                    if not Path(entry[column]).is_file():
                        raise InvalidRequestError(
                            f"Line {row.line}: {entry[column]} does not exist."
                        )
            entries.append(
                entry | {"line": str(row.line), "group": plain(entry.get("group") or entry["file"])}
            )
    if not entries:
        raise InvalidRequestError(
            f"No row of the manifest has {' and '.join(required)} and passes --where."
        )
    return entries


def read_labelled(
    path: Path, task: Task, where: Sequence[str], names: Sequence[str] = ()
) -> list[Entry]:
    """With each label in one spelling: that of `names` if it is among them."""
    entries, spellings = (
        read_manifest(path, ("file", "label"), where),
        {plain(name): name for name in (*names, LIVE, STUDIO)},
    )
    for entry in entries:
        entry["label"] = spellings.setdefault(
            plain(entry["label"]), " ".join(entry["label"].split())
        )
        if task is Task.LIVE_STUDIO and entry["label"] not in (LIVE, STUDIO):
            raise InvalidRequestError(
                f"Line {entry['line']}: the label {entry['label']!r} is not live or studio."
            )
    return entries
