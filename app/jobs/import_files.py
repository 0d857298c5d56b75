"""One file of an import: reading it, finding its track, and analysing it. Nothing is stored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from app.analyses import named
from app.catalog import blocks, matching
from app.catalog.contents import Content
from app.catalog.deliveries import (
    FAULTS_OF_THE_FILE,
    Delivery,
    Imported,
    OnConflict,
    Plan,
    foresee,
    meant_track,
)
from app.catalog.fields import TrackFields
from app.catalog.manifests import plain_id
from app.catalog.matching import Found, Target
from app.catalog.releases import Release
from app.catalog.tags import has_8_bit_text, spellings, tagged_fields
from app.catalog.text import short_key
from app.catalog.tracks import analyses_for, qualifying_task
from app.compute.extraction import Probe, probe
from app.errors import ConflictError, Failure, GreenroomError, InvalidRequestError, TemporaryError
from app.jobs import analysis
from app.jobs.analysis import Active, Findings
from app.jobs.context import Context
from app.jobs.identities import identify, is_identified
from app.media.kinds import Kind
from app.services import Services
from app.store.import_records import Outcome
from app.store.tables import Row, contents, tracks

# With the same values for these, importing a file a second time would change nothing.
TELLING_OPTIONS = ("analyses", "in_place", "external_id_tag", "tag_encoding", "supplier")
_STAMPED = (
    sa.select(tracks, *contents.c["kind", "bytes", "duration_s"])
    .join(contents, contents.c.hash == tracks.c.content_hash)
    .where(tracks.c.source == sa.bindparam("location"))
    .where(tracks.c.source_stamp == sa.bindparam("stamp"))
)


def import_key(services: Services, options: Mapping[str, Any], entry: Mapping[str, Any]) -> str:
    """A digest of all that an import says about a file, but for where it is."""
    row = sorted(item for item in entry.items() if item[0] in TrackFields.model_fields)
    asked = [options.get(name) or None for name in TELLING_OPTIONS]
    return short_key(json.dumps([row, asked, services.settings.keep_audio]))


def keeps_copies(services: Services, job: Row) -> bool:
    options = job.parameters
    return services.settings.keep_audio and not (options.get("in_place") or options.get("dry_run"))


@dataclass(frozen=True)
class Analysed:
    """`path` is None if the file was not needed. `outcome` is what storing it should do."""

    found: Found
    path: Path | None
    delivery: Delivery
    findings: Findings
    outcome: Outcome


class UnanalysableError(GreenroomError):
    """A file's analysis failed, with this stored error."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure["detail"])
        self._failure = failure

    def summary(self) -> Failure:
        return self._failure


class ImportFile:
    """The file is fetched to `path` only if what is stored does not say enough about it."""

    def __init__(self, context: Context, job: Row, item: Row, path: Path) -> None:
        self._context, self._services, self._job = context, context.services, job
        self._options, self._path = job.parameters, path
        self.item = item
        self.found: Found | None = None
        self.track_id: str | None = item.track_id  # As far as is known.
        self.has_8_bit_tags: bool | None = item.eight_bit_tags

    def match(self) -> Found:
        """What the file is. Its `target` is None if that depends on the import's other files."""
        try:
            self.found = self._found()
        except GreenroomError as error:
            if not isinstance(error, TemporaryError):
                self._refuse_if_blocked()  # A takedown's file is often gone.
            raise
        if self.found.target is None:
            self.found = replace(self.found, target=self._match_alone(self.found))
        return self.found

    def analyse(self, found: Found, active: Active, earlier: Sequence[Analysed]) -> Analysed:
        """Raises the reason why the file cannot be stored, if there is one."""
        assert found.target is not None
        self.track_id = found.target.track_id
        plan = self._plan(found, found.target)
        content, delivery = found.content, plan.delivery
        asked = [*named(self._options["analyses"]), *plan.had]
        is_replacement = plan.outcome is Outcome.REPLACED
        required = [qualifying_task(content.kind)] if is_replacement else []
        twins = [one.findings for one in earlier if one.found.content.audio == content.audio]
        findings = analysis.examine_new(
            self._context,
            content.hash,
            analyses_for(content.kind, [*asked, *required], delivery.fields.labels),
            active,
            fetch=lambda: self._fetched(content),
            donor=plan.donor,
            at_hand=twins[-1].features if twins else {},
        )
        errors = findings.extraction.errors
        failure = errors.get(required[0].name) if required else findings.failure
        if failure and (is_replacement or plan.outcome is Outcome.NEW):
            raise UnanalysableError(failure)
        if findings.failure or any(
            one["code"] not in FAULTS_OF_THE_FILE for one in errors.values()
        ):
            assert delivery.imported is not None  # The next import is to try again.
            delivery = replace(delivery, imported=replace(delivery.imported, key=None))
        delivery = replace(delivery, status=findings.status, errors=errors)
        needs_copy = keeps_copies(self._services, self._job) and (
            self._is_read or not self._is_stored(content)
        )
        path = self._fetched(content) if needs_copy else None
        return Analysed(found, path, delivery, findings, plan.outcome)

    @cached_property
    def _fields(self) -> TrackFields:
        fields = TrackFields.checked(self.item.fields)
        if written := fields.external_id:
            fields.external_id = self._id(written, plain_id(written))
        fields.supplier = fields.supplier or self._options.get("supplier")
        return fields

    @cached_property
    def _location(self) -> str:
        row = self.item.fields
        if not row["file"] or "problem" in row:
            raise InvalidRequestError(row.get("problem", "The row names no file."))
        return self._services.sources.find(row["file"])

    @cached_property
    def _read(self) -> tuple[Content, Probe]:
        services = self._services
        services.sources.fetch(self._location, self._path, services.settings.max_upload_bytes)
        probed = self._context.run(probe, self._path, services.limits)
        self.has_8_bit_tags = has_8_bit_text(probed.tags)
        return Content.of(self._path, probed), probed

    @property
    def _is_read(self) -> bool:
        return "_read" in vars(self)

    def _fetched(self, expected: Content) -> Path:
        if self._read[0].hash != expected.hash:
            raise ConflictError("The file changed while it was being imported. Import it again.")
        return self._path

    def _found(self) -> Found:
        location, external_id = self._location, self._fields.external_id
        stamp = self._services.sources.info(location).stamp  # Before the file is read.
        if self.item.found and (earlier := Found.from_json(self.item.found)).stamp == stamp:
            return earlier
        id_tag = None if external_id else self._options.get("external_id_tag")
        encoding = self._options.get("tag_encoding")
        if track := None if id_tag or self._options.get("reread") else self._stamped(stamp):
            facts = Kind(track.kind), track.bytes, track.duration_s
            content = Content(track.content_hash, *facts, audio_hash=track.audio_hash)
            tagged = track._asdict()
        else:
            content, probed = self._read
            tagged = tagged_fields(probed.tags, encoding)
        if id_tag:
            text = self._id(*spellings(self._read[1].tags, id_tag, encoding))
            if not (external_id := TrackFields.checked({"external_id": text}).external_id):
                raise InvalidRequestError(f"The file has no tag {id_tag!r} to take its id from.")
        return Found(
            location,
            self.item.fields["file"],
            stamp,
            import_key(self._services, self._options, self.item.fields),
            content,
            Release.of_fields(tagged | self._fields.model_dump(exclude_none=True)),
            external_id,
            id_is_tag=bool(id_tag),
        )

    def _id(self, written: str, plain: str) -> str:
        if written == plain:
            return plain
        with self._services.database.read() as connection:
            return matching.spelling_in_use(connection, written, plain)

    def _stamped(self, stamp: str) -> Row | None:
        """A track that was imported from this very file, which has not changed since."""
        with self._services.database.read() as connection:
            same = {"location": self._location, "stamp": stamp}
            track = connection.execute(_STAMPED, same).first()
        return track if track and (is_identified(track) or track.kind == Kind.MIDI) else None

    def _refuse_if_blocked(self) -> None:
        name = self._fields.external_id or matching.location_id(self._location)
        with self._services.database.read() as connection:
            blocks.refuse(blocks.matching(connection, [name]), name)

    def _match_alone(self, found: Found) -> Target | None:
        last_track = self._job.state.get("last_track", 0)
        with self._services.database.read() as connection:
            known = matching.candidates(connection, found)
            if all(is_identified(one) or found.content.is_audio_of(one) for one in known):
                return matching.match_alone(connection, found, known, last_track)
        for track in known:
            identify(self._services, self._context.run, track)
        with self._services.database.read() as connection:
            known = matching.candidates(connection, found)
            return matching.match_alone(connection, found, known, last_track)

    def _plan(self, found: Found, target: Target) -> Plan:
        options, encoding = self._options, self._options.get("tag_encoding")
        in_place = options.get("in_place", False)
        unread = Delivery(
            found.content,
            self._fields.model_copy(update={"external_id": target.external_id}),
            tags=None,
            track_id=target.track_id,
            imported=Imported(
                found.location, in_place, found.stamp, found.import_key, target.displaces
            ),
        )
        if target.track_id and not (self._is_read or options.get("reread")):
            with self._services.database.read() as connection:
                track = meant_track(connection, unread)
                has_bytes = track and track.content_hash == found.content.hash
                if track and has_bytes and encoding in (None, track.tag_encoding):
                    return foresee(connection, unread)
        self._fetched(found.content)
        on_conflict = OnConflict(options.get("on_conflict", OnConflict.ERROR))
        read = replace(unread, tags=self._read[1].tags, tag_encoding=encoding)
        with self._services.database.read() as connection:
            return foresee(connection, replace(read, on_conflict=on_conflict))

    def _is_stored(self, content: Content) -> bool:
        with self._services.database.read() as connection:
            stored = self._services.contents.find(connection, content.hash)
        return stored is not None and self._services.contents.is_intact(stored.file, content.bytes)
