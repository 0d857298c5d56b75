"""A manifest's headers and values as deliveries write them, in terms of a track's fields."""

import re
from functools import lru_cache
from typing import Any

from app.catalog.fields import TrackFields
from app.errors import InvalidRequestError
from app.media.tables import NOT_IN_NAMES
from app.vocabulary import LIVE, STUDIO

FIELDS = {"file", *TrackFields.model_fields}
# Compared in lower case, with underscores for spaces and signs. The first that is present is read.
OTHER_NAMES = {
    "file": "path source url filename file_name file_path filepath audio_file audio_filename",
    "title": "track_title track_name song_title song_name recording_title song",
    "version": "track_version version_title title_version mix_version mix subtitle",
    "artist": "track_artist primary_artist main_artist display_artist artist_name artists",
    "album": "album_title album_name release_title release_name product_title",
    "album_artist": "albumartist release_artist product_artist",
    "isrc": "isrc_code track_isrc",
    "upc": "upc_code upc_ean ean_upc barcode ean icpn",
    "release_type": "album_type product_type",
    "disc_number": "discnumber disc_no disc disk_number disk volume_number",
    "track_number": "tracknumber track_no track_num track",
    "year": "release_year",
    "genre": "primary_genre main_genre",
    "composer": "composer_name",
    "work": "work_title",
    "live_studio": "live_or_studio is_live live live_recording",
}
FILE_COLUMNS = ("file", *OTHER_NAMES["file"].split())
# "N/A" may be a title, an artist or an id. In these fields it is an empty cell.
CODED = {"version", "isrc", "upc", "year", "disc_number", "track_number", "live_studio"}
NOT_AVAILABLE = {"n/a", "#n/a", "na", "nan", "null", "none", "-"}
FLAGS = dict.fromkeys(("y", "yes", "true", "1", "1.0"), LIVE)
FLAGS |= dict.fromkeys(("n", "no", "false", "0", "0.0"), STUDIO)
ACCEPTED = "An import takes a folder, or a manifest in CSV or JSON Lines."
OTHER_FORMATS = {
    (".xml",): "XML, and so DDEX, is not read.",
    (".xlsx", ".xlsm", ".xls", ".ods", ".numbers"): "Save the sheet as CSV UTF-8.",
    (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"): "Unpack the archive first.",
}


def refuse_other_formats(location: str) -> None:
    for suffixes, advice in OTHER_FORMATS.items():
        if location.lower().endswith(suffixes):
            raise InvalidRequestError(f"{ACCEPTED} {advice}")


@lru_cache(maxsize=64)
def columns_of_fields(headers: tuple[str, ...]) -> dict[str, str]:
    """By field, the header of the column that gives it."""
    plain = {NOT_IN_NAMES.sub("_", one.casefold()).strip("_"): one for one in headers}
    columns = {}
    for field in FIELDS:
        names = (field, *OTHER_NAMES.get(field, "").split())
        if header := next(filter(None, map(plain.get, names)), None):
            columns[field] = header
    # "Track #" reads as "track", which may be the title where no other column is.
    if "title" not in columns and columns.get("track_number") == plain.get("track", ""):
        del columns["track_number"]
    return columns


def fields_of(row: dict[str, Any]) -> dict[str, Any]:
    fields = {field: row[header] for field, header in columns_of_fields(tuple(row)).items()}
    if flag := FLAGS.get(str(fields.get("live_studio")).strip().lower()):
        fields["live_studio"] = flag
    empty = [name for name in CODED if str(fields.get(name, "")).strip().lower() in NOT_AVAILABLE]
    return fields | dict.fromkeys(empty)


def plain_id(written: str) -> str:
    """An external_id without what a spreadsheet adds to a column that it takes for numbers."""
    if re.fullmatch(r"\d[.,]\d+E\+\d\d", written):
        raise InvalidRequestError(
            f"external_id: a spreadsheet rounded it to {written}, so format its column as text."
        )
    return re.sub(r"^(\d+)[.,]0$", r"\1", written)
