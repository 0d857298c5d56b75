"""One audio stream of one container, decoded by FFmpeg."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import cast

import av

from app.errors import DamagedFileError, GreenroomError, TooLongError, UnsupportedMediaError
from app.media.containers import Window, id3_bytes
from app.media.kinds import AUDIO_FORMATS, HEAD_BYTES, describe_other
from app.media.limits import Limits
from app.media.timestamps import JITTER_S, GapFinder, Packet, Retiming, silence


def _audio_decoders() -> str:
    names = []
    for name in av.codecs_available:
        with suppress(ValueError):  # It only encodes.
            names += [name] * (av.Codec(name, "r").type == "audio")
    return ",".join(names)


PREROLL_S = 0.2  # Lossy codecs need a few frames after a seek before their output is right.
LONG_PREROLL_S = 3.0
MOST_BETWEEN_KEYS = 256
OPEN_OPTIONS = {
    "format_whitelist": ",".join(AUDIO_FORMATS),
    "protocol_whitelist": "none",
    "codec_whitelist": _audio_decoders(),  # Or cover art would be decoded, to learn its size.
    "max_probe_packets": "1",  # Looking for other codecs inside a WAV costs 30 ms otherwise.
}
# Past an ID3 tag of this size FFmpeg is slow to find the format, and past 1 MiB it assumes MP3.
PROBED_BYTES = 2**14
# An exact seek in an MP3 reads all that comes before; its own index is good to 0.4% of its length.
MP3_INDEX_FROM_S = 60
# Where an Ogg's end trims more than its last packet, FFmpeg gives that a length just below 2**32.
WRAPPED_TICKS = 2**31
RETIMED_FORMATS = ("aac", "mpeg", "mpegts")
CUT_OFF = "The file is cut off; only its readable part was used."
DAMAGED = "Parts of the file are damaged or missing, and were taken as silence."


class SoundTrack:
    """A container's default audio stream. Times count from its first sample.

    FFmpeg gets a file object, a list of formats and no protocols, so nothing that a file names
    is ever opened. What is found wrong is added to `warnings`.
    """

    def __init__(self, file: Window, limits: Limits, warnings: set[str]) -> None:
        self._file, self._limits, self._warnings = file, limits, warnings
        self._demuxer: str | None = None
        untagged = Window(file, id3_bytes(file), file.size)
        if file.size - untagged.size > PROBED_BYTES:
            with suppress(GreenroomError):
                self._opened(untagged).close()
        try:
            self._open()
        except DamagedFileError:  # Most demuxers expect no ID3 tag before their own header.
            if untagged.size == file.size:
                raise
            self._file = untagged
            self._open()
        self._format, self._codec = self._container.format.name, self._stream.codec_context.name
        self._by_index = self._retimed = False
        self._origin_s = self._seconds(self._stream.start_time or 0)
        # WMA's decoder drops its first frames, which the stream's start does not allow for.
        if self._codec.startswith("wma") and (first := next(self.frames(), None)):
            self._origin_s += self.time_s(first) or 0
        # After a seek, FFmpeg gives these streams the wrong times.
        self._seekable = not (
            (self._codec.startswith("adpcm") and self._format in ("wav", "w64"))
            or (self._format == "ogg" and self._codec in ("flac", "speex"))
            or self._format in ("mpeg", "shn")
        )
        # Outside Ogg, a stream's `title` is its name, such as "Stereo". A tag of it is `TITLE`.
        own = self._stream.metadata.items()
        found = [(name, text) for name, text in own if name != "title" or self._format == "ogg"]
        found += self._container.metadata.items()
        self.tags = {name.lower(): value for name, value in found}

    def close(self) -> None:
        """Free the decoder. Reading again reopens it."""
        self._container.close()
        self._is_open = self._at_start = False

    def measure(self) -> float:
        """Where the last packet ends. Headers can be missing or wrong, so they are only a hint."""
        self._rewind()
        if self._format in RETIMED_FORMATS:
            retiming = self._retiming()
            end_s = self._last_end_s(retiming(self._packets()))
            self._retimed = retiming.largest_change_s > JITTER_S
            self._seekable &= not self._retimed
            return end_s
        declared_s = self._declared_s()
        # Only an MP3 whose header has an index declares a delay before its first sample.
        is_mp3 = self._format == "mp3"
        self._by_index = is_mp3 and self._origin_s > 0 and declared_s > MP3_INDEX_FROM_S
        end_s = self._end_near(declared_s)
        if self._by_index and abs(end_s / declared_s - 1) > 0.005:
            self._by_index = False
            self._rewind()
            end_s = self._end_near(declared_s)
        if not end_s:
            self._rewind()
            end_s = self._last_end_s(self._packets()) or self._decoded_s()
        # Without a length in the header FFmpeg divides the size by a bit rate, and is often wrong.
        guessed = self._format in ("mp3", "amr", "ac3", "eac3", "dts") and (
            declared_s * (self._stream.bit_rate or 0) / 8 <= 1.01 * self._file.size
        )
        is_riff = self._format in ("wav", "avi")  # Its size in bytes tells, and its rate may lie.
        if end_s < 0.99 * declared_s - 0.5 and not (guessed or is_riff):
            self._warnings.add(CUT_OFF)
        return declared_s if self._by_index else end_s

    def frames(self, start_s: float = 0.0) -> Iterator[av.AudioFrame]:
        """Decode from a little before a time to the end, with silence for whatever is missing."""
        from_s = max(start_s - PREROLL_S, 0)
        packets, gaps = self._packets_reaching(start_s), GapFinder(self._format, self._tick_s)
        if from_s:
            first_tick = (from_s + self._origin_s) / (self._tick_s or 1)
            packets = _from_key_packet(packets, first_tick)
            gaps.expect(start_s + self._origin_s)
        decode, failures, started = self._stream.codec_context.decode, 0, False
        for packet in packets:
            try:
                frames = decode(packet)
            except av.FFmpegError:
                # Bad packets are usual after a seek, and one or two where a tag trails the audio.
                if started or not from_s:
                    gaps.lose_packet(self._origin_s)
                    failures += 1
                if failures > 2:
                    self._note_damage()
                continue
            for frame in frames:
                if gap_s := gaps.before(frame):
                    self._note_damage()
                    yield from silence(cast(float, frame.time) - gap_s, gap_s)
                started = True
                yield frame

    def time_s(self, frame: av.AudioFrame) -> float | None:
        return None if (time_s := frame.time) is None else time_s - self._origin_s

    def _packets_reaching(self, start_s: float) -> Iterator[Packet]:
        """Packets from a time or earlier. A seek in a video can land late, and is then redone."""
        for lead_s in (PREROLL_S, LONG_PREROLL_S):
            if start_s > lead_s and self._seek(start_s - lead_s):
                packets = self._packets()
                first = next((packet for packet in packets if packet.pts is not None), None)
                if first is not None and self._seconds(first.pts or 0) - self._origin_s <= start_s:
                    return chain([first], packets)
        self._rewind()
        return self._retiming()(self._packets()) if self._retimed else self._packets()

    def _note_damage(self) -> None:
        if self._format != "amr":  # FFmpeg refuses the packets that stand for a pause in speech.
            self._warnings.add(DAMAGED)

    def _opened(self, file: Window) -> av.container.InputContainer:
        """The first success settles the format, since guessing it costs more than opening."""
        file.seek(0)
        try:
            container = av.open(
                file,
                "r",
                format=self._demuxer,
                options=OPEN_OPTIONS,
                metadata_errors="surrogateescape",
                buffer_size=2**17,
            )
        except (av.FFmpegError, OSError) as error:
            raise describe_other(self._file.at(0, HEAD_BYTES)) from error
        self._demuxer = container.format.name.partition(",")[0]
        return container

    def _open(self) -> None:
        self._container = self._opened(self._file)
        streams = self._container.streams.audio
        if not (decodable := [stream for stream in streams if stream.codec_context is not None]):
            self._container.close()
            raise UnsupportedMediaError(
                "The sound track uses a codec that is not supported."
                if streams
                else "The file has no sound track."
            )
        default = av.stream.Disposition.default
        self._stream = next((s for s in decodable if s.disposition & default), decodable[0])
        self._tick_s = float(self._stream.time_base or 0)
        self._is_open = self._at_start = True

    def _rewind(self) -> None:
        """Reopen, since a seek to 0 would not drop the encoder's padding as the first read does."""
        if not self._at_start:
            self.close()
            self._open()

    def _seek(self, time_s: float) -> bool:
        if not (self._seekable and self._tick_s):
            return False
        if not self._is_open:
            self._open()
        self._at_start = False
        if self._by_index:
            self._container.flags |= cast(int, av.container.Flags.fast_seek.value)
        try:
            position = int((max(time_s, 0) + self._origin_s) / self._tick_s)
            self._container.seek(position, stream=self._stream)
        except (av.FFmpegError, OSError, OverflowError):
            return False
        return True

    def _seconds(self, ticks: int) -> float:
        base = self._stream.time_base
        return ticks * base.numerator / base.denominator if base else 0.0

    def _declared_s(self) -> float:
        if self._stream.duration:
            return self._seconds(self._stream.duration)
        alone = len(self._container.streams) == 1
        return (self._container.duration or 0) / av.time_base if alone else 0.0

    def _retiming(self) -> Retiming:
        return Retiming(self._tick_s, is_adts=self._format == "aac")

    def _packets(self) -> Iterator[Packet]:
        self._at_start = False
        try:
            yield from self._container.demux(self._stream)
        except (av.FFmpegError, OSError, IndexError):
            self._warnings.add(CUT_OFF)

    def _end_near(self, declared_s: float) -> float:
        """The end as found by a seek, or 0. FFmpeg skips packets far faster than Python does."""
        near_end = declared_s > 0 and self._seek(declared_s - 1)
        return self._last_end_s(self._packets()) if near_end else 0.0

    def _decoded_s(self) -> float:
        """The length of a stream without timestamps, as Shorten's are."""
        end_s = 0.0
        for frame in self.frames():
            end_s += frame.samples / (frame.sample_rate or 1)
            check_length(end_s, self._limits)
        return end_s

    def _last_end_s(self, packets: Iterator[Packet]) -> float:
        tick_s, end_s = self._tick_s, 0.0
        for packet in packets:
            if packet.pts is not None:
                length = packet.duration or 0
                length *= length < WRAPPED_TICKS
                end_s = max(end_s, (packet.pts + length) * tick_s - self._origin_s)
                check_length(end_s, self._limits)
        return end_s


def _from_key_packet(packets: Iterator[Packet], tick: float) -> Iterator[Packet]:
    """Skip what ends before a time, but for the packets that TAK and TrueHD need to get there."""
    needed: deque[Packet] = deque(maxlen=MOST_BETWEEN_KEYS)
    for packet in packets:
        if packet.is_keyframe:
            needed.clear()
        needed.append(packet)
        if packet.pts is None or not 0 < (packet.duration or 0) < tick - packet.pts:
            return chain(needed, packets)
    return packets


def check_length(duration_s: float, limits: Limits) -> None:
    if duration_s > limits.audio_s + 1:
        raise TooLongError(f"The audio is longer than {limits.audio_s:,.0f} seconds.")
