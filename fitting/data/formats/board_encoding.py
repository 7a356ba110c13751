"""The encodings of boards and moves in files: strings of 36 binary digits, or integer bitmasks."""

import enum
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fitting.storage.cells import encode_cells, get_byte_matrix
from fitting.storage.tables import MAX_QUOTED_LENGTH, Table
from fourinarow_env import InputError
from fourinarow_env.rules import FULL_BOARD, SQUARE_COUNT
from fourinarow_env.rules.legality import find_illegal_rows
from fourinarow_env.runtime.array_types import Boards, Bools, Ints, Squares

COLOURS = ("black", "white")
SCIENTIFIC_NOTATION = r"\d([.,]\d+)?[eE]\+?\d+"  # how a spreadsheet saves a long integer, after rounding it

_SPREADSHEET_DIGIT_COUNT = 15
_MAX_BITMASK_DIGIT_COUNT = len(str(FULL_BOARD))
_MAX_MEASURED_LENGTH = SQUARE_COUNT + 1
_INVALID_SQUARE = -1


class MoveEncoding(enum.Enum):
    """How an integer denotes a square. The values are descriptions for messages."""

    SQUARE = "a square"
    REVERSED_SQUARE = "35 - square"
    BITMASK = "a mask"


def are_bitmasks(cells: Sequence[str], *, default: bool) -> bool:
    """Return whether `cells` contain more integer bitmasks than board strings, or `default` if the counts are equal.

    A string without its leading zeros can be as short as a bitmask, but has no digit above 1.
    """
    bitmask_count = sum(
        cell.isdecimal() and len(cell) <= _MAX_BITMASK_DIGIT_COUNT and bool(cell.strip("01")) for cell in cells
    )
    string_count = sum(len(cell) > _MAX_BITMASK_DIGIT_COUNT for cell in cells)
    return default if bitmask_count == string_count else bitmask_count > string_count


def read_boards(table: Table, *, has_bitmasks: bool, is_selected: Bools) -> Boards:
    """Parse the columns `black` and `white`, and reject the rows with malformed cells.

    Args:
        table: The table.
        has_bitmasks: Whether the cells are integers instead of strings.
        is_selected: `[N]` mask of the rows whose strings are validated.

    Returns:
        `[N, 2]` bitboards, not yet validated against the rules.

    Raises:
        InputError: A spreadsheet has rounded the boards.
    """
    if has_bitmasks:
        return np.column_stack([_parse_bitmasks(table, colour) for colour in COLOURS])
    # A program that treated the boards as numbers has removed every leading zero. If any remains, a short string
    # is an error instead.
    strings = {colour: encode_cells(table.columns[colour], _MAX_MEASURED_LENGTH) for colour in COLOURS}
    has_leading_zeros = any(_has_leading_zero(cells) for cells in strings.values())
    min_length = SQUARE_COUNT if has_leading_zeros else 1
    boards = np.column_stack(
        [_parse_board_strings(table, colour, cells, min_length, is_selected) for colour, cells in strings.items()]
    )
    if not has_leading_zeros:
        _reject_rounded_file(table, boards)
    return boards


def read_moves(
    table: Table, boards: Boards, encodings: Sequence[MoveEncoding], column: str
) -> tuple[Squares, MoveEncoding]:
    """Parse a column of moves, using one encoding for the whole table.

    Args:
        table: The table.
        boards: `[N, 2]` bitboards before the moves.
        encodings: The possible encodings, in order of preference.
        column: The column's name.

    Returns:
        `[N]` squares, and the first encoding that minimises the number of illegal moves.
    """
    values = table.parse_integers(column)
    is_single_bit = (values > 0) & (values & (values - 1) == 0)
    bit_indices = np.bitwise_count(values - 1).astype(np.int64)
    squares_by_encoding = {
        MoveEncoding.SQUARE: values,
        MoveEncoding.REVERSED_SQUARE: SQUARE_COUNT - 1 - values,
        MoveEncoding.BITMASK: np.where(is_single_bit, bit_indices, _INVALID_SQUARE),
    }

    def count_illegal_moves(encoding: MoveEncoding) -> int:
        return len(find_illegal_rows(boards, squares_by_encoding[encoding]))

    encoding = encodings[0]
    if len(encodings) > 1 and count_illegal_moves(encoding):
        encoding = min(encodings, key=count_illegal_moves)
    if encoding is MoveEncoding.BITMASK:
        table.reject_rows(
            ~is_single_bit, lambda row: f"{column} is {table.get_cell(column, row)}, not a mask with one bit set"
        )
    return squares_by_encoding[encoding], encoding


def format_bitboards(bitboards: Ints) -> list[str]:
    """Format `[N]` `bitboards` as strings of 36 binary digits, in which character t is square t."""
    return [f"{bitboard:0{SQUARE_COUNT}b}"[::-1] for bitboard in bitboards.tolist()]


def _format_rounding_error(column: str, cell: str) -> str:
    return (
        f"{column} is {cell}: the board was converted to a number, as by a spreadsheet, which keeps at most "
        f"{_SPREADSHEET_DIGIT_COUNT} digits. Use the original file, and import its board columns as text"
    )


def _reject_rounded_file(table: Table, boards: Boards) -> None:
    """Reject a whole table of rounded boards. Skipping rows would keep those that lost stones and are still legal."""
    for colour in COLOURS:
        for row, cell in enumerate(table.get_cells(colour)):
            if not cell.isdecimal() and re.fullmatch(SCIENTIFIC_NOTATION, cell):
                raise InputError(f"{table.get_location(row)}: {_format_rounding_error(colour, cell)}")
    long_cells = [
        (row, colour, cell)
        for colour in COLOURS
        for row, cell in enumerate(table.get_cells(colour))
        if len(cell) > _SPREADSHEET_DIGIT_COUNT
    ]
    if any(cell[_SPREADSHEET_DIGIT_COUNT:].strip("0") for _, _, cell in long_cells):
        return
    black_counts, white_counts = np.bitwise_count(boards).T.astype(np.int64)
    for row, colour, cell in long_cells:
        if black_counts[row] - white_counts[row] not in (0, 1):
            raise InputError(f"{table.get_location(row)}: {_format_rounding_error(colour, cell)}")


def _has_leading_zero(cells: NDArray[np.bytes_]) -> bool:
    characters = get_byte_matrix(cells)
    return bool(np.any((characters[:, 0] == ord("0")) & (characters[:, 1] != 0)))


def _parse_bitmasks(table: Table, column: str) -> Ints:
    # `parse_integers` would accept a rounded bitmask.
    if not np.strings.isdigit(encode_cells(table.columns[column], _SPREADSHEET_DIGIT_COUNT)).all():
        is_rounded = table.map_cells(column, lambda cell: bool(re.fullmatch(SCIENTIFIC_NOTATION, cell)), np.bool_)
        table.reject_rows(is_rounded, lambda row: _format_rounding_error(column, table.get_cell(column, row)))
    return table.parse_integers(column)


def _parse_board_strings(
    table: Table, column: str, cells: NDArray[np.bytes_], min_length: int, is_selected: Bools
) -> Ints:
    lengths = np.strings.str_len(cells)
    if (lengths < SQUARE_COUNT).any():
        cells = np.strings.rjust(cells, SQUARE_COUNT, b"0")
    digits = get_byte_matrix(cells)[:, :SQUARE_COUNT] - ord("0")  # unsigned, so any other character exceeds 1

    def format_error(row: int) -> str:
        cell = table.get_cell(column, row)
        if re.fullmatch(rf"{SCIENTIFIC_NOTATION}|\d+[.,]0+", cell):
            return _format_rounding_error(column, cell)
        return (
            f"{column} must be {SQUARE_COUNT} characters, each 0 or 1, "
            f"not {cell[:MAX_QUOTED_LENGTH]!r} (length {len(cell)})"
        )

    is_malformed = (lengths < min_length) | (lengths > SQUARE_COUNT)
    is_malformed[np.flatnonzero(digits > 1) // SQUARE_COUNT] = True
    table.reject_rows(is_selected & is_malformed, format_error)
    packed_bits = np.packbits(digits == 1, axis=1, bitorder="little")
    int64_bytes = np.zeros((len(cells), 8), np.uint8)
    int64_bytes[:, : packed_bits.shape[1]] = packed_bits
    return int64_bytes.view("<i8")[:, 0]
