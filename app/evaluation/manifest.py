"""A CSV that lists files with what is known about them."""

from collections.abc import Sequence
from pathlib import Path

from app.analyses import Task
from app.errors import InvalidRequestError
from app.learning.archive import describe_model
from app.media.tables import as_text, read_table
from app.vocabulary import match_name, plain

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
        passes = " and passes --where" if where else ""
        raise InvalidRequestError(f"No row of the manifest has {' and '.join(required)}{passes}.")
    return entries


def read_labelled(path: Path, task: Task, where: Sequence[str]) -> list[Entry]:
    """With each label in one spelling, as the service would store it."""
    entries, default = read_manifest(path, ("file", "label"), where), task.shipped[0].path
    known = describe_model(default.read_bytes())["classes"] if default.exists() else []
    spellings = {task.label_key(name): name for name in known}
    for entry in entries:
        try:
            label = task.label(entry["label"])
        except ValueError as error:
            raise InvalidRequestError(
                f"Line {entry['line']}: {error}, not {entry['label']!r}."
            ) from error
        entry["label"] = spellings.setdefault(task.label_key(label), label)
    return entries
