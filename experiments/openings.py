"""Random openings, which vary the games of agents that would otherwise repeat one."""

import numpy as np

from agents import Random
from fourinarow_env import Games, InputError, make_seeds, play_games
from fourinarow_env.policies.games import NO_MOVE, run_games
from fourinarow_env.policies.pool import Opponent
from fourinarow_env.rules.symmetry import canonicalise_boards
from fourinarow_env.runtime.array_types import Boards, Int8s, Ints, Seeds, Squares
from fourinarow_env.runtime.rng import derive_seed

MAX_OPENING_LENGTH = 6  # plies; one more could end the game

_SELF_PLAY_GAME_COUNT = 16
_MIN_DISTINCT_GAME_COUNT = 13


def is_deterministic(agent: Opponent) -> bool:
    """Return whether the self-play games of `agent` often repeat, counting symmetric games as equal."""
    games = play_games(agent, agent, _SELF_PLAY_GAME_COUNT)
    last_plies = (games.moves >= 0).sum(axis=1) - 1
    return len(_find_distinct_games(games, last_plies)) < _MIN_DISTINCT_GAME_COUNT


def play_random_openings(count: int, length: int, seed: int) -> Games:
    """Return `count` unfinished games of `length` random moves, which may repeat. They depend on `seed`."""
    policy = Random()

    def select_moves(_game_indices: Ints, ply: int, boards: Boards, seeds: Seeds) -> Squares:
        return policy.sample(boards, seeds) if ply < length else np.full(len(boards), NO_MOVE)

    return run_games(select_moves, make_seeds(seed, count))


def sample_distinct_openings(count: int, length: int | None, seed: int) -> Int8s:
    """Sample random openings, no two of which reach the same position up to symmetry.

    Args:
        count: The number of openings.
        length: Their number of plies. None selects a short length that offers enough distinct openings, because
            each random move may decide the game.
        seed: Seed of the tournament.

    Returns:
        `[count, length]` squares.

    Raises:
        InputError: Too few distinct openings have that length.
    """
    if length is None:
        length = _choose_opening_length(count)
    if length == 0:
        return np.empty((count, 0), np.int8)
    candidates = play_random_openings(2 * count + 5000, length, derive_seed(seed, "openings"))
    distinct_rows = _find_distinct_games(candidates, np.full(len(candidates.moves), length))
    if len(distinct_rows) < count:
        raise InputError(
            f"these games need {count} different openings, but openings={length} gave only {len(distinct_rows)}"
        )
    return candidates.moves[distinct_rows[:count], :length]


def _choose_opening_length(opening_count: int) -> int:
    if opening_count <= 250:
        return 2
    if opening_count <= 50_000:
        return 4
    return MAX_OPENING_LENGTH


def _find_distinct_games(games: Games, plies: Ints) -> Ints:
    """Return the index of the first game that reaches each distinct position after its entry of `plies`."""
    boards = games.positions()[np.arange(len(plies)), plies]
    _, first_indices = np.unique(canonicalise_boards(boards), axis=0, return_index=True)
    return np.sort(first_indices)
