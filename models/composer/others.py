"""Folk, pop, jazz and game music as MIDI files, which teach the class `other music`."""

import csv
import re
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import music21
import numpy as np

from app.composer.names import OTHER_MUSIC
from app.errors import GreenroomError
from app.media.midi import read_midi, write_midi
from app.media.notes import Notes
from models.composer.arranging import Chord, LeadSheet, arranged, harmonised, reduced
from models.composer.manifests import Row
from models.composer.scores import FEWEST_NOTES
from models.sounds import log_uniform, pick

GAMES = ("cc0-midis", "freedoom", "openttd-openmsx", "planetblupi-music-midi", "simutrans-data")
TUNE_BOOKS = {"ryansMammoth": 35, "oneills1850": 45, "airdsAirs": 45, "essenFolksong": 65}
CLASSICAL_SONGS = re.compile("Mendelssohn|Debussy|Liszt|Brahms|Beethoven|Joplin")
SONGS = 240


@dataclass(frozen=True)
class Piece:
    source: str
    name: str
    versions: tuple[Notes, ...]
    free: bool


def _band(source: str, name: str, data: bytes, rng: np.random.Generator, *, free: bool) -> Piece:
    try:
        notes = read_midi(data).notes
    except GreenroomError:
        return Piece(source, name, (), free)
    versions = (notes, reduced(notes, rng))
    # The free version has little other band music, so it gets both.
    return Piece(source, name, versions if free else (pick(versions, rng),), free)


def _wad_music(data: bytes) -> Iterator[tuple[str, bytes]]:
    """The MIDI files among the lumps of a Doom archive."""
    count, start = struct.unpack_from("<2i", data, 4)
    for offset, size, name in struct.iter_unpack("<2i8s", data[start : start + 16 * count]):
        if data.startswith(b"MThd", offset) and size:
            yield name.rstrip(b"\0").decode(), data[offset : offset + size]


def game_music(downloads: Path, rng: np.random.Generator) -> Iterator[Piece]:
    for game in GAMES:
        files = {path.read_bytes(): path.stem for path in sorted((downloads / game).rglob("*.mid"))}
        for path in sorted((downloads / game).rglob("*.wad")):
            files |= {data: f"{path.stem} {name}" for name, data in _wad_music(path.read_bytes())}
        for data, name in files.items():
            yield _band("games", f"{game} {name}", data, rng, free=True)


def rwc_music(downloads: Path, rng: np.random.Generator) -> Iterator[Piece]:
    with (downloads / "rwc/metadata.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    for row in rows:
        if row["CollID"] != "C" and row["Genre"] not in ("Classical", "March"):
            name = f"RWC_{row['CollID']}{row['PieceNo']:0>3}"
            for path in (downloads / "rwc").rglob(f"{name}.mid"):
                yield _band("rwc", name, path.read_bytes(), rng, free=False)


def folk_tunes(rng: np.random.Generator) -> Iterator[Piece]:
    """From the tune books in music21's corpus, bare or with chords. Needs abc2midi."""
    corpus = Path(music21.__file__).parent / "corpus"
    for book, count in TUNE_BOOKS.items():
        texts = (path.read_text("latin-1") for path in sorted((corpus / book).glob("*.abc")))
        tunes = [tune for text in texts for tune in re.split(r"(?m)^X:.*\n", text)[1:]]
        for index in rng.permutation(len(tunes))[:count]:
            # At 60 crotchets a minute, seconds are beats.
            tune = "X:1\nQ:1/4=60\n" + re.sub(r"(?m)^Q:.*\n", "", tunes[index])
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "tune.abc").write_text(tune, "latin-1")
                command = ["abc2midi", "tune.abc", "-o", "tune.mid"]
                subprocess.run(command, cwd=folder, capture_output=True, check=False)
                found = [read_midi(path.read_bytes()).notes for path in Path(folder).glob("*.mid")]
            if not found or len(found[0]) < FEWEST_NOTES:
                continue
            sheet = harmonised(found[0], 3 if re.search(r"(?m)^M: *[369]/", tune) else 4)
            choice = rng.random()
            notes = (
                sheet.melody.retimed(scale=log_uniform(0.3, 0.7, rng))
                if choice < 0.6
                else arranged(sheet, rng, plain=choice < 0.85)
            )
            yield Piece("tune-books", f"{book} {index}", (notes,), free=False)


def _lead_sheet(path: Path) -> LeadSheet:
    stream = music21.converter.parse(path).flatten()
    melody: list[list[float]] = []
    chords = []
    for item in stream.notes:
        onset = float(item.offset)
        if isinstance(item, music21.harmony.ChordSymbol):
            classes = [pitch.pitchClass for pitch in item.pitches]
            if len(classes) > 2:
                root = item.root().pitchClass
                chords.append(
                    Chord(onset, tuple(sorted(set(classes), key=lambda c: (c - root) % 12)))
                )
        elif item.tie and item.tie.type != "start" and melody:
            melody[-1][1] = onset + float(item.quarterLength)
        else:
            melody.append([onset, onset + float(item.quarterLength), item.pitches[-1].midi])
    metre = stream.getElementsByClass(music21.meter.TimeSignature).first()
    beats = 3 if metre and metre.numerator % 3 == 0 else 4
    notes = Notes.of(*np.array(melody).T)
    return LeadSheet(notes, chords, beats) if chords else harmonised(notes, beats)


def songs(downloads: Path, rng: np.random.Generator) -> Iterator[Piece]:
    """OpenEWLD's lead sheets, most of them from Tin Pan Alley and Broadway."""
    paths = sorted((downloads / "openewld").rglob("*.mxl"))
    paths = [path for path in paths if not CLASSICAL_SONGS.search(path.parent.parent.name)]
    for index in rng.permutation(len(paths))[:SONGS]:
        sheet = _lead_sheet(paths[index])
        versions = [arranged(sheet, rng)]
        if rng.random() < 0.25:
            versions.append(sheet.melody.retimed(scale=log_uniform(0.3, 0.7, rng)))
        yield Piece("openewld", paths[index].stem, tuple(versions), free=True)


def pieces(downloads: Path) -> Iterator[Piece]:
    """`downloads` has a folder for each source of `sources.toml`."""
    rng = np.random.default_rng(0)
    yield from game_music(downloads, rng)
    yield from rwc_music(downloads, rng)
    yield from folk_tunes(rng)
    yield from songs(downloads, rng)


def written(music: Iterable[Piece], out: Path) -> Iterator[Row]:
    for number, piece in enumerate(music):
        for version, notes in enumerate(piece.versions):
            if len(notes) >= FEWEST_NOTES:
                path = out / f"{number}-{version}.mid"
                path.write_bytes(write_midi(notes))
                group = f"{piece.source}:{piece.name}"
                yield Row(path, OTHER_MUSIC, group, piece.source, piece.name, piece.free)
