"""Conversion of a `RawTable` to a `Dataset`. The rows of every layout are validated against the rules here.

Each validation records its errors in the table. A row is reported with the first error that was recorded for it, so
the order of the validations determines the messages.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitting.data.dataset import Dataset
from fitting.data.formats.board_encoding import COLOURS, MoveEncoding, format_bitboards, read_boards, read_moves
from fitting.data.formats.raw_table import COMPUTER, ORIENTATION_COLUMN, PRACTICE_COLUMN, TIMEOUT, RawTable
from fitting.data.options import DatasetReadOptions
from fitting.data.response_times import parse_response_times
from fitting.data.trials import Trials
from fitting.storage.tables import MAX_QUOTED_LENGTH, Table
from fourinarow_env import InputError
from fourinarow_env.rules import BLACK, FULL_BOARD, SQUARE_COUNT, WHITE, get_colours_to_move
from fourinarow_env.rules.legality import find_illegal_rows, get_move_error
from fourinarow_env.rules.symmetry import rotate_180
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Squares

_BLANK_COLOUR = -1
_INVALID_COLOUR = 2
_COLOUR_CODES = {"black": BLACK, "white": WHITE, "0": BLACK, "1": WHITE, "0.0": BLACK, "1.0": WHITE, "": _BLANK_COLOUR}
_PRACTICE_LABELS = ("true", "1", "1.0", "yes")
_MIN_RATING = 1
_MAX_RATING = 7
_MIN_MISNUMBERED_COUNT = 10  # fewer illegal moves could all become legal by chance
_MAX_SHIFTED_ILLEGAL_FRACTION = 0.1  # some rows may have other errors


def validate_raw_table(raw_table: RawTable, options: DatasetReadOptions) -> Dataset:
    """Parse and validate every row of a file.

    Args:
        raw_table: The output of a parser.
        options: The user's options.

    Returns:
        The valid rows.

    Raises:
        InvalidRowsError: Some rows are invalid and `options.skip_invalid` is False.
        InputError: Every row is invalid.
    """
    table = raw_table.table
    notes = list(raw_table.notes)
    is_move = ~table.match_cells("kind", [TIMEOUT])  # the board and move of a timeout row are arbitrary
    trials, unscaled_times = _parse_trials(raw_table, is_move, options, notes)
    judgements = None if _get_task(table) == "move" else _parse_judgements(table, trials)

    is_valid, skipped = table.resolve_errors(skip_invalid=options.skip_invalid)
    is_computer_move = table.match_cells("kind", [COMPUTER])
    is_included = is_valid & is_move
    if options.columns.get(PRACTICE_COLUMN) != "":
        is_practice = is_included & table.match_cells(PRACTICE_COLUMN, _PRACTICE_LABELS)
        is_included &= ~is_practice
        if is_practice.any():
            move_count = np.sum(is_practice & ~is_computer_move)
            skipped.append(
                f"{table.get_location(int(is_practice.argmax()))} onwards: {move_count:,} moves of practice games. "
                f"To include them, pass --columns {PRACTICE_COLUMN}="
            )
    if judgements is not None:
        judgements = judgements[is_included].reset_index(drop=True)
    is_mid_game_timeout = ~is_move & trials.boards.any(axis=1)
    precedes_timeout = np.append(is_mid_game_timeout[1:], [False])
    return Dataset(
        moves=trials[is_included],
        is_computer_move=is_computer_move[is_included],
        precedes_timeout=precedes_timeout[is_included],
        unscaled_times=unscaled_times[is_included],
        timeout_count=int((~is_move).sum()),
        judgements=judgements,
        notes=[f"layout: {raw_table.layout}", *notes],
        skipped=skipped,
        has_assumptions=bool(notes) or not raw_table.is_native_layout,
    )


def _get_task(table: Table) -> str:
    """Return the name of the column that holds the responses."""
    return next(name for name in ("move", "choice", "rating") if name in table.columns)


def _parse_trials(
    raw_table: RawTable, is_move: Bools, options: DatasetReadOptions, notes: list[str]
) -> tuple[Trials, Floats]:
    """Return all rows, valid or not, and their times of unknown unit. Assumptions are appended to `notes`."""
    table = raw_table.table
    boards = read_boards(table, has_bitmasks=raw_table.has_bitmasks, is_selected=is_move)
    moves = _parse_responses(raw_table, boards, notes)
    if raw_table.move_encodings == (MoveEncoding.SQUARE,):
        _validate_square_numbering(table, boards, moves, is_move)
    is_unoriented = ~table.match_cells(ORIENTATION_COLUMN, [""]) | raw_table.has_bitmasks
    if options.bit_order == "high":
        is_within_board = ((boards & ~FULL_BOARD) == 0).all(axis=1)  # rotation would discard the invalid bits
        is_rotated = is_unoriented & is_within_board
        boards[is_rotated] = rotate_180(boards[is_rotated])
        moves[is_rotated] = SQUARE_COUNT - 1 - moves[is_rotated]
    is_oriented = bool(options.bit_order) or not is_unoriented.any()
    if not is_oriented:
        notes.append(
            "the bit order is unknown, so boards may be rotated by 180 degrees. Symmetric models are unaffected"
        )
    _reject_illegal_moves(table, boards, moves, is_move)
    _reject_incorrect_colours(table, boards, is_move)
    participants, conditions = _parse_units(table)
    folds = table.parse_integers("fold") if table.has_values("fold") else None
    seconds, unscaled_times = parse_response_times(raw_table, options.time_unit, notes)
    trials = Trials(participants, conditions, folds, boards, moves, seconds, table.lines, table.origin, is_oriented)
    return trials, unscaled_times


def _parse_responses(raw_table: RawTable, boards: Boards, notes: list[str]) -> Squares:
    """Return the chosen squares. An evaluation gets the first empty square, so that its board is validated too."""
    task = _get_task(raw_table.table)
    if task == "rating":
        occupied = boards[:, 0] | boards[:, 1]
        trailing_ones = occupied & ~(occupied + 1)
        return np.bitwise_count(trailing_ones).astype(np.int64)
    moves, encoding = read_moves(raw_table.table, boards, raw_table.move_encodings, task)
    if raw_table.move_encodings != (MoveEncoding.SQUARE,):
        notes.append(f"each move is read as {encoding.value}")
    return moves


def _validate_square_numbering(table: Table, boards: Boards, moves: Squares, is_move: Bools) -> None:
    """Raise `InputError` if `moves` count from 1. Skipping the illegal rows would leave the others silently wrong."""
    illegal_count = is_move[find_illegal_rows(boards, moves)].sum()
    if illegal_count < _MIN_MISNUMBERED_COUNT:
        return
    shifted_illegal_count = is_move[find_illegal_rows(boards, moves - 1)].sum()
    if shifted_illegal_count <= _MAX_SHIFTED_ILLEGAL_FRACTION * illegal_count:
        raise InputError(
            f"{table.get_location(0)} onwards: {illegal_count:,} moves are illegal, but {shifted_illegal_count:,} "
            f"would be if the squares were numbered from 1. They are numbered from 0 to {SQUARE_COUNT - 1}, "
            "so subtract 1 from every move"
        )


def _reject_illegal_moves(table: Table, boards: Boards, moves: Squares, is_move: Bools) -> None:
    def format_error(row: int) -> str | None:
        black, white = boards[row].tolist()
        return get_move_error(black, white, int(moves[row]))

    illegal_rows = find_illegal_rows(boards, moves)
    table.reject_rows(illegal_rows[is_move[illegal_rows]], format_error)


def _reject_incorrect_colours(table: Table, boards: Boards, is_move: Bools) -> None:
    if not table.has_values("colour"):
        return
    stated_colours = table.map_cells("colour", lambda cell: _COLOUR_CODES.get(cell.lower(), _INVALID_COLOUR), np.int8)
    expected_colours = get_colours_to_move(boards)
    table.reject_rows(
        is_move & (stated_colours != _BLANK_COLOUR) & (stated_colours != expected_colours),
        lambda row: (
            f"colour is {table.get_cell('colour', row)[:MAX_QUOTED_LENGTH]!r}, "
            f"but {COLOURS[expected_colours[row]]} is to move"
        ),
    )


def _parse_units(table: Table) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
    """Return the participants and the conditions."""
    participants = table.map_cells("participant", table.unescape_cell)
    conditions = table.map_cells("condition", table.unescape_cell)
    table.reject_rows(participants == "", lambda _: "participant is blank")
    if table.has_values("condition"):
        table.reject_rows(conditions == "", lambda _: "condition is blank, though other rows have one")
    return participants, conditions


def _parse_judgements(table: Table, trials: Trials) -> pd.DataFrame:
    """Return a row per two-alternative choice or evaluation."""
    if _get_task(table) == "choice":
        responses = {"choice": trials.moves, **_parse_options(table, trials)}
    else:
        ratings = table.parse_integers("rating")
        table.reject_rows(
            (ratings < _MIN_RATING) | (ratings > _MAX_RATING),
            lambda row: f"rating is {ratings[row]}, not from {_MIN_RATING} to {_MAX_RATING}",
        )
        responses = {"rating": ratings}
    values = {name: table.parse_numbers(name, optional=True) for name in table.columns if name.startswith("value")}
    return pd.DataFrame(
        {
            "participant": trials.participants,
            "black": format_bitboards(trials.boards[:, 0]),
            "white": format_bitboards(trials.boards[:, 1]),
            **responses,
            "response_time": trials.response_times,
            **values,
        }
    )


def _parse_options(table: Table, trials: Trials) -> dict[str, Squares]:
    """Return the two alternatives of each choice, by column name."""
    options = {name: table.parse_integers(name) for name in ("option_1", "option_2")}
    for squares in options.values():
        _reject_illegal_moves(table, trials.boards, squares, np.ones(len(trials), np.bool_))
    is_neither = (trials.moves != options["option_1"]) & (trials.moves != options["option_2"])
    table.reject_rows(is_neither, lambda _: "the choice is neither option")
    return options
