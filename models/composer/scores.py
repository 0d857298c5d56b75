"""The classical scores of `corpus.toml` as MIDI files, labelled and grouped by work."""

import hashlib
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse.csgraph import connected_components

from app.arrays import Ints
from app.composer import names
from app.composer.events import events_of
from app.errors import GreenroomError
from app.media.midi import read_midi
from app.media.notes import Notes
from models.composer.manifests import Row
from models.composer.notation import midi_files

FEWEST_NOTES = 40
# Folders whose names are not their composers'.
MISSPELT = {
    "albenizisaac": "Albéniz",
    "bergmuller": "Burgmuller",
    "buxehude": "Buxtehude",
    "mendelsonn": "Mendelssohn",
    "nikolaievich": "Scriabin",
    "sacrlatt": "Scarlatti",
}
WORK_NUMBER = re.compile(r"(?<![a-z])(bwv|hwv|rv|kv?|d|op|opus|o)[ ._-]*0*(\d+)", re.IGNORECASE)
SHINGLE_STEPS = 10
# Two files are one work if this share of the shorter one's shingles is in the other.
SHARED_SHINGLES = 0.12


def composer_of(pattern: str, path: str) -> str:
    found = re.search(pattern, path) if "(" in pattern else None
    name = found[1].replace("_", " ") if found else pattern
    return MISSPELT.get(name.lower(), name)


def scores(corpus: Path, downloads: Path, out: Path) -> list[Row]:
    """`downloads` has a folder for each source. Conversions from notation are kept under `out`."""
    rows, shingles = [], []
    for row in _chosen(corpus, downloads, out):
        try:
            notes = read_midi(row.file.read_bytes()).notes
        except GreenroomError:
            continue
        if len(notes) >= FEWEST_NOTES:
            rows.append(row)
            shingles.append(_shingles(notes))
    return _with_versions_joined(rows, shingles)


def to_render(corpus: Path, rows: Sequence[Row]) -> list[Row]:
    tables = tomllib.loads(corpus.read_text("utf-8"))
    return [row for row in rows if _mark(row.title) in tables[row.source].get("render", "").split()]


def _mark(path: str) -> str:
    return hashlib.sha256(path.encode()).hexdigest()[:7]


def _chosen(corpus: Path, downloads: Path, out: Path) -> Iterator[Row]:
    for source, table in tomllib.loads(corpus.read_text("utf-8")).items():
        wanted = set(table["files"].split())
        for file in sorted((downloads / source).rglob("*")):
            path = file.relative_to(downloads / source).as_posix()
            if _mark(path) in wanted and file.is_file():
                composer = names.canonical(composer_of(table["composer"], path))
                known = names.is_shipped(composer)
                label = composer if known else names.UNKNOWN
                group = f"{label}:{_work(path) if known else names.person_key(composer)}"
                for midi in midi_files(file, out / source / path):
                    yield Row(midi, label, group, source, path, table["free"])


def _work(path: str) -> str:
    """Its catalogue or opus number, or else its file's name without a movement's number."""
    if number := WORK_NUMBER.search(path):
        kind = number[1].lower()
        return f"{kind[0]}{number[2]}"
    stem = Path(path).name.lower().partition(".")[0]
    return re.sub(r"[ _-]*(\d?_?mov\w*|[ _-]\d{1,3}|(?<=\d)[a-f]|(?<=[a-z])\d)$", "", stem) or stem


def _shingles(notes: Notes) -> Ints:
    """Hashes of varied runs of steps along the top and the bottom, the same in any key."""
    events, found = events_of(notes), []
    for line in (events.top[events.melody], events.bottom[events.bass]):
        steps = np.diff(line) % 12
        runs = sliding_window_view(np.pad(steps[steps != 0], (0, SHINGLE_STEPS)), SHINGLE_STEPS)
        varied = (np.diff(np.sort(runs), axis=1) != 0).sum(axis=1) >= 3
        found.append(runs[varied] @ 12 ** np.arange(SHINGLE_STEPS))
    return np.unique(np.concatenate(found))


def _with_versions_joined(rows: Sequence[Row], shingles: Sequence[Ints]) -> list[Row]:
    """Join the groups of one label that hold the same music under different titles."""
    sizes = np.array([len(one) for one in shingles])
    column = np.unique(np.concatenate(shingles), return_inverse=True)[1]
    has = scipy.sparse.csr_array((np.ones(len(column)), column, np.append(0, sizes.cumsum())))
    shared = (has @ has.T).tocoo()
    first, second = shared.coords
    labels = np.array([row.label for row in rows])
    same = shared.data >= SHARED_SHINGLES * np.minimum(sizes[first], sizes[second]).clip(60)
    same &= labels[first] == labels[second]
    titles, group = np.unique([row.group for row in rows], return_inverse=True)
    links = np.ones(same.sum()), (group[first[same]], group[second[same]])
    work = connected_components(scipy.sparse.coo_array(links, (len(titles),) * 2))[1]
    name = titles[np.unique(work, return_index=True)[1]][work[group]].tolist()
    return [replace(row, group=one) for row, one in zip(rows, name, strict=True)]
