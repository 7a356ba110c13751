"""Splitting a participant's moves into two halves that share no game."""

import numpy as np

from fitting import Trials
from fourinarow_env.runtime.array_types import Boards, Ints
from fourinarow_env.runtime.rng import derive_seed

_HALVES_SEED_LABEL = "halves"


def assign_halves(trials: Trials, seed: int) -> Ints:
    """Assign each unit's games at random to two halves with similar numbers of moves.

    Moves of one game are dependent: a threat that is overlooked once tends to be overlooked again. A split that
    separated them would count that as reliability.

    Args:
        trials: `N` moves, in playing order within each unit. A move that does not continue the previous board is a
            separate game.
        seed: Seed of the assignment.

    Returns:
        `[N]` halves, 0 or 1. A unit with a single game has only half 0.
    """
    halves = np.zeros(len(trials), np.int64)
    for unit, rows in trials.get_rows_by_unit().items():
        games = np.split(rows, _find_game_starts(trials.boards[rows]))
        rng = np.random.default_rng(derive_seed(seed, _HALVES_SEED_LABEL, *unit))
        move_counts = np.zeros(2, np.int64)
        for game_index in rng.permutation(len(games)):
            half = move_counts.argmin()
            halves[games[game_index]] = half
            move_counts[half] += len(games[game_index])
    return halves


def _find_game_starts(boards: Boards) -> Ints:
    """Return the indices, except 0, of the `[N, 2]` `boards` that do not add stones to their predecessor."""
    keeps_stones = (boards[1:] & boards[:-1] == boards[:-1]).all(axis=1)
    adds_stones = (boards[1:] != boards[:-1]).any(axis=1)
    return 1 + np.flatnonzero(~(keeps_stones & adds_stones))
