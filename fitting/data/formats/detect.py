"""Detection of a file's format from its name and its leading lines.

The formats overlap: ten numbers on a line can be parameters or a two-alternative choice, and one header can have the
columns of both games and moves. A caller therefore lists the formats that it accepts, in order of precedence.
"""

import enum
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fitting.data.formats.game_results import is_headerless_game_table
from fitting.storage.text_file import Rows, TextFile, normalise_column_name

PARAMETER_COLUMN_COUNTS = (10, 58)
PUZZLE_LINE = re.compile(r"(?i)\s*(?P<key>black|white|solutions?)\s*=\s*\[(?P<squares>[\d,\s]*)\]\s*")
GAME_COLUMNS = ("black", "white", "winner", "opening", "moves")

_PREVIEW_LINE_LENGTH = 2000
_JSON_START = re.compile(r'\[\s*[{\]]|\{\s*["}]')
_CSV_QUOTED_JSON = re.compile(r'\{\s*""\w+""\s*:')
_PARAMETER_VALUE = re.compile(r"[-+]?(\d{1,10}([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")  # a board has more digits
_MAX_PARAMETER_TITLE_LINES = 2


class FileFormat(enum.Enum):
    """The formats that have separate parsers."""

    JSON_LOG = enum.auto()  # a web task log or jsPsych data
    PSITURK_LOG = enum.auto()
    PUZZLES = enum.auto()
    PGN = enum.auto()
    GAME_TABLE = enum.auto()
    PARAMETER_FILE = enum.auto()  # 10 or 58 unnamed numbers per line
    FITS_TABLE = enum.auto()
    OTHER = enum.auto()  # none of the caller's candidates


class ParameterLayout(NamedTuple):
    """The structure of a parameter file.

    Attributes:
        delimiter: The character between numbers.
        column_count: 10 or 58.
    """

    delimiter: str
    column_count: int


def detect_format(file: TextFile, candidates: Iterable[FileFormat]) -> FileFormat:
    """Detect the format of a file.

    Args:
        file: The file. It caches its content for the parser.
        candidates: The formats to test, in order of precedence.

    Returns:
        The first candidate that matches, or `FileFormat.OTHER`.

    Raises:
        InputError: A test needs the content, and the file is unreadable, not text or empty.
    """
    for candidate in candidates:
        if _FORMAT_PREDICATES[candidate](file):
            return candidate
    return FileFormat.OTHER


def detect_parameter_layout(file: TextFile) -> ParameterLayout | None:
    """Return the layout of `file` if most lines have 10 or 58 numbers and no header names other data, else None."""
    delimiter = file.detect_delimiter(lambda rows: (max(_count_parameter_rows(rows).values(), default=0),))
    rows = [cells for cells in file.leading_rows[delimiter] if cells]
    row_counts = _count_parameter_rows(rows)
    if not row_counts:
        return None
    [(column_count, row_count)] = row_counts.most_common(1)
    if row_count + _MAX_PARAMETER_TITLE_LINES < len(rows) / 2 or _has_wide_data_header(file):
        return None
    return ParameterLayout(delimiter, column_count)


def _count_parameter_rows(rows: Rows) -> Counter[int]:
    """Count the `rows` that consist of 10 or 58 numbers, by column count."""
    return Counter(
        len(cells)
        for cells in rows
        if len(cells) in PARAMETER_COLUMN_COUNTS and all(map(_PARAMETER_VALUE.fullmatch, cells))
    )


def _has_wide_data_header(file: TextFile) -> bool:
    """Return whether a line with at least 10 cells names a column of a table of moves or fits."""
    wide_rows = [
        cells for rows in file.leading_rows.values() for cells in rows if len(cells) >= min(PARAMETER_COLUMN_COUNTS)
    ]
    column_names = {normalise_column_name(cell) for cells in wide_rows for cell in cells}
    return not column_names.isdisjoint(("participant", "black", "black_pieces"))


def _get_preview(file: TextFile) -> str:
    return "".join(line[:_PREVIEW_LINE_LENGTH] for line in file.leading_lines).lstrip()


def _is_json_log(file: TextFile) -> bool:
    return file.suffix == ".json" or _JSON_START.match(_get_preview(file)) is not None


def _is_psiturk_log(file: TextFile) -> bool:
    return _CSV_QUOTED_JSON.search(_get_preview(file)) is not None


def _is_puzzle_file(file: TextFile) -> bool:
    return any(map(PUZZLE_LINE.fullmatch, _get_preview(file).splitlines()))


def _is_pgn(file: TextFile) -> bool:
    return file.suffix == ".pgn"


def _is_game_table(file: TextFile) -> bool:
    column_names = file.find_header(GAME_COLUMNS).column_names
    if column_names >= {"black", "white"}:
        return "winner" in column_names or "move" not in column_names
    return ("winner" in column_names and "board" not in column_names) or is_headerless_game_table(file)


def _is_parameter_file(file: TextFile) -> bool:
    return detect_parameter_layout(file) is not None


def _is_fits_table(file: TextFile) -> bool:
    column_names = file.find_header(("participant", "model", "lapse_rate")).column_names
    return "move" not in column_names and not column_names.isdisjoint(("train_nll", "lapse_rate"))


_FORMAT_PREDICATES: dict[FileFormat, Callable[[TextFile], bool]] = {
    FileFormat.JSON_LOG: _is_json_log,
    FileFormat.PSITURK_LOG: _is_psiturk_log,
    FileFormat.PUZZLES: _is_puzzle_file,
    FileFormat.PGN: _is_pgn,
    FileFormat.GAME_TABLE: _is_game_table,
    FileFormat.PARAMETER_FILE: _is_parameter_file,
    FileFormat.FITS_TABLE: _is_fits_table,
}
