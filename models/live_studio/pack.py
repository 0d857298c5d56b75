"""Cut and synthesise the bank's clips from the gathered sources.

The sources are in folders ROLE/SOURCE, as `sources.toml` names them. The roles are
`instrumentals` and `songs` (the band), `speech` (talk, and the syllables that a vocoder sings),
`ovations`, `murmurs` and `claps` (the audience), `rooms` (impulse responses), and `noises` and
`effects` (sounds that a studio track may have in an audience's place).
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.evaluation.degradations import rms
from app.media.encode import encode
from app.media.notes import Notes
from app.media.recording import Recording
from models import sounds
from models.live_studio import layers
from models.live_studio.bank import CLIP_SAMPLES, STORED_RMS, Kind, Part
from models.sounds import RATE_HZ, at_level, log_uniform, looped
from models.transcription import scores
from models.transcription.bank import Speech
from models.transcription.speech import analyse
from models.transcription.voices import sing

CLIP_S = CLIP_SAMPLES / RATE_HZ
HELD_OUT_ARTISTS = ("hyperrogue", "xmoto", "frozen-bubble", "macleod")
HELD_OUT_SONG = "my_little_dog"  # One artist has all the songs, so they are held out by name.
HELD_OUT_EVERY = 6  # Of the files of each other role.
MOST_PHRASES = 120  # Of speech.
PHRASE_S = 4
BIT_RATES = {1: 28_000, 2: 46_000}  # By channels. They code only the band below 8 kHz.
Clip = tuple[Kind, str, Floats]


def pack(sources: Path, part: Part, bank: Path, share: float = 1) -> None:
    """Write one part of the bank, with this share of its usual number of synthesised clips."""
    cutter, counts = Cutter(sources, part, share), Counter[Kind]()
    for clips in (cutter.songs(), cutter.voices(), cutter.venues()):
        for kind, source, samples in clips:
            counts[kind] += 1
            _write(samples, bank / part / kind / f"{source}.{counts[kind]}", kind)
    print(part, {str(kind): count for kind, count in counts.items()}, flush=True)


class Cutter:
    """The clips of one part, at an RMS near 1."""

    def __init__(self, sources: Path, part: Part, share: float) -> None:
        self._sources, self._held_out = sources, part is Part.HELD_OUT
        self._share = share / 4 if self._held_out else share
        self._rng = np.random.default_rng(self._held_out)

    def songs(self) -> Iterator[Clip]:
        for role, kind, middles in (("instrumentals", Kind.MIDDLE, 2), ("songs", Kind.SUNG, 7)):
            for path in self._files(role):
                artist = path.relative_to(self._sources).parts[1]
                held_out = artist in HELD_OUT_ARTISTS or path.name.lower().startswith(HELD_OUT_SONG)
                if held_out == self._held_out:
                    yield from _cut_song(path, artist, kind, middles * (1 + held_out))

    def voices(self) -> Iterator[Clip]:
        rng, spoken = self._rng, self._own("speech", MOST_PHRASES)
        speech = analyse(np.concatenate([phrase[: PHRASE_S * RATE_HZ] for phrase in spoken]))
        phrases = [_sung(speech, rng) for _ in self._times(240)]
        whoops = [_whoop(speech, rng) for _ in self._times(240)]
        whistles = [layers.whistle(rng) for _ in self._times(160)]
        for _ in self._times(80):
            yield Kind.SPEECH, "speech", layers.in_turn(spoken, rng.uniform(0.2, 1.2), rng)
        for _ in self._times(140):
            yield Kind.SINGER, "sung", layers.in_turn(phrases, rng.uniform(0.1, 1), rng)
        for _ in self._times(35):
            lines = np.sum(
                [layers.in_turn(phrases, 0.2, rng) for _ in range(rng.integers(1, 4))], 0
            )
            yield Kind.CHOIR, "sung", layers.unison(lines, int(rng.integers(2, 8)), 0.015, rng)
            line = layers.in_turn(phrases, 0.3, rng)
            crowd = layers.unison(line, 20, rng.uniform(0.04, 0.09), rng)
            calls = layers.scattered(whoops, 40, rng) * rng.uniform(0, 0.5)
            yield Kind.JOINING_IN, "sung", crowd + calls
        for _ in self._times(25):
            yield Kind.CALLS, "whoops", layers.scattered(whoops, int(log_uniform(4, 300, rng)), rng)
        for _ in self._times(10):
            yield Kind.CALLS, "whistles", layers.scattered(whistles, int(rng.integers(3, 12)), rng)

    def venues(self) -> Iterator[Clip]:
        """Audiences and rooms, and the sounds that a studio may have in their place."""
        rng = self._rng
        roles = {"murmurs": Kind.MURMUR, "ovations": Kind.OVATION, "noises": Kind.CONFUSER}
        for role, kind in roles.items():
            for sound in self._own(role):
                for _ in range(np.clip(len(sound) // CLIP_SAMPLES, 1, 4)):
                    yield kind, "recorded", at_level(looped(sound, CLIP_SAMPLES, rng), 0)
        claps = [_trimmed(path)[:2400] for path in self._files("claps")]
        effects = self._own("effects")
        for _ in self._times(20):
            yield Kind.OVATION, "claps", layers.clapping(claps, int(log_uniform(5, 200, rng)), rng)
        for _ in self._times(10):
            beat_s = rng.uniform(0.3, 1)
            loose = layers.clapping(claps, 60, rng, beat_s=beat_s, loose_s=rng.uniform(0.02, 0.04))
            yield Kind.JOINING_IN, "claps", loose
            tight = layers.clapping(
                claps, int(rng.integers(1, 7)), rng, beat_s=beat_s, loose_s=0.006
            )
            yield Kind.CONFUSER, "claps", tight
            yield Kind.CONFUSER, "noise", at_level(layers.swelling_noise(rng), 0)
        for _ in self._times(4):
            yield Kind.CONFUSER, "vinyl", at_level(layers.crackle(rng), -8)
        for _ in self._times(60):
            yield Kind.CONFUSER, "effects", layers.scattered(effects, int(rng.integers(4, 16)), rng)
        for room in map(sounds.load, self._files("rooms")):
            room = room / np.abs(room).max()
            yield Kind.ROOM, "room", room[np.argmax(np.abs(room) > 0.5) :] / STORED_RMS

    def _times(self, count: int) -> range:
        return range(int(np.ceil(count * self._share)))

    def _files(self, role: str) -> list[Path]:
        return sorted(path for path in (self._sources / role).rglob("*") if path.is_file())

    def _own(self, role: str, most: int | None = None) -> list[Floats]:
        """This part's sounds of a role, or an even sample of about `most` of them."""
        files = enumerate(self._files(role))
        own = [path for index, path in files if (index % HELD_OUT_EVERY == 0) == self._held_out]
        own = own[:: max(len(own) // (most or len(own) or 1), 1)]
        return [at_level(sound, 0) for path in own if len(sound := _trimmed(path)) > 800]


def _sung(speech: Speech, rng: np.random.Generator) -> Floats:
    """A phrase to a random tune."""
    beat_s, low = rng.uniform(0.35, 0.7), int(rng.integers(45, 62))
    notes = scores.line(scores.harmony(round(PHRASE_S / beat_s), rng), beat_s, low, low + 14, rng)
    return at_level(sing(speech, notes, (PHRASE_S + 1) * RATE_HZ, rng).samples, 0)


def _whoop(speech: Speech, rng: np.random.Generator) -> Floats:
    """One high syllable, as someone in a crowd calls it."""
    note = Notes.of([0.2], [0.2 + rng.uniform(0.4, 2.2)], [rng.integers(58, 86)])
    return at_level(sing(speech, note, 3 * RATE_HZ, rng).samples, 0)


def _cut_song(path: Path, artist: str, kind: Kind, middles: int) -> Iterator[Clip]:
    with Recording(path) as recording:
        if (duration_s := recording.duration_s) < 4 * CLIP_S:
            return
        count = min(middles, int(duration_s / CLIP_S) - 2)
        starts_s = np.linspace(0, duration_s - CLIP_S, count + 2)[1:-1]
        inner = [recording.stereo_excerpt(at_s, at_s + CLIP_S, RATE_HZ) for at_s in starts_s]
        opening = recording.stereo_excerpt(0, 2 * CLIP_S, RATE_HZ)
        ending = recording.stereo_excerpt(duration_s - 2 * CLIP_S, duration_s, RATE_HZ)
    level = rms(np.hstack(inner))
    yield from ((kind, artist, clip / level) for clip in inner)
    if len(audible := np.flatnonzero(np.abs(opening[0]) > 0.02 * level)):
        yield Kind.OPENING, artist, opening[:, audible[0] :] / level
    if len(audible := np.flatnonzero(np.abs(ending[0]) > 0.02 * level)):
        clip = np.pad(ending[:, : audible[-1]], ((0, 0), (CLIP_SAMPLES, 0)))[:, -CLIP_SAMPLES:]
        yield Kind.ENDING, artist, clip / level


def _trimmed(path: Path) -> Floats:
    """Without the quiet ends, which would leave gaps where it is looped."""
    samples = sounds.load(path)
    audible = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max())
    return samples[audible[0] : audible[-1]] if len(audible) else samples[:0]


def _write(samples: Floats, stem: Path, kind: Kind) -> None:
    channels = np.atleast_2d(samples * STORED_RMS)[:, :CLIP_SAMPLES].clip(-1, 1)
    stem.parent.mkdir(parents=True, exist_ok=True)
    if kind is Kind.ROOM:
        Path(f"{stem}.flac").write_bytes(encode(channels, RATE_HZ, container="flac", codec="flac"))
        return
    data = encode(
        channels,
        RATE_HZ,
        container="ogg",
        codec="libopus",
        bit_rate=BIT_RATES[len(channels)],
        # "lowdelay" turns off the speech codec, which would flatten applause.
        codec_options={"application": "lowdelay", "compression_level": "4", "vbr": "constrained"},
    )
    Path(f"{stem}.opus").write_bytes(data)
