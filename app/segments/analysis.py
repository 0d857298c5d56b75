"""The segments analysis."""

from __future__ import annotations

from app.analysis.packing import Features
from app.analysis.protocol import Analysis
from app.analysis.source import Extractor, Source
from app.media.kinds import Kind
from app.segments.schema import KINDS, Segment, Segmentation


def _segments(source: Source) -> Features:
    from app.listening.whole import hear_whole
    from app.segments.segmentation import segments_of

    stretch = source.heard_by(hear_whole).stretch
    return {"segments": segments_of(stretch, source.recording.duration_s)}


SEGMENTS = Extractor("segments-1", _segments)


def segmentation_of(source: Source) -> Segmentation:
    segments = tuple(
        Segment(round(start_s, 2), round(end_s, 2), KINDS[int(kind)])
        for start_s, end_s, kind in source.features(SEGMENTS)["segments"].tolist()
    )
    music = [segment for segment in segments if segment.kind == "music"]
    return Segmentation(
        model_version=SEGMENTS.name,
        warnings=source.warnings,
        duration_s=segments[-1].end_s,
        music_start_s=music[0].start_s if music else None,
        music_end_s=music[-1].end_s if music else None,
        segments=segments,
    )


class Segmenter(Analysis):
    name = "segments"
    kinds = frozenset({Kind.AUDIO})
    extractors = (SEGMENTS,)
    modules = ("app.segments.segmentation",)

    def warm_up(self) -> None:
        from app.listening import describer

        describer.network()
