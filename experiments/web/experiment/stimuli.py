"""The positions of the tasks that present set boards."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import agents
from experiments.analysis.positions import find_positions
from experiments.web.common.board_view import serialize_board
from experiments.web.experiment.task import JsonObject
from experiments.web.experiment.trial_task import PositionsBlockConfig
from fitting.data import COLOURS, read_boards
from fitting.storage import read_table
from fourinarow_env import Board, move_probabilities
from fourinarow_env.rules.legality import get_board_error, get_move_error

_DEFAULT_TRIAL_COUNT = 30
_OPTION_COLUMNS = ("option_1", "option_2")
_MAX_TOP_MOVE_PROBABILITY = 0.6  # a position with a more probable move is too easy to be a standard stimulus


class Stimulus(NamedTuple):
    """The position of one trial.

    Attributes:
        black: Bitboard of the black stones.
        white: Bitboard of the white stones.
        options: The two squares of a choice. Empty for the other tasks.
    """

    black: int
    white: int
    options: list[int]

    @property
    def board(self) -> Board:
        """The position."""
        return Board(self.black, self.white)

    def build_view(self) -> JsonObject:
        """Return the board, the colour to move and the options, for the page."""
        return {"board": serialize_board(self.board), "colour": self.board.to_move, "options": self.options}


def load_stimuli(config: PositionsBlockConfig, directory: Path, *, has_options: bool = False) -> list[Stimulus]:
    """Read the positions that `config` names, relative to `directory`, or else select the standard ones."""
    if path := config.get_positions_path(directory):
        return _read_stimuli(path, has_options=has_options)
    return _select_standard_stimuli(config.trial_count or _DEFAULT_TRIAL_COUNT, has_options=has_options)


def _read_stimuli(path: Path, *, has_options: bool) -> list[Stimulus]:
    """Read a CSV file of positions.

    Args:
        path: A file with the columns `black` and `white`.
        has_options: Whether to read the columns `option_1` and `option_2` too.

    Returns:
        One stimulus per row.

    Raises:
        InputError: A column is missing, or a board or an option is invalid.
    """
    option_columns = _OPTION_COLUMNS if has_options else ()
    table = read_table(path, (*COLOURS, *option_columns))
    all_rows_mask = np.ones(len(table.lines), np.bool_)
    boards = read_boards(table, has_bitmasks=False, is_selected=all_rows_mask).tolist()
    squares_by_column = [table.parse_integers(name).tolist() for name in option_columns]
    stimuli = []
    for row_index, (black, white) in enumerate(boards):
        options = [squares[row_index] for squares in squares_by_column]
        stimuli.append(Stimulus(black, white, options))
    table.reject_rows_with_errors([_get_stimulus_error(stimulus) for stimulus in stimuli])
    return stimuli


def _get_stimulus_error(stimulus: Stimulus) -> str | None:
    black, white, options = stimulus
    if len(set(options)) < len(options):
        return f"both options are square {options[0]}"
    if board_error := get_board_error(black, white):
        return board_error
    for square in options:
        if move_error := get_move_error(black, white, square):
            return move_error
    return None


def _select_standard_stimuli(count: int, *, has_options: bool) -> list[Stimulus]:
    """Select packaged positions that have no obvious move, cycling through won, drawn and lost ones.

    Args:
        count: Maximum number of stimuli.
        has_options: Whether to add the two most probable moves of `human_net` as options.

    Returns:
        The stimuli, which are the same on every call.
    """
    boards, values = find_positions(None)
    probabilities = move_probabilities(agents.make("human_net"), boards)
    candidate_indices = np.flatnonzero(probabilities.max(axis=1) < _MAX_TOP_MOVE_PROBABILITY)
    ranks_within_value = pd.Series(candidate_indices).groupby(values[candidate_indices]).cumcount()
    interleaved_order = np.argsort(ranks_within_value, kind="stable")
    selected_indices = candidate_indices[interleaved_order[:count]]

    option_count = len(_OPTION_COLUMNS) if has_options else 0
    top_squares = np.argsort(-probabilities[selected_indices])[:, :option_count].tolist()
    selected_boards = boards[selected_indices].tolist()
    return [
        Stimulus(black, white, options) for (black, white), options in zip(selected_boards, top_squares, strict=True)
    ]
