import itertools

import numpy as np
import pytest

from app.compute.segments import segment_file
from app.listening.describer import CLASSES, CUES, FRAME_S, SCORES, Description
from app.listening.stretch import BLOCKS_PER_FRAME, Stretch
from app.media.encode import encode
from app.media.limits import DEFAULT_LIMITS
from app.segments.schema import KINDS
from app.segments.segmentation import best_path, segments_of
from tests.sounds import RATE_HZ, concert, midi, render, tune, wav

SONG = np.trim_zeros(render(tune(60)))[: 15 * RATE_HZ]
SONG_S = len(SONG) / RATE_HZ
APPLAUSE = concert()[-6 * RATE_HZ : -2 * RATE_HZ]
CONCERT = np.hstack([APPLAUSE, SONG, APPLAUSE, SONG, APPLAUSE])


@pytest.fixture
def segmented(tmp_path):
    def of(data):
        (path := tmp_path / "track").write_bytes(data)
        return segment_file(path, DEFAULT_LIMITS)

    return of


def kinds(found):
    return [segment.kind for segment in found.segments]


@pytest.mark.parametrize(
    "saved",
    [
        wav,
        lambda x: wav(np.stack([x] * 6) / 20),
        lambda x: encode(x, RATE_HZ, container="mp3", codec="libmp3lame", bit_rate=32_000),
    ],
    ids=["wav", "quiet surround", "mp3"],
)
def test_a_concert_is_split_at_its_applause(segmented, saved):
    found = segmented(saved(CONCERT))
    assert kinds(found) == ["applause", "music", "applause", "music", "applause"]
    ends_s = np.cumsum([4, SONG_S, 4, SONG_S, 4])
    assert [segment.end_s for segment in found.segments] == pytest.approx(ends_s, abs=0.6)
    assert (found.music_start_s, found.music_end_s) == pytest.approx(ends_s[[0, 3]], abs=0.6)


def test_segments_cover_the_recording_with_its_silences(segmented):
    samples = np.pad(np.hstack([SONG, np.zeros(5 * RATE_HZ), SONG]), (2 * RATE_HZ, 3 * RATE_HZ))
    found = segmented(wav(samples))
    assert kinds(found) == ["silence", "music", "silence", "music", "silence"]
    assert (found.music_start_s, found.music_end_s) == pytest.approx((2, 7 + 2 * SONG_S), abs=0.2)
    starts_s = [segment.start_s for segment in found.segments]
    assert [*starts_s, found.duration_s] == [0, *(segment.end_s for segment in found.segments)]
    assert found.duration_s == pytest.approx(len(samples) / RATE_HZ, abs=0.01)


@pytest.mark.parametrize(
    ("samples", "kind"),
    [(np.zeros(3 * RATE_HZ), "silence"), (np.zeros(10), "silence"), (APPLAUSE, "applause")],
    ids=["silent", "ten samples", "applause"],
)
def test_a_recording_without_music_has_no_cue_points(segmented, samples, kind):
    found = segmented(wav(samples))
    assert (kinds(found), found.music_start_s, found.music_end_s) == ([kind], None, None)


@pytest.mark.parametrize("length", [100, 700, 3000])
def test_a_moment_of_sound_is_one_segment(segmented, length):
    assert len(segmented(wav(SONG[500 : 500 + length])).segments) == 1


def scored(*runs):
    """Segments for runs of (seconds, log odds of a crowd, of speech, of music)."""
    frames = np.repeat([run[1:] for run in runs], [round(run[0] / FRAME_S) for run in runs], axis=0)
    rows = np.full((SCORES, len(frames)), -12.0)
    speech, music = (len(CUES) + list(CLASSES).index(name) for name in ("speech", "music"))
    rows[[CUES.index("crowd"), CUES.index("speech"), music]] = frames.T
    rows[speech] = frames[:, 1]
    stretch = Stretch(0, Description(rows), np.full(len(frames) * BLOCKS_PER_FRAME, 0.1))
    rows = segments_of(stretch, stretch.end_s)
    return [(round(end_s), KINDS[int(kind)]) for _, end_s, kind in rows]


def test_a_crowd_or_a_voice_over_the_band_is_music():
    assert scored((10, -8, 5, -5), (10, 8, -8, 3), (10, -8, 5, 3)) == [
        (10, "speech"),
        (30, "music"),
    ]


def test_applause_that_dies_away_is_no_song_but_a_long_unknown_sound_may_be():
    assert scored((20, -8, -8, 4), (5, 7, -8, -5), (5, -3, -8, -5))[-1] == (30, "applause")
    assert scored((5, 7, -8, -5), (60, -3, -8, -5)) == [(5, "applause"), (65, "music")]


@pytest.mark.parametrize("seed", range(5))
def test_the_path_is_the_best_of_all(seed):
    scores = np.random.default_rng(seed).normal(0, 2, (6, 3))

    def total(path):
        return scores[range(6), path].sum() - 1.5 * np.count_nonzero(np.diff(path))

    best = max(itertools.product(range(3), repeat=6), key=total)
    assert tuple(best_path(scores, 1.5)) == best


def test_a_track_stored_for_its_label_has_the_segments_of_the_call(server):
    answer = server.ok("POST", "/segments", files={"file": wav(CONCERT)})
    assert answer["music_start_s"] == pytest.approx(4, abs=0.6)
    track = server.analysed(server.add(wav(CONCERT), ["live-studio"]))
    assert server.ok("GET", f"/tracks/{track['id']}/segments") == answer


def test_segments_can_be_a_tracks_only_analysis(server):
    track = server.analysed(server.add(wav(CONCERT[:-7]), ["segments"]))
    assert (track["status"], track["predictions"]) == ("analysed", {})
    assert len(server.ok("GET", f"/tracks/{track['id']}/segments")["segments"]) == 5


def test_midi_has_no_segments(server):
    assert server.api.post("/segments", files={"file": midi()}).status_code == 415
    track = server.analysed(server.add(midi(77), ["composer", "segments"]))
    assert server.api.get(f"/tracks/{track['id']}/segments").status_code == 404
