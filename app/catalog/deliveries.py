"""Storing files as tracks, a batch at a time: new ones, known ones again, and corrected masters.

`foresee` says what a delivery would do, so that its file can be analysed first or a dry run can
count it. `receive` makes the same plan under the tracks' locks, and carries it out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from app import errors
from app.access import audit
from app.analyses import ANALYSES, TASKS
from app.analysis.protocol import Analysis
from app.catalog import albums, blocks, labels, locks
from app.catalog.contents import Content, Contents
from app.catalog.describing import FIELDS, Retag, describe
from app.catalog.features import copy_features, stored_names
from app.catalog.fields import TrackFields
from app.catalog.releases import Release
from app.catalog.tags import tagged_fields
from app.catalog.tracks import analyses_for, follow_up, rewrite
from app.errors import ConflictError, Failure, GreenroomError, InvalidRequestError, NotFoundError
from app.store import tables
from app.store.database import LostRaceError, lock
from app.store.feed import touch_new
from app.store.import_records import Outcome
from app.store.job_records import TrackStatus
from app.store.tables import Row, new_id, now, tracks

# Trying again cannot mend these.
FAULTS_OF_THE_FILE = {
    error.code
    for error in (
        errors.DamagedFileError,
        errors.SilentError,
        errors.TooShortError,
        errors.UnsupportedMediaError,
    )
}
TWINS_COMPARED = 100  # To find a track of the same audio and the same release.
_ADD = tracks.insert().returning(tracks)
_TWINS = sa.select(tracks).filter_by(audio_hash=sa.bindparam("audio")).order_by(tracks.c.number)
_DONOR = _TWINS.with_only_columns(tracks.c.content_hash).limit(1)
_MEANT = sa.select(tracks).where(
    tracks.c.id.in_(sa.bindparam("ids", expanding=True))
    | tracks.c.external_id.in_(sa.bindparam("names", expanding=True))
)


class OnConflict(StrEnum):
    """What happens to a known external_id that comes with other audio."""

    ERROR = "error"
    REPLACE = "replace"


@dataclass(frozen=True)
class Imported:
    """Where an import found a file. See `tracks` for `stamp` and `key`.

    `displaces` is a track that must give up the delivery's external_id, as it stood for `location`.
    """

    location: str
    in_place: bool = False
    stamp: str | None = None
    key: str | None = None
    displaces: str | None = None


@dataclass(frozen=True)
class Delivery:
    """A file, and all that is said about it. With `tags` None, those of the track stay as they are.

    It is meant for the track of `track_id`, or of its external_id, or with `deduplicate` the first
    of the same recording; failing those it makes a track. `status` and `errors` are what analysing
    it gave, and what a new track starts with. Only analysed audio can replace a track's.
    """

    content: Content
    fields: TrackFields
    tags: Mapping[str, str] | None
    on_conflict: OnConflict = OnConflict.ERROR
    track_id: str | None = None
    deduplicate: bool = False
    file_name: str | None = None
    tag_encoding: str | None = None
    imported: Imported | None = None
    status: TrackStatus = TrackStatus.PENDING
    errors: Mapping[str, Failure] = field(default_factory=dict)

    @property
    def given(self) -> dict[str, Any]:
        """An import has settled the external_id, also where the track is to have none."""
        settled = {"external_id": self.fields.external_id} if self.imported else {}
        return self.fields.model_dump(include=set(FIELDS), exclude_none=True) | settled

    @property
    def release(self) -> Release:
        return Release.of_fields(tagged_fields(self.tags or {}, self.tag_encoding) | self.given)


@dataclass(frozen=True)
class Plan:
    """`had` are the analyses of a known track that gets another file.

    `donor` is the hash of another file of the same audio, whose features this one can have.
    """

    delivery: Delivery
    known: Row | None
    outcome: Outcome
    values: dict[str, Any]
    had: Sequence[Analysis]
    donor: str | None


@dataclass(frozen=True)
class Receipt:
    track: Row
    plan: Plan


def meant_track(connection: sa.Connection, delivery: Delivery) -> Row | None:
    track_id = _track_id(connection, delivery)
    wanted = {"ids": [track_id], "names": [delivery.fields.external_id]}
    return _meant(delivery, track_id, connection.execute(_MEANT, wanted).all())


def foresee(connection: sa.Connection, delivery: Delivery) -> Plan:
    """What a delivery would do now. Raises the error with which it would be refused."""
    return _plan(
        connection, delivery, meant_track(connection, delivery), _blocks(connection, [delivery])
    )


def receive(
    connection: sa.Connection, contents: Contents, batch: Sequence[Delivery], key_id: str | None
) -> list[Receipt | GreenroomError]:
    """Store deliveries, no two of them for one track. One that is refused leaves the rest alone.

    The tracks of the receipts stay locked until the transaction ends.
    """
    lock(connection, *(f"audio {one.content.audio}" for one in batch if one.deduplicate))
    ids = [_track_id(connection, one) for one in batch]
    names = [one.fields.external_id for one in batch if one.fields.external_id]
    chosen = tracks.c.id.in_(list(filter(None, ids))) | tracks.c.external_id.in_(names)
    claimed = locks.claim(connection, chosen, (one.content.hash for one in batch), names)
    blocked = _blocks(connection, batch)
    outcomes: list[Plan | GreenroomError] = []
    for delivery, track_id in zip(batch, ids, strict=True):
        try:
            plan = _plan(connection, delivery, _meant(delivery, track_id, claimed), blocked)
        except (ConflictError, NotFoundError, InvalidRequestError) as error:
            outcomes.append(error)
            continue
        if plan.outcome is Outcome.REPLACED and delivery.status is not TrackStatus.ANALYSED:
            raise LostRaceError  # It was no replacement when it was foreseen.
        outcomes.append(plan)
    plans = [one for one in outcomes if isinstance(one, Plan)]
    stored = iter(_carry_out(connection, contents, plans, claimed, key_id) if plans else ())
    return [Receipt(next(stored), one) if isinstance(one, Plan) else one for one in outcomes]


def analyses_so_far(connection: sa.Connection, track: Row) -> list[Analysis]:
    """Those that gave a track features or an error."""
    names = stored_names(connection, track.content_hash)
    return [
        one
        for one in ANALYSES.values()
        if one.name in track.errors
        or any(extractor.name in names for extractor in one.all_extractors)
    ]


def _track_id(connection: sa.Connection, delivery: Delivery) -> str | None:
    if delivery.track_id or delivery.fields.external_id or not delivery.deduplicate:
        return delivery.track_id
    copies = sa.select(tracks.c.id).filter_by(content_hash=delivery.content.hash)
    if copy := connection.scalar(copies.order_by(tracks.c.number).limit(1)):
        return str(copy)
    twins = connection.execute(_TWINS.limit(TWINS_COMPARED), {"audio": delivery.content.audio})
    release = delivery.release
    return next((twin.id for twin in twins.all() if not release.differs(Release.of(twin))), None)


def _meant(delivery: Delivery, track_id: str | None, found: Sequence[Row]) -> Row | None:
    name, displaced = delivery.fields.external_id, delivery.imported and delivery.imported.displaces
    numbered = next((track for track in found if track.id == track_id), None)
    holders = (track for track in found if track.external_id == name and track.id != displaced)
    holder = next(holders, None) if name else None
    if delivery.track_id and not numbered:
        raise NotFoundError("No track has this id.")
    if numbered and holder and numbered.id != holder.id:
        raise ConflictError(f"This external_id belongs to track {holder.id}.")
    return numbered or holder


def _blocks(connection: sa.Connection, batch: Sequence[Delivery]) -> Sequence[Row]:
    names = [one.fields.external_id for one in batch if one.fields.external_id]
    return blocks.matching(connection, names, {h for one in batch for h in one.content.hashes})


def _plan(
    connection: sa.Connection, delivery: Delivery, known: Row | None, blocked: Sequence[Row]
) -> Plan:
    content, imported = delivery.content, delivery.imported
    same_audio = known is not None and content.is_audio_of(known)
    same_bytes = known is not None and content.hash == known.content_hash
    # A track that had the audio before it was blocked stays, and can still be kept up to date.
    blocks.refuse(blocked, delivery.fields.external_id, () if same_audio else content.hashes)
    if known and not same_audio:
        _check_replaceable(known, delivery)
    values = describe(
        known,
        delivery.given,
        delivery.tags or {},
        imported.location if imported else None,
        file_name=delivery.file_name,
        retag=_retag(delivery, known),
        tag_encoding=delivery.tag_encoding,
    )
    values |= {"content_hash": content.hash, "audio_hash": content.audio}
    if imported:
        values |= {"in_place": imported.in_place, "missing": False}
        values |= {"source_stamp": imported.stamp, "import_key": imported.key}
    elif not same_bytes:
        values |= {"in_place": False, "source_stamp": None, "import_key": None}
    had: Sequence[Analysis] = ()
    if known and not same_bytes:
        labelled = [row.task for row in labels.of_tracks(connection, [known.number])]
        had = analyses_for(content.kind, analyses_so_far(connection, known), labelled)
    own = known.content_hash if known and same_audio else None
    donor = own or connection.scalar(_DONOR, {"audio": content.audio})
    outcome = _outcome(connection, delivery, known, values)
    return Plan(delivery, known, outcome, values, had, None if donor == content.hash else donor)


def _check_replaceable(known: Row, delivery: Delivery) -> None:
    """An import may repair a track whose own file is of no use without being asked to."""
    is_useless = known.status == TrackStatus.FAILED and all(
        failure["code"] in FAULTS_OF_THE_FILE for failure in known.errors.values()
    )
    if delivery.on_conflict is OnConflict.ERROR and not (delivery.imported and is_useless):
        raise ConflictError(
            f"This external_id belongs to track {known.id}, whose audio differs. "
            "Send on_conflict=replace (--replace) to replace it."
        )


def _retag(delivery: Delivery, known: Row | None) -> Retag:
    if known is None or delivery.tags is None:
        return Retag.FILL
    if delivery.content.hash != known.content_hash:
        return Retag.MIRROR if delivery.content.is_audio_of(known) else Retag.CORRECT
    return Retag.FILL if delivery.tag_encoding in (None, known.tag_encoding) else Retag.CORRECT


def _outcome(
    connection: sa.Connection, delivery: Delivery, known: Row | None, values: Mapping[str, Any]
) -> Outcome:
    if known is None:
        return Outcome.NEW
    if not delivery.content.is_audio_of(known):
        return Outcome.REPLACED
    if known.source and known.source != values["source"]:
        return Outcome.MOVED
    if any(getattr(known, name) != values[name] for name in ("content_hash", *FIELDS)):
        return Outcome.RETAGGED
    claims = delivery.fields.labels
    for row in labels.of_tracks(connection, [known.number] if claims else []):
        key = TASKS[row.task].label_key
        if row.task in claims and (row.reviewed or key(row.label) == key(claims[row.task])):
            del claims[row.task]
    return Outcome.RETAGGED if claims else Outcome.UNCHANGED


def _carry_out(
    connection: sa.Connection,
    contents: Contents,
    plans: Sequence[Plan],
    claimed: Sequence[Row],
    key_id: str | None,
) -> list[Row]:
    contents.adopt(connection, [plan.delivery.content for plan in plans])
    copy_features(connection, {one.values["content_hash"]: one.donor for one in plans if one.donor})
    known = {plan.known.number: plan for plan in plans if plan.known}
    names = {plan.values["external_id"]: plan.known and plan.known.id for plan in plans}
    displaced = [
        track
        for track in claimed
        if track.external_id and names.get(track.external_id, track.id) != track.id
    ]
    left = {t.number: describe(t, {"external_id": None}, {}) for t in displaced}
    leaving = {track.number: track for track in claimed if track.number in known.keys() | left}
    arriving = [plan.values for plan in plans] + [left[n] for n in left.keys() - known.keys()]
    placed = albums.place(connection, leaving=list(leaving.values()), arriving=arriving)
    before = locks.lock_rows(connection, leaving)
    for track in displaced:  # First, since ids are unique.
        freed = {"external_id": None} if track.number in known else left[track.number]
        rewrite(connection, track, freed | {"missing": True, "source_stamp": None})
    changed = set(left) | {
        track.number
        for track in (locks.lock_rows(connection, known) if displaced else before)
        if _update(connection, track, known[track.number], key_id)
    }
    added = iter(_add(connection, [plan for plan in plans if not plan.known]))
    # Only now, since another track of the batch may have taken the file over.
    for digest in {track.content_hash for track in before} - {
        p.values["content_hash"] for p in plans
    }:
        contents.release(connection, digest)
    after = {track.number: track for track in locks.lock_rows(connection, known)}
    stored = [after[plan.known.number] if plan.known else next(added) for plan in plans]
    wanted = [
        (track, task, label)
        for track, plan in zip(stored, plans, strict=True)
        for task, label in plan.delivery.fields.labels.items()
    ]
    changed |= labels.set_labels(connection, wanted, key_id, reviewed=False, overrule=False)
    edited = [track for track in before if track.number in changed]
    follow_up(connection, [*edited, *placed.moved], placed.held)
    return stored


def _add(connection: sa.Connection, plans: Sequence[Plan]) -> list[Row]:
    rows = [
        plan.values
        | {"id": new_id("trk"), "status": plan.delivery.status, "errors": plan.delivery.errors}
        | {"analysed_at": None if plan.delivery.status is TrackStatus.PENDING else now()}
        for plan in plans
    ]
    if not rows:
        return []
    added = {track.id: track for track in connection.execute(_ADD, rows)}
    touch_new(connection, [track.number for track in added.values()])
    return [added[row["id"]] for row in rows]


def _update(connection: sa.Connection, track: Row, plan: Plan, key_id: str | None) -> bool:
    if plan.outcome is not Outcome.REPLACED:
        # Callers do not see a track's folder, but its name is part of the text that is judged.
        return rewrite(connection, track, plan.values) or plan.outcome is Outcome.MOVED
    rewrite(connection, track, plan.values | {"errors": {}, "analysed_at": None})
    for of_old_audio in (tables.predictions, tables.label_changes):
        connection.execute(of_old_audio.delete().filter_by(track=track.number))
    hashes = {"sha256": plan.delivery.content.hash, "previous": track.content_hash}
    audit.record(connection, key_id, "track.replaced", track.id, **hashes)
    return True
