"""The training files with their labels, as `greenroom evaluate composer` reads them."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    file: Path
    label: str
    group: str  # One work in all its movements and versions, or all works of an unknown composer.
    source: str
    title: str
    free: bool  # Whether its licence allows any use.


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        _, *lines = csv.reader(file)
    return [
        Row(Path(name), label, group, source, title, free == "yes")
        for name, label, group, source, title, free in lines
    ]


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("file", "label", "group", "source", "title", "free"))
        for row in rows:
            free = "yes" if row.free else "no"
            writer.writerow([row.file.resolve(), row.label, row.group, row.source, row.title, free])
