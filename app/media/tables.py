"""CSV as spreadsheets save it: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from app.errors import InvalidRequestError

SEPARATORS = ",;\t|"
HEADER_WITHIN_ROWS = 20
MAX_COLUMNS = 16_384  # As in a spreadsheet.
NOT_IN_NAMES = re.compile(r"[\W_]+")
NOT_UTF8 = "The table is not UTF-8 text. Save it as CSV UTF-8."
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


def as_text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidRequestError(NOT_UTF8) from error


@dataclass(frozen=True)
class Table:
    """The names of the columns, as rows use them, and the rows, which can be read once."""

    columns: tuple[str, ...]
    rows: Iterator[Row]

    def __iter__(self) -> Iterator[Row]:
        return self.rows


def read_table(
    text: str | TextIO,
    required: Sequence[str | tuple[str, ...]],
    aliases: Mapping[str, str] | None = None,
    *,
    list_column: str | None = None,
) -> Table:
    """The rows under the first line that names the required columns, or one of each tuple of them.

    A file must be seekable, opened with `newline=""`, and stay open while the rows are read.
    Names are compared in lower case, with underscores for spaces and signs. If the last column is
    `list_column`, it may run on over further cells, which are dropped.
    """

    def names(cells: list[str]) -> list[str]:
        plain = (NOT_IN_NAMES.sub("_", cell.casefold()).strip("_") for cell in cells)
        return [(aliases or {}).get(name, name) for name in plain]

    def rows(header: list[str], lines: Iterator[tuple[int, list[str]]]) -> Iterator[Row]:
        width = len(header) if [*filter(None, header)][-1:] == [list_column] else None
        for line, cells in lines:
            is_header_again = names(cells[:1]) == header[:1] and names(cells) == header
            if "".join(cells).strip().strip("`") and not is_header_again:
                yield _row(line, header, cells[:width])

    file = io.StringIO(text, newline="") if isinstance(text, str) else text
    choices = [(one,) if isinstance(one, str) else one for one in required]
    too_wide = False
    for separator in SEPARATORS:
        lines = _lines(file, separator)
        for _, cells in islice(lines, HEADER_WITHIN_ROWS):
            if len(cells) > MAX_COLUMNS:
                too_wide = True
            elif (header := names(cells)) and all(map(set(header).intersection, choices)):
                counts = Counter(filter(None, header))
                if twice := next((name for name, count in counts.items() if count > 1), None):
                    raise InvalidRequestError(f"The table has two columns named {twice}.")
                return Table(tuple(counts), rows(header, lines))
    if too_wide:
        raise InvalidRequestError(f"The table has more than {MAX_COLUMNS:,} columns.")
    needed = ", ".join(one[0] for one in choices)
    raise InvalidRequestError(f"The table needs a header row with {needed}.")


def _lines(file: TextIO, separator: str) -> Iterator[tuple[int, list[str]]]:
    file.seek(0)
    padding = re.compile(rf'(^|{re.escape(separator)}) *\xa0[ \xa0]*(?="[^"])')  # It hides a quote.
    lines = (padding.sub(r"\1 ", line) if "\xa0" in line else line for line in file)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InvalidRequestError(f"The table cannot be read: {error}.") from error
    except UnicodeDecodeError as error:
        raise InvalidRequestError(NOT_UTF8) from error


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
