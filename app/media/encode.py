"""Samples to audio files."""

import io

import av
import numpy as np

from app.arrays import Floats


def encode(
    samples: Floats,
    rate_hz: int,
    *,
    container: str = "wav",
    codec: str = "pcm_s16le",
    bit_rate: int | None = None,
    options: dict[str, str] | None = None,
    codec_options: dict[str, str] | None = None,
) -> bytes:
    """Encode samples of shape (samples,) or (channels, samples) with FFmpeg's named codec."""
    channels = np.ascontiguousarray(np.atleast_2d(samples), dtype=np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
    frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
    frame.sample_rate, frame.pts = rate_hz, 0
    file = io.BytesIO()
    with av.open(file, "w", format=container, container_options=options) as output:
        stream = output.add_stream(codec, rate=rate_hz, layout=layout, options=codec_options)
        assert isinstance(stream, av.AudioStream)
        if bit_rate:
            stream.bit_rate = bit_rate
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()
