"""Text files, and detection of the delimiter and the header of those that are tables."""

import csv
import functools
import itertools
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from fitting.storage.file_content import FileContent, read_file_content
from fourinarow_env import InputError

DELIMITERS = ",;\t "  # in order of preference

Rows = list[list[str]]

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_LEADING_LINE_COUNT = 50  # the header or the first data row must be among this many lines
_MAX_LEADING_LINE_LENGTH = 100_000


class Header(NamedTuple):
    """The line of a file that names its columns.

    Attributes:
        line_index: Zero-based index of the line.
        delimiter: The character that separates its cells.
        cells: The column names as the file spells them.
    """

    line_index: int
    delimiter: str
    cells: list[str]

    @property
    def column_names(self) -> set[str]:
        """The normalised column names."""
        return set(map(normalise_column_name, self.cells))


class TextFile:
    """A file that is read on first use and cached, so that format detection and parsing share one read.

    Args:
        path: The file. Every method raises `InputError` if it is unreadable, not text or empty.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def stem(self) -> str:
        """The result of `get_content_stem`."""
        return get_content_stem(self.path)

    @property
    def suffix(self) -> str:
        """The result of `get_content_suffix`."""
        return get_content_suffix(self.path)

    @functools.cached_property
    def content(self) -> FileContent:
        """The text, which is not blank, and its encoding."""
        content = read_file_content(self.path)
        if not content.text or content.text.isspace():
            raise InputError(f"{self.path} is empty")
        return content

    @functools.cached_property
    def lines(self) -> list[str]:
        """The lines, with their terminators."""
        return _LINE.findall(self.content.text)

    @functools.cached_property
    def leading_lines(self) -> list[str]:
        """The lines that can be a title, the header or the first data row, with their terminators."""
        return [match[0] for match in itertools.islice(_LINE.finditer(self.content.text), _LEADING_LINE_COUNT)]

    @functools.cached_property
    def leading_rows(self) -> dict[str, Rows]:
        """For each delimiter, the cells of `leading_lines`."""
        return {delimiter: [_split_line(line, delimiter) for line in self.leading_lines] for delimiter in DELIMITERS}

    def detect_delimiter(self, score_rows: Callable[[Rows], tuple[int, ...]]) -> str:
        """Return the delimiter whose `leading_rows` maximise `score_rows`. Ties follow the order of `DELIMITERS`."""
        return max(DELIMITERS, key=lambda delimiter: score_rows(self.leading_rows[delimiter]))

    def find_header(self, column_names: Collection[str]) -> Header:
        """Return the first leading line that contains the largest number of `column_names`, which may be 0."""
        expected_names = set(map(normalise_column_name, column_names))

        def count_matches(rows: Rows) -> list[int]:
            return [len(expected_names.intersection(map(normalise_column_name, cells))) for cells in rows]

        def score_rows(rows: Rows) -> tuple[int, int]:
            match_counts = count_matches(rows)
            max_count = max(match_counts)
            return max_count, -match_counts.index(max_count)

        delimiter = self.detect_delimiter(score_rows)
        rows = self.leading_rows[delimiter]
        match_counts = count_matches(rows)
        line_index = match_counts.index(max(match_counts))
        cells = rows[line_index]
        if _has_row_names(len(cells), rows[line_index + 1 :]):
            cells = ["", *cells]
        return Header(line_index, delimiter, cells)

    def locate_header(self, header: Header) -> str:
        """Return the location of `header` for error messages, such as "moves.csv, line 1"."""
        return f"{self.path}, line {header.line_index + 1}"


def get_content_stem(path: Path) -> str:
    """Return the filename of `path` without its suffix, or without both suffixes of a name such as `a.csv.gz`."""
    return _strip_gzip_suffix(path).stem


def get_content_suffix(path: Path) -> str:
    """Return the lower-case suffix of the content of `path`, such as ".csv" for `a.CSV.gz`."""
    return _strip_gzip_suffix(path).suffix.lower()


def _strip_gzip_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def normalise_column_name(cell: str) -> str:
    """Convert the header `cell` to lower case, remove its quotes, and replace spaces and hyphens with underscores."""
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').lower())


def find_first_data_row(rows: Rows) -> int:
    """Return the index of the first of `rows` that is not a title, or 0 if none is numeric.

    Two numbers among the first four cells are sufficient, so that a corrupt data row is not skipped as a title.
    """
    for row_index, cells in enumerate(rows):
        numeric_cells = [cell for cell in cells[:4] if re.fullmatch(r"[-\d.,eE+]*\d", cell)]
        if len(numeric_cells) >= 2:
            return row_index
    return 0


def describe_title_rows(rows: Rows, start: int) -> str | None:
    """Return a note that the `rows` before the index `start` are skipped, or None if they are all blank."""
    return f"the lines before line {start + 1} are a title or a header" if any(rows[:start]) else None


def _has_row_names(header_cell_count: int, rows: Rows) -> bool:
    """Return whether `rows` start with distinct row numbers that have no header cell, as R's `write.table` writes."""
    rows = [cells for cells in rows if cells]
    row_names = {cells[0] for cells in rows if cells[0].isdecimal()}
    longer_row_count = sum(len(cells) == header_cell_count + 1 for cells in rows)
    return 2 * min(len(row_names), longer_row_count) > len(rows)


def _split_line(line: str, delimiter: str) -> list[str]:
    """Return the stripped cells of `line`, without trailing blank cells."""
    reader = csv.reader([line[:_MAX_LEADING_LINE_LENGTH]], delimiter=delimiter, skipinitialspace=True)
    cells = [cell.strip() for cell in next(reader, [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells
