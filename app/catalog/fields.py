"""What a caller may say about a track, cleaned as people type it."""

import codecs
import re
import unicodedata
import uuid
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Self

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    create_model,
    model_validator,
)

from app.analyses import TASKS, Task
from app.errors import InvalidRequestError

ISRC = re.compile(r"[A-Z]{2}[A-Z0-9]{3}\d{7}", re.ASCII)
UPC = re.compile(r"\d{8,14}", re.ASCII)
POSITION = re.compile(r"(\d{1,4})(?:[.,]0+|\s*(?:/|of)\s*\d*)?", re.ASCII)
SIDE_AND_POSITION = re.compile(r"([A-Z])[ .-]?(\d{1,2})(?:/\d*)?|([A-D])", re.ASCII | re.IGNORECASE)
YEAR = re.compile(r"(?<!\d)([12]\d{3})(?:\d{4})?(?!\d)", re.ASCII)
MAX_TEXT = 500
MAX_METADATA_BYTES, MAX_METADATA_DEPTH = 4096, 8


def _nfc(value: object) -> object:
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _trimmed(value: object) -> object:
    if type(value) is int:
        return str(value)
    return value.strip() or None if isinstance(value, str) else value


def printable(text: str) -> str:
    if re.search(r"[\x00\ud800-\udfff]", text):
        raise ValueError("it holds a NUL or half of a surrogate pair")
    return text


def _isrc(text: str | None) -> str | None:
    code = text and re.sub(r"^ISRC:?(?=.{12}$)", "", re.sub(r"[-\s]", "", text).upper())
    if code and not ISRC.fullmatch(code):
        raise ValueError("an ISRC has 12 characters, such as US-S1Z-99-00001")
    return code


def _upc(text: str | None) -> str | None:
    code = text and re.sub(r"[-\s]|[.,]0$", "", text)
    if code and not (UPC.fullmatch(code) and int(code)):
        rounded = "; a spreadsheet rounded this one, so format its column as text"
        raise ValueError("a UPC or EAN has 12 or 13 digits" + rounded * ("e+" in code.lower()))
    # A spreadsheet drops the zeros that a UPC starts with.
    return code and (code if len(code) == 8 else code.zfill(12))


def upc_spellings(upc: str) -> list[str]:
    """A barcode with each number of leading zeros that it may be stored with, the longest last."""
    return list(dict.fromkeys(upc.lstrip("0").zfill(digits) for digits in (8, 12, 13, 14)))


def _year(value: object) -> object:
    """The year of a date in any order, such as "1981-05-02" or "2/5/1981"."""
    if not isinstance(value, str):
        return value
    if not (found := YEAR.search(value)) and value.strip(" 0-"):
        raise ValueError("it must be a year of four digits, or a date with one")
    return found and int(found[1])


def _uuid(text: str | None) -> str | None:
    try:
        return text and str(uuid.UUID(text))
    except ValueError as error:
        raise ValueError("a MusicBrainz id is a UUID") from error


def _code_page(name: str | None) -> str | None:
    """Tags end at a NUL and name themselves in ASCII, so only a superset of ASCII can be meant."""
    if name is None:
        return None
    sample = b"Az 09+-\\u0041.xn--"
    with suppress(LookupError, ValueError):
        if sample.decode(name, errors="ignore") == sample.decode():
            return codecs.lookup(name).name
    raise ValueError("it must name a code page, such as cp1251, gbk, big5, cp932 or cp949")


def _position(value: object) -> object:
    """A number as tags write it, such as "03" or "3/12". They write 0 for none."""
    if not isinstance(value, str):
        return value
    if value.strip() and not POSITION.fullmatch(value.strip()):
        raise ValueError("it must be a number, such as 3 or 3/12")
    return int(re.split(r"\D", value.strip())[0] or 0) or None


def _parsed(value: object) -> object:
    """Forms and CSV carry an object as JSON text."""
    return orjson.loads(value.strip() or "null") if isinstance(value, str) else value


def _small(metadata: dict[str, Any] | None) -> Any:
    try:
        text = orjson.dumps(metadata, option=orjson.OPT_INDENT_2)
    except orjson.JSONEncodeError as error:
        raise ValueError(f"it cannot be kept as JSON: {error}") from error
    if b"\n" + b"  " * (MAX_METADATA_DEPTH + 1) in text:
        raise ValueError(f"it may be nested {MAX_METADATA_DEPTH} deep")
    if len(orjson.dumps(metadata)) > MAX_METADATA_BYTES:
        raise ValueError(f"it may have {MAX_METADATA_BYTES:,} bytes as JSON")
    return orjson.loads(text)  # With null for NaN.


Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(printable)]
Typed = Annotated[Text | None, BeforeValidator(_trimmed)]
Name = Annotated[Typed, BeforeValidator(_nfc)]
Position = Annotated[Annotated[int, Field(ge=1, le=9999)] | None, BeforeValidator(_position)]
Year = Annotated[Annotated[int, Field(ge=1000, le=2999)] | None, BeforeValidator(_year)]
TagEncoding = Annotated[Typed, AfterValidator(_code_page)]
Metadata = Annotated[dict[str, Any] | None, BeforeValidator(_parsed), AfterValidator(_small)]


def _label_field(task: Task) -> Any:
    as_stored = AfterValidator(lambda text: text and task.label(text))
    return Annotated[Name, as_stored], Field(None, description=f"{task.label_help}, if you know.")


if TYPE_CHECKING:
    Labels = BaseModel
else:
    Labels = create_model("Labels", **{t.field_name: _label_field(t) for t in TASKS.values()})


class Description(BaseModel):
    external_id: Typed = Field(
        None, description="Your own id. Sending it again makes no second track."
    )
    isrc: Annotated[Typed, AfterValidator(_isrc)] = None
    title: Name = None
    version: Name = Field(None, description="Such as `Live at Wembley` or `Remastered`.")
    artist: Name = Field(None, description="Keeps an artist's tracks on one side of every test.")
    album: Name = None
    album_artist: Name = Field(None, description="`Various Artists` for a compilation.")
    upc: Annotated[Typed, AfterValidator(_upc)] = Field(
        None, description="The release's barcode. Tracks with the same one are one album."
    )
    release_type: Annotated[Name, BeforeValidator(_lower)] = Field(
        None, description="Such as `album`, `single` or `live`."
    )
    year: Year = Field(None, description="Of the release. A date gives its year.")
    musicbrainz_album_id: Annotated[Typed, AfterValidator(_uuid)] = None
    disc_number: Position = None
    track_number: Position = Field(None, description="A record's `B2` is track 2 of disc 2.")
    composer: Name = None
    work: Name = Field(None, description="The composition that the track is, or is a movement of.")
    genre: Name = None
    supplier: Name = Field(None, description="Who delivered it. It is never read from tags.")
    metadata: Metadata = Field(None, description="A JSON object of your own, of up to 4 kB.")

    @model_validator(mode="before")
    @classmethod
    def _sides_as_discs(cls, values: Any) -> Any:
        """Each side of a record counts as a disc, so that its tracks sort in playing order."""
        position = values.get("track_number") if isinstance(values, dict) else None
        if not (
            isinstance(position, str) and (found := SIDE_AND_POSITION.fullmatch(position.strip()))
        ):
            return values
        side = ord((found[1] or found[3]).upper()) - ord("A") + 1
        record = POSITION.fullmatch(str(values.get("disc_number")).strip())
        if record and side <= 2:  # The sides of each record may start at A again.
            side += 2 * max(int(record[1]) - 1, 0)
        return values | {"disc_number": side, "track_number": found[2] or 1}


class TrackFields(Description, Labels):
    @classmethod
    def checked(cls, values: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(map(str, first["loc"]))
            raise InvalidRequestError(
                f"{name}: {first['msg'].removeprefix('Value error, ')}."
            ) from error

    @property
    def labels(self) -> dict[str, str]:
        given = {name: getattr(self, task.field_name) for name, task in TASKS.items()}
        return {task: label for task, label in given.items() if label}
