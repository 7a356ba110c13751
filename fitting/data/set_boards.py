"""Set boards: positions outside any game, on each of which every participant makes one move."""

import numpy as np
import pandas as pd

from agents.pretrained.package_data import DATA_DIRECTORY
from fitting.data.formats.board_encoding import COLOURS, read_boards
from fitting.data.trials import DEFAULT_FOLD_COUNT, Trials
from fitting.storage.table_reader import read_table
from fitting.storage.tables import Source
from fourinarow_env.rules.legality import get_board_error
from fourinarow_env.runtime.array_types import Boards, Bools

# Fewer participants share a board by coincidence, or because one person's moves are there under two ids.
_MIN_SHARING_PARTICIPANT_COUNT = 3


def read_set_boards(source: Source | None = None) -> Boards:
    """Read a table of boards.

    Args:
        source: A file or a DataFrame with the columns `black` and `white`. By default, the packaged short test.

    Returns:
        `[N, 2]` bitboards, in the order of the rows.

    Raises:
        InputError: A column is missing, or a board is invalid or has no legal move.
    """
    table = read_table(DATA_DIRECTORY / "short_test.csv" if source is None else source, COLOURS)
    boards = read_boards(table, has_bitmasks=False, is_selected=np.ones(len(table.lines), np.bool_))
    errors = [get_board_error(black, white) for black, white in boards.tolist()]
    table.reject_rows_with_errors(errors)
    return boards


def get_set_board_fold(board_index: int) -> int:
    """Return the fold of the board at `board_index` in its file, so that a test fold's boards are new to every fit."""
    return 1 + board_index % DEFAULT_FOLD_COUNT


def is_on_shared_board(trials: Trials) -> Bools:
    """Return the `[N]` mask of the `trials` on boards that several participants saw: set boards and common openings."""
    participant_counts = pd.Series(trials.participants).groupby(list(trials.boards.T)).transform("nunique")
    return participant_counts.to_numpy() >= _MIN_SHARING_PARTICIPANT_COUNT
