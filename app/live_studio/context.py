"""A stored track's label from its sound, its text, its album and the catalogue's live share."""

from collections.abc import Collection
from dataclasses import asdict, replace

from app.analysis.context import Album, Context, Judgement, Point, Sample, Settings, TrackInContext
from app.live_studio import share
from app.live_studio.schema import Sources
from app.live_studio.share import OperatingPoint, Outcome, Release, estimated_point, logit, stepped
from app.live_studio.sources import combine
from app.live_studio.text import OwnWords, Reading, read
from app.vocabulary import LIVE

MIXED = "mixed"


class LiveStudioContext(Context):
    """Its point holds the fields of `OperatingPoint`, and the admin's `words`."""

    reads_albums = has_operating_point = has_album_verdict = True
    sources = Sources

    def operating_point(self, sample: Sample, settings: Settings, previous: Point | None) -> Point:
        words = {"words": settings["words"]} if settings.get("words") else {}
        exact = _shares(sample, words, settings.get("live_share"))
        point = OperatingPoint(
            settings.get("live_share") or stepped(exact.live_share), stepped(exact.untitled_share)
        )
        old = None if previous is None else _numbers(previous)
        if old and all(
            abs(logit(getattr(exact, name)) - logit(getattr(old, name))) < share.STEP
            for name in ("live_share", "untitled_share")
        ):
            point = replace(old, margin=0)
        if settings.get("precision"):
            margin = self._margin(sample, asdict(point) | words, settings["precision"])
            if old and old.margin - share.STEP <= margin < old.margin:
                margin = old.margin
            point = replace(point, margin=margin)
        return asdict(point) | words

    def estimated_share(self, sample: Sample, settings: Settings) -> float | None:
        """The catalogue's share of live tracks, whatever share an admin has set."""
        if sum(map(len, sample.albums)) < share.FEWEST_TRACKS:
            return None
        return round(_shares(sample, settings, None).live_share, 4)

    def combine(self, album: Album, point: Point) -> list[Judgement]:
        own = (track.prediction for track in album)
        tracks = list(zip(own, _readings(album, point), strict=True))
        return [Judgement(*combined) for combined in combine(tracks, _numbers(point))]

    def review_reasons(self, track: TrackInContext, judgement: Judgement) -> dict[str, float]:
        general, own, reasons = super().review_reasons(track, judgement), track.prediction, {}
        if track.label:
            return general
        text, album = judgement.sources.text, judgement.sources.album
        if text and text.label != own.label:
            reasons["title_contradicts_audio"] = 1 + own.confidence
        overruled = judgement.prediction.label != own.label
        if album and album.label != own.label and (overruled or not own.uncertain):
            reasons["album_contradicts_audio"] = own.confidence
        reasons |= general
        # A concert's opening often sounds like a studio's. A second source settles that.
        confirmed = any(source and source.label == own.label for source in (text, album))
        return {} if confirmed and list(reasons) == ["views_disagree"] else reasons

    def album_verdict(self, labels: Collection[str]) -> str | None:
        return MIXED if len(labels) > 1 else next(iter(labels), None)

    def _margin(self, sample: Sample, point: Point, precision: float) -> float:
        def log_odds(album: Album) -> list[float]:
            return [logit(one.prediction.probabilities[LIVE]) for one in self.combine(album, point)]

        labelled = [
            Outcome(value, track.label == LIVE)
            for album in sample.labelled
            for track, value in zip(album, log_odds(album), strict=True)
            if track.label
        ]
        everything = [value for album in sample.albums for value in log_odds(album)]
        return share.margin_for(precision, everything, labelled)


def _numbers(point: Point) -> OperatingPoint:
    return OperatingPoint(**{name: value for name, value in point.items() if name != "words"})


def _readings(album: Album, settings: Settings) -> list[Reading | None]:
    own = admins_words(settings)
    return [read(track.text, track.model.get("words"), own) for track in album]


def admins_words(settings: Settings) -> OwnWords:
    """Those in an admin's settings, or in the operating point that was made from them."""
    return OwnWords(
        **{label: tuple(words) for label, words in (settings.get("words") or {}).items()}
    )


def _shares(sample: Sample, settings: Settings, live_share: float | None) -> OperatingPoint:
    """Labels play no part, so that labelling one album changes no other."""
    releases = []
    for album in sample.albums:
        readings = _readings(album, settings)
        untitled = [
            logit(track.prediction.probabilities[LIVE])
            for track, reading in zip(album, readings, strict=True)
            if not reading
        ]
        titled = sum(reading.label == LIVE for reading in readings if reading)
        releases.append(Release(titled, untitled, len(album)))
    return estimated_point(releases, live_share)
