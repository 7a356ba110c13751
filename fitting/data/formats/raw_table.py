"""The common output of the parsers: text cells under canonical column names, not yet validated."""

import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fitting.data.formats.board_encoding import MoveEncoding
from fitting.storage.cells import Cells
from fitting.storage.tables import Table
from fourinarow_env import InputError

# Values of the column `kind`, which is blank or absent for a human move.
COMPUTER = "computer"
TIMEOUT = "timeout"

# Columns of the native layout that record what the original file did not specify.
UNSCALED_TIME_COLUMN = "time_as_given"
ORIENTATION_COLUMN = "orientation"

PRACTICE_COLUMN = "practice"  # true for the moves of a practice game

_INTEGER_AS_FLOAT = re.compile(r"(-?\d{1,11})[.,]0+")


class MoveRow(NamedTuple):
    """One move from a file that is not a table. The values are validated later, so they can have any type.

    Attributes:
        line: The one-based line, event or game.
        participant: The id of the player who moves.
        kind: `COMPUTER`, `TIMEOUT`, or "" for a human move.
        black: The black stones before the move, as `format_bitboards` formats them.
        white: The white stones, likewise.
        move: The square.
        response_time: Milliseconds.
        colour: The colour to move, if the file states it.
        practice: Whether the game is for practice.
        error: Why the row is invalid, if it could not be parsed.
    """

    line: int
    participant: str = ""
    kind: str = ""
    black: object = ""
    white: object = ""
    move: object = ""
    response_time: object = ""
    colour: object = ""
    practice: object = ""
    error: str = ""


@dataclasses.dataclass(frozen=True)
class RawTable:
    """A parsed file of any layout.

    Attributes:
        layout: The layout's name, for messages.
        table: The cells. It collects row errors instead of raising them.
        time_unit: "s" or "ms", or None if the layout does not specify it.
        default_time_unit: The unit if neither `time_unit` nor the user specifies one.
        has_bitmasks: Whether boards are integers instead of strings of 36 characters.
        move_encodings: The possible encodings of moves, in order of preference.
        notes: The assumptions that the parser made.
        has_file_local_ids: Whether an id denotes different participants in different files of this layout.
        is_native_layout: Whether this is the layout that `write_trials` writes.
    """

    layout: str
    table: Table
    _: dataclasses.KW_ONLY
    time_unit: str | None
    default_time_unit: str | None = None
    has_bitmasks: bool = False
    move_encodings: tuple[MoveEncoding, ...] = (MoveEncoding.SQUARE,)
    notes: tuple[str, ...] = ()
    has_file_local_ids: bool = False
    is_native_layout: bool = False


def make_raw_table(
    layout: str, path: Path, rows: Iterable[MoveRow], *, row_label: str = "line", notes: tuple[str, ...] = ()
) -> RawTable:
    """Collect the rows of a file that is not a table.

    Args:
        layout: The layout's name, for messages.
        path: The file.
        rows: Its moves and errors.
        row_label: What `MoveRow.line` counts, for error messages.
        notes: The assumptions that the parser made.

    Returns:
        The rows as text columns.

    Raises:
        InputError: There are no rows.
    """
    values_by_field = dict(zip(MoveRow._fields, zip(*rows, strict=True), strict=False))
    if not values_by_field:
        raise InputError(f"{path} ({layout}) has no moves")
    lines = np.array(values_by_field.pop("line"))
    errors = values_by_field.pop("error")
    columns: dict[str, Cells] = {
        name: ["" if value is None else str(value).strip() for value in values]
        for name, values in values_by_field.items()
    }
    table = Table(f"{path}, {row_label}", lines, columns, collects_errors=True)
    table.reject_rows_with_errors(errors)
    return RawTable(layout, table, time_unit="ms", notes=notes)


def strip_zero_fractions(cells: list[str]) -> list[str]:
    """Replace `cells` such as "7.0", from programs that read integers as floats, with "7"."""
    replacements = {cell: match[1] for cell in set(cells) if (match := _INTEGER_AS_FLOAT.fullmatch(cell))}
    if not replacements:
        return cells
    return [replacements.get(cell, cell) for cell in cells]
