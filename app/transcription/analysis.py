"""The transcription analysis: a track's notes, and its bars."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import safetensors

from app.analysis.packing import Features, Stored
from app.analysis.protocol import Analysis
from app.analysis.source import Extractor, Source
from app.errors import AudioDiscardedError
from app.media.kinds import Kind
from app.transcription.engines import FIRST_NEURAL, NEURAL, SECOND_NEURAL, Engine
from app.transcription.networks import BEAT_NETWORK

if TYPE_CHECKING:
    from app.arrays import Array
    from app.media.bars import Bars
    from app.media.notes import Notes

# The engine behind each generation of stored notes, newest first.
GENERATIONS = {"notes-3": NEURAL, "notes-2": SECOND_NEURAL, "notes-1": FIRST_NEURAL}
SUMMARY = ("tempo_bpm", "metre", "key")


def _read(engine: Engine, source: Source) -> Features:
    """The notes, and what else tells of the beat: a recording's attacks, or MIDI's own bars."""
    from app.media.midi import read_midi
    from app.media.midi_bars import stated_bars
    from app.media.notes import FIELDS
    from app.media.smf import read_events
    from app.transcription.bars import transcribe_with_attacks

    if source.kind is Kind.MIDI:
        with source.path.open("rb") as file:
            data = file.read(source.limits.midi_bytes + 1)
        score = read_midi(data, source.limits, first_rules=engine.first_rules)
        stated = stated_bars(read_events(data, source.limits, controllers=())[0])
        beat = {"stated bars": _as_array(stated)} if stated else {}
    else:
        score, attacks = transcribe_with_attacks(source.path, source.limits, engine)
        beat = {"attack times": attacks.time_s, "attack rises": attacks.rise}
    source.warn(score.warnings)
    return dict(zip(FIELDS, score.notes.columns, strict=True)) | (
        {} if engine.first_rules else beat
    )


def extractor_of(engine: Engine) -> Extractor:
    """The notes that an engine hears, under the name that they are stored by, if they are."""
    name = next((name for name, one in GENERATIONS.items() if one == engine), engine.version)
    return Extractor(name, partial(_read, engine))


def notes_of(source: Source, extractor: Extractor) -> Notes:
    from app.media.notes import FIELDS, Notes

    columns = source.features(extractor)
    return Notes(*(columns[name] for name in FIELDS))


def bars_from(source: Source, extractor: Extractor) -> Bars:
    """The bars of the notes that this extractor gives."""
    from app.transcription.attacks import NO_ATTACKS, Attacks
    from app.transcription.bars import bars_of

    found = source.features(extractor)
    attacks = (
        Attacks(found["attack times"], found["attack rises"])
        if "attack times" in found
        else NO_ATTACKS
    )
    stated = _from_array(found["stated bars"]) if "stated bars" in found else None
    return bars_of(notes_of(source, extractor), attacks, stated)


def _bars(source: Source) -> Features:
    """A track whose audio has been discarded gets them from the notes of an earlier release."""
    for extractor in (NOTES_3, NOTES_2, NOTES_1):
        with suppress(AudioDiscardedError):
            return {"bars": _as_array(bars_from(source, extractor))}
    raise AudioDiscardedError


def stored_bars(source: Source) -> Bars:
    return _from_array(source.features(BARS)["bars"])


def _as_array(bars: Bars) -> Array:
    """As JSON, which `Transcriber.summary` can read without NumPy."""
    import numpy as np

    return np.frombuffer(json.dumps(bars.fields()).encode(), np.uint8)


def _from_array(array: Array) -> Bars:
    from app.media.bars import Bars

    return Bars.from_fields(json.loads(array.tobytes()))


NOTES_3, NOTES_2, NOTES_1 = map(extractor_of, GENERATIONS.values())
BARS = Extractor("bars-1", _bars, inputs=(NOTES_3,))


class Transcriber(Analysis):
    name = "transcription"
    extractors = (BARS, NOTES_3)  # The bars first, as they may be had where the notes cannot.
    earlier = (NOTES_2, NOTES_1)
    summarised = (BARS,)
    modules = tuple(f"app.transcription.{name}" for name in ("reading", "bars", "nmf", "fusion"))

    def summary(self, stored: Stored) -> Mapping[str, float | str | None]:
        fields = {}
        if packed := stored.get(BARS.name):
            ((_, tensor),) = safetensors.deserialize(zlib.decompress(packed.data))  # type: ignore[no-untyped-call]
            fields = json.loads(tensor["data"])
        return {name: fields.get(name) for name in SUMMARY}

    def warm_up(self) -> None:
        from app.learning.runtime import shipped_network
        from app.transcription.neural import load_networks

        load_networks()
        shipped_network(BEAT_NETWORK)
