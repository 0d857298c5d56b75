"""Standard MIDI files to notes, and back."""

import struct

import numpy as np
import symusic

from app.errors import DamagedFileError, TooLargeError, TooLongError, UnsupportedMediaError
from app.media.kinds import MIDI_HEADER, MIDI_WRAPPER_BYTES
from app.media.limits import DEFAULT_LIMITS, Limits
from app.media.notes import Notes, Score, check_note_count

LONGEST_S = 10 * 86_400  # Written again, anything much longer would overflow its ticks.
SMPTE_FLAG = 0x8000
TICKS_PER_QUARTER = 960
TICKS_PER_S = 2 * TICKS_PER_QUARTER  # At MIDI's default tempo of 120 quarters a minute.


def read_midi(data: bytes, limits: Limits = DEFAULT_LIMITS) -> Score:
    """Read the pitched notes of a MIDI file; drums, text and programs are left out."""
    if len(data) > limits.midi_bytes:
        raise TooLargeError(f"The MIDI file is larger than {limits.midi_bytes:,} bytes.")
    start = data.find(MIDI_HEADER, 0, MIDI_WRAPPER_BYTES)
    if start < 0:
        raise UnsupportedMediaError("The file has no MIDI header.")
    data = data[start:]
    _check_header(data)
    try:
        score = symusic.Score.from_midi(data, ttype="tick", sanitize_data=True)
    except (RuntimeError, ValueError) as error:
        raise DamagedFileError("The MIDI file has a damaged or cut-off track.") from error
    if any(tempo.mspq <= 0 for tempo in score.tempos):
        raise DamagedFileError("The MIDI file sets a tempo of 0, so its notes have no times.")
    check_note_count(score.note_num(), limits)
    tracks = [track.notes.numpy() for track in score.tracks if not track.is_drum]
    if not tracks:
        return Score(Notes.of())
    tick, length, pitch, velocity = (
        np.concatenate([track[name] for track in tracks]).astype(np.int64)
        for name in ("time", "duration", "pitch", "velocity")
    )
    if tick.min(initial=0) < 0 or length.min(initial=0) < 0:
        raise DamagedFileError("The MIDI file has a damaged track: its times overflow.")
    # symusic converts to seconds in float32, which is a millisecond off after three hours.
    tempo_tick = np.array([0, *(tempo.time for tempo in score.tempos)])
    tick_s = np.array([500_000, *(tempo.mspq for tempo in score.tempos)]) / 1e6 / score.tpq
    tempo_s = np.append(0, np.cumsum(np.diff(tempo_tick) * tick_s[:-1]))
    ticks = np.stack([tick, tick + length])
    tempo = np.searchsorted(tempo_tick, ticks, side="right") - 1
    onset_s, offset_s = tempo_s[tempo] + (ticks - tempo_tick[tempo]) * tick_s[tempo]
    if offset_s.max(initial=0) > LONGEST_S:
        raise TooLongError("The MIDI file lasts more than ten days; its times must be damaged.")
    return Score(Notes.of(onset_s, offset_s, pitch, velocity))


def _check_header(data: bytes) -> None:
    if len(data) < len(MIDI_HEADER) + 6:
        raise DamagedFileError("The MIDI file ends inside its header.")
    layout, tracks, division = struct.unpack_from(">3H", data, len(MIDI_HEADER))
    if layout == 2 and tracks > 1:
        raise DamagedFileError(
            "The MIDI file is of type 2, whose tracks are separate pieces. Save it as type 0 or 1."
        )
    if division & SMPTE_FLAG:
        raise DamagedFileError("The MIDI file uses SMPTE time. Save it with ticks per quarter.")
    if division == 0:
        raise DamagedFileError("The MIDI file has 0 ticks per quarter, so its notes have no times.")


def write_midi(notes: Notes) -> bytes:
    """Write notes as one piano track. MIDI cannot overlap two notes of one pitch."""
    notes = notes.ended_by_restrikes()
    start, end = (np.rint(s * TICKS_PER_S).astype(np.int32) for s in notes.columns[:2])
    track = symusic.Track()
    track.notes = symusic.Note.from_numpy(
        start,
        np.maximum(end - start, 1),
        notes.pitch.astype(np.int8),
        notes.velocity.clip(1, 127).astype(np.int8),
        "tick",
    )
    score = symusic.Score(TICKS_PER_QUARTER)
    score.tempos.append(symusic.Tempo(0, qpm=120))
    score.tracks.append(track)
    return bytes(score.dumps_midi())
