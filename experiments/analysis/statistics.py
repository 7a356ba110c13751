"""The ten summary statistics that compare the model's moves with participants' moves (thesis, section 2.15)."""

import numpy as np
import pandas as pd

from experiments.analysis.fitted_study import Study, make_move_table
from fourinarow_env import legal_mask, rules
from fourinarow_env.runtime.array_types import Boards, Floats, Ints
from fourinarow_env.runtime.jit import kernel

STATISTICS = {
    "distance_to_centre": "Distance to the centre",
    "distance_to_own": "To nearest own stone",
    "distance_to_opponent": "To nearest opposing stone",
    "distance_to_own_mass": "To own centre of mass",
    "distance_to_opponent_mass": "To opposing centre of mass",
    "own_neighbours": "Own neighbours",
    "opponent_neighbours": "Opposing neighbours",
    "threat_made": "Makes a threat",
    "threat_parried": "Parries a threat",
    "threat_executed": "Completes four",
}
MOVERS = ("people", "model", "chance")

_SQUARES = np.arange(rules.SQUARE_COUNT)
_COORDINATES = _SQUARES % rules.COLUMN_COUNT + 1j * (_SQUARES // rules.COLUMN_COUNT)  # column + i * row
_DISTANCES = abs(_COORDINATES[:, None] - _COORDINATES)  # [36, 36], Euclidean
_IS_ADJACENT = (_DISTANCES > 0) & (_DISTANCES < 2)  # [36, 36], including diagonal neighbours
_BATCH_SIZE = 1024


def summary_statistics(study: Study) -> pd.DataFrame:
    """Compute the ten summary statistics of each move.

    Args:
        study: The moves and their fits.

    Returns:
        Three rows per move, and one column per statistic. For the `mover` "people", the values are those of the
        square played. For "model" and "chance", they are expectations over the move distribution.
    """
    boards = study.trials.boards
    batch_means = []
    for start in range(0, len(boards), _BATCH_SIZE):
        rows = slice(start, start + _BATCH_SIZE)
        distributions = _get_move_distributions(study, rows)
        square_statistics = compute_square_statistics(boards[rows])
        # Axes: m is the mover, n the move, t the square and s the statistic.
        batch_means.append(np.einsum("mnt,snt->mns", distributions, square_statistics))
    tables = []
    for mover, means in zip(MOVERS, np.concatenate(batch_means, axis=1), strict=True):
        columns = dict(zip(STATISTICS, means.T, strict=True))
        tables.append(make_move_table(study.trials, mover=mover, **columns))
    return pd.concat(tables, ignore_index=True)


def compute_individual_differences(statistics: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each participant's mean `statistics` and their model's, both as differences from chance.

    Chance is subtracted because participants encounter different boards.
    """
    means = {
        mover: statistics[statistics.mover == mover].groupby("participant")[list(STATISTICS)].mean() for mover in MOVERS
    }
    return means["people"] - means["chance"], means["model"] - means["chance"]


def double_threats(study: Study) -> pd.DataFrame:
    """Compute the probability of blocking when the opponent has two or more threats and the mover cannot win at once.

    Args:
        study: The moves and their fits.

    Returns:
        One row per such move, with the probability for each of `people`, `model` and `chance`.
    """
    _, blocking_squares, winning_squares = _find_tactical_squares(study.trials.boards)
    rows = np.flatnonzero((np.bitwise_count(blocking_squares) > 1) & (winning_squares == 0))
    block_probabilities = (_get_move_distributions(study, rows) * _unpack_bitboards(blocking_squares[rows])).sum(axis=2)
    return make_move_table(study.trials).iloc[rows].assign(**dict(zip(MOVERS, block_probabilities, strict=True)))


def compute_square_statistics(boards: Boards) -> Floats:
    """Return the `[10, N, 36]` values of `STATISTICS` for a move on each square of `[N, 2]` `boards`.

    A distance to a player's stones is NaN if that player has none.
    """
    colours = rules.get_colours_to_move(boards)
    rows = np.arange(len(boards))
    # The first axis of these arrays is the mover and then the opponent.
    stones = _unpack_bitboards(np.array([boards[rows, colours], boards[rows, 1 - colours]]))
    has_stones = stones.any(axis=2, keepdims=True)
    stone_counts = np.where(has_stones, stones.sum(axis=2, keepdims=True), np.nan)
    nearest_distances = np.where(stones[:, :, None], _DISTANCES, np.inf).min(axis=3)
    centres_of_mass = (stones @ _COORDINATES)[..., None] * (1 / stone_counts)
    centre_distances = abs(_COORDINATES - _COORDINATES.mean())
    return np.concatenate(
        [
            np.broadcast_to(centre_distances, (1, len(boards), rules.SQUARE_COUNT)),
            np.where(has_stones, nearest_distances, np.nan),
            abs(_COORDINATES - centres_of_mass),
            stones @ _IS_ADJACENT,
            _unpack_bitboards(_find_tactical_squares(boards)),
        ]
    )


def _get_move_distributions(study: Study, rows: slice | Ints) -> Floats:
    """Return the `[3, N, 36]` move distributions of `MOVERS` for the selected `rows`."""
    is_played = study.trials.moves[rows, None] == _SQUARES
    is_legal = legal_mask(study.trials.boards[rows])
    return np.array([is_played, study.probabilities[rows], is_legal / is_legal.sum(axis=1, keepdims=True)])


def _unpack_bitboards(bitboards: Ints) -> Ints:
    """Expand `bitboards` along a new last axis of 36 zeros and ones."""
    return (bitboards[..., None] >> _SQUARES) & 1


def _find_tactical_squares(boards: Boards) -> Ints:
    """Return `[3, N]` bitboards of the squares that make a new threat, that block a threat, and that win."""
    tactical_squares = np.zeros((3, len(boards)), np.int64)
    _write_tactical_squares(np.ascontiguousarray(boards), tactical_squares)
    return tactical_squares


@kernel
def _write_tactical_squares(boards: Boards, tactical_squares: Ints) -> None:
    """Find the mover's squares that make a new threat, that block a threat, and that win.

    Args:
        boards: `[N, 2]` bitboards.
        tactical_squares: `[3, N]` output buffer for the three bitboards of each board, in that order.
    """
    for row in range(len(boards)):
        colour = rules.get_colour_to_move(boards[row, 0], boards[row, 1])
        mover_stones = boards[row, colour]
        opponent_stones = boards[row, colour ^ 1]
        winning_squares = rules.find_winning_squares(mover_stones, opponent_stones)
        non_winning_squares = rules.get_empty_squares(mover_stones, opponent_stones) & ~winning_squares
        threatening_squares = 0
        for square in range(rules.SQUARE_COUNT):
            square_bit = 1 << square
            if not non_winning_squares & square_bit:
                continue
            new_threats = rules.find_winning_squares(mover_stones | square_bit, opponent_stones) & ~winning_squares
            if new_threats:
                threatening_squares |= square_bit
        tactical_squares[0, row] = threatening_squares
        tactical_squares[1, row] = rules.find_winning_squares(opponent_stones, mover_stones)
        tactical_squares[2, row] = winning_squares
