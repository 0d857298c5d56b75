"""Scores in MusicXML, Humdrum, LilyPond and DCML's note tables, as MIDI files."""

import base64
import csv
import re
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
STEP_RANGE_S = (
    0.09,
    0.6,
)  # Of that median, where a score's tempo is missing or in old note values.
KERN_VALUE, KERN_PITCH = re.compile(r"(\d+)(?:%(\d+))?(\.*)"), re.compile(r"([a-gA-G])\1*")
SEMITONES = dict(zip("cdefgab", (0, 2, 4, 5, 7, 9, 11), strict=True))


def midi_files(score: Path, folder: Path) -> list[Path]:
    """The score itself if it is MIDI, or else its conversion, which is kept in `folder`."""
    if score.suffix.lower() in (".mid", ".midi"):
        return [score]
    if not folder.exists():
        if read := {".tsv": _note_table, ".krn": _humdrum}.get(score.suffix):
            movements = [read(score)]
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
    return notes.retimed(scale=TYPICAL_STEP_S / _median_step(notes))


def _median_step(notes: Notes) -> float:
    return float(np.median(np.diff(np.unique(notes.onset_s))))


def _humdrum(score: Path) -> Notes:
    """At its first tempo, without repeats and grace notes. An engraver takes 50 times as long."""
    text = score.read_text("utf-8", errors="replace")
    rows: list[list[float]] = []
    last: dict[int, list[float]] = {}
    now, ends = Fraction(0), set[Fraction]()
    for tokens in _kern_lines(text):
        for token in tokens:
            if "q" in token.lower() or not (value := KERN_VALUE.search(token)):
                continue
            crotchets = Fraction(4 * int(value[2] or 1)) / (int(value[1]) or 0.5 ** len(value[1]))
            end = now + Fraction(crotchets) * (2 - Fraction(1, 2 ** len(value[3])))
            ends.add(end)
            if "r" not in token and (letters := KERN_PITCH.search(token)):
                octave = 4 + len(letters[0]) if letters[1].islower() else 5 - len(letters[0])
                pitch = 12 * octave + SEMITONES[letters[1].lower()]
                pitch += token.count("#") - token.count("-")
                if ("]" in token or "_" in token) and pitch in last:
                    last[pitch][1] = float(end)
                else:
                    last[pitch] = [float(now), float(end), pitch]
                    rows.append(last[pitch])
        if any(KERN_VALUE.search(one) and "q" not in one.lower() for one in tokens):
            now = min(ends)
            ends.remove(now)
    notes, tempo = Notes.of(*np.array(rows).T), re.search(r"\*MM(\d+)", text)
    step = _median_step(notes)
    step_s = np.clip(step * 60 / (int(tempo[1]) if tempo else 100), *STEP_RANGE_S)
    return notes.retimed(scale=step_s / step)


def _kern_lines(text: str) -> Iterator[list[str]]:
    """The notes and rests that begin on each line. Spines of words or dynamics are left out."""
    is_kern: list[bool] = []
    for line in text.splitlines():
        cells = line.split("\t")
        if line.startswith("**"):
            is_kern = [cell == "**kern" for cell in cells]
        elif line.startswith("*"):
            # "*^" splits a spine in two, and neighbouring "*v" join into one.
            spines = zip(is_kern, cells, ["", *cells], strict=False)
            is_kern = [
                kern
                for kern, cell, before in spines
                for _ in range(2 if cell == "*^" else not cell == before == "*v")
            ]
        elif not line.startswith(("!", "=")):
            pairs = zip(is_kern, cells, strict=False)
            yield [token for kern, cell in pairs if kern for token in cell.split()]
