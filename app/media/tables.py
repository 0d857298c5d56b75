"""CSV as spreadsheets save it: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from app.errors import InvalidRequestError

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


def as_text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidRequestError("The table is not UTF-8 text. Save it as CSV UTF-8.") from error


def read_table(
    text: str, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Iterator[Row]:
    """Yield the rows under the first line that names the required columns."""

    def names(cells: list[str]) -> list[str]:
        plain = (re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in cells)
        return [(aliases or {}).get(name, name) for name in plain]

    try:
        for separator in SEPARATORS:
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True
            )
            for header in map(names, islice(reader, HEADER_WITHIN_ROWS)):
                if set(required) <= set(header):
                    if twice := [name for name in header if name and header.count(name) > 1]:
                        raise InvalidRequestError(f"The table has two columns named {twice[0]}.")
                    for cells in reader:
                        if (
                            any(map(str.strip, cells))
                            and names(cells[:1]) + cells[1:2] != header[:2]
                        ):
                            yield _row(reader.line_num, header, cells)
                    return
    except csv.Error as error:
        raise InvalidRequestError(f"The table cannot be read: {error}.") from error
    raise InvalidRequestError(f"The table needs a header row with {', '.join(required)}.")


def _row(line: int, header: list[str], cells: list[str]) -> Row:
    if any(map(str.strip, cells[len(header) :])):
        raise InvalidRequestError(
            f"Line {line} has more cells than the header. Quote values that hold the separator."
        )
    return Row(line, dict(zip(header, map(str.strip, cells), strict=False)))


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    """Write rows so that a spreadsheet takes none of their text for a formula."""
    file = io.StringIO()
    csv.writer(file).writerows(
        [f"'{c}" if isinstance(c, str) and c.startswith(FORMULA_STARTS) else c for c in row]
        for row in rows
    )
    return file.getvalue()
