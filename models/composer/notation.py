"""Scores in MusicXML, Humdrum, LilyPond and DCML's note tables, as MIDI files."""

import base64
import csv
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from app.media.midi import read_midi, write_midi
from app.media.notes import Notes

PART_S = 480  # A longer score, such as a whole quartet, is cut into parts of about a movement.
TYPICAL_STEP_S = 0.2  # Note tables have no tempo, so the median time between notes is set to this.


def midi_files(score: Path, folder: Path) -> list[Path]:
    """The score itself if it is MIDI, or else its conversion, which is kept in `folder`."""
    if score.suffix.lower() in (".mid", ".midi"):
        return [score]
    if not folder.exists():
        if score.suffix == ".tsv":
            movements = [_note_table(score)]
        else:
            movements = [read_midi(data).notes for data in engraved_midi(score)]
        parts = [part for notes in movements for part in _parts(notes)]
        folder.mkdir(parents=True)
        for number, part in enumerate(parts):
            (folder / f"{number}.mid").write_bytes(write_midi(part))
    return sorted(folder.glob("*.mid"))


def engraved_midi(score: Path) -> list[bytes]:
    """The MIDI files that an engraver makes of a score, with its time signatures."""
    return _lilypond(score) if score.suffix == ".ly" else _verovio(score)


def _parts(notes: Notes) -> Iterator[Notes]:
    count = int(notes.end_s // PART_S) + 1
    part = notes.onset_s * count // (notes.end_s + 1)
    for number in np.unique(part):
        yield notes[part == number].retimed(shift_s=-notes.onset_s[part == number].min())


def _verovio(score: Path) -> list[bytes]:
    import verovio

    verovio.enableLog(verovio.LOG_OFF)
    toolkit = verovio.toolkit()
    toolkit.setOptions({"breaks": "none"})
    if not toolkit.loadFile(str(score)):
        return []
    return [base64.b64decode(toolkit.renderToMIDI())]


def _lilypond(score: Path) -> list[bytes]:
    """Old syntax is updated in a copy. LilyPond often writes its MIDI even where it then fails."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(score.parent, Path(scratch, "score")))
        texts = [path for path in copy.rglob("*") if path.is_file()]
        for command in (
            ["convert-ly", "--edit", *map(str, texts)],
            ["lilypond", "-dno-print-pages", f"--include={score.parent.resolve()}", score.name],
        ):
            subprocess.run(command, cwd=copy, capture_output=True, check=False)
        return [path.read_bytes() for path in sorted(copy.glob("*.mid*"))]


def _note_table(score: Path) -> Notes:
    """Without first endings and grace notes, and with tied notes joined."""
    rows: list[list[float]] = []
    last: dict[str, list[float]] = {}
    with score.open(encoding="utf-8") as file:
        for cells in csv.DictReader(file, delimiter="\t"):
            if not cells["quarterbeats"] or not float(cells["duration_qb"]):
                continue
            onset = float(Fraction(cells["quarterbeats"]))
            offset = onset + float(cells["duration_qb"])
            if cells["tied"] in ("0", "-1") and cells["midi"] in last:
                last[cells["midi"]][1] = offset
            else:
                last[cells["midi"]] = [onset, offset, int(cells["midi"])]
                rows.append(last[cells["midi"]])
    notes = Notes.of(*np.array(rows).T)
    return notes.retimed(scale=TYPICAL_STEP_S / np.median(np.diff(np.unique(notes.onset_s))))
