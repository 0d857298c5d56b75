"""Short audio files with tags."""

import io

import av
import numpy as np

from tests.sounds import RATE_HZ, render, tune

CODECS = {
    "flac": "flac",
    "mp3": "libmp3lame",
    "ogg": "libopus",
    "ipod": "aac",
    "asf": "wmav2",
    "matroska": "flac",
    "wv": "wavpack",
    "aiff": "pcm_s16be",
    "wav": "pcm_s16le",
}


def tagged(seed=0, container="flac", options=None, stream_name=None, **tags):
    """A tune of its own for each seed."""
    samples = render(tune(8, seed)).astype(np.float32)[None]
    frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
    frame.sample_rate, frame.pts = RATE_HZ, 0
    file = io.BytesIO()
    with av.open(file, "w", format=container, container_options=options) as output:
        output.metadata.update({name: str(value) for name, value in tags.items()})
        stream = output.add_stream(CODECS[container], rate=RATE_HZ, layout="mono")
        stream.bit_rate = 48_000
        stream.metadata.update({"title": stream_name} if stream_name else {})
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()
