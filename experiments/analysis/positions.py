"""The positions on which players' metrics are measured."""

import functools
import os
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

import agents
import fitting
from agents.pretrained.package_data import DATA_DIRECTORY
from fitting.data import Sources
from fourinarow_env import play_games
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules import count_stones
from fourinarow_env.rules.legality import validate_boards
from fourinarow_env.runtime.array_types import Boards, BoardsLike, Bools, Floats
from fourinarow_env.runtime.rng import make_seeds

MAX_NODES = 1_000_000  # the solver's budget for each position; about half a second
MIN_MIDDLE_GAME_STONES = 5
MAX_MIDDLE_GAME_STONES = 30
_STANDARD_POSITION_COUNT = 2000


class Positions(NamedTuple):
    """Boards with their game-theoretic values.

    Attributes:
        boards: `[N, 2]` bitboards.
        values: `[N]` values for the player to move, or NaN where the value is unknown.
    """

    boards: Boards
    values: Floats


type BoardSource = BoardsLike | Sources | fitting.Trials
type PositionSource = Positions | BoardSource


def is_middle_game(boards: Boards) -> Bools:
    """Return `[N]` whether each of the `[N, 2]` `boards` has 5 to 30 stones."""
    stone_counts = count_stones(boards)
    return (stone_counts >= MIN_MIDDLE_GAME_STONES) & (stone_counts <= MAX_MIDDLE_GAME_STONES)


def read_boards(source: BoardSource) -> Boards:
    """Return the boards of `source`, which is either boards or anything that `read_trials` accepts."""
    if isinstance(source, str | os.PathLike | pd.DataFrame | fitting.Trials):
        return fitting.read_trials(source).boards
    if _is_path_list(source):
        return fitting.read_trials(cast("Sources", source)).boards
    return validate_boards(cast("BoardsLike", source))


def find_positions(source: PositionSource | None, *, progress: bool = True) -> Positions:
    """Return the standard positions if `source` is None, and otherwise the boards of `source` with their values.

    Boards without values are solved, with a progress bar if `progress` is set.
    """
    if source is None:
        return _load_standard_positions()
    if isinstance(source, Positions):
        return source
    boards = read_boards(source)
    return Positions(boards, agents.solve(boards, MAX_NODES, progress=progress))


def simulate_positions(
    game_count: int = _STANDARD_POSITION_COUNT, seed: int = 0, *, progress: bool = True
) -> pd.DataFrame:
    """Generate a table of standard positions, from games between the packaged fitted players.

    Args:
        game_count: The number of games to simulate, and of distinct middle-game boards to select from them.
        seed: Seed of the games and of the selection.
        progress: Whether to show the solver's progress bar.

    Returns:
        The bitboards `black` and `white`, and the exact `value` for the player to move.
    """
    games = play_games(agents.humans(), agents.humans(), game_count, seed)
    played_boards = games.positions()[games.moves != NO_MOVE]
    distinct_boards = np.unique(played_boards[is_middle_game(played_boards)], axis=0)
    random_order = np.argsort(make_seeds(seed, len(distinct_boards)))
    boards = distinct_boards[random_order[:game_count]]
    values = agents.solve(boards, progress=progress).astype(int)
    return pd.DataFrame({"black": boards[:, 0], "white": boards[:, 1], "value": values})


def _is_path_list(source: object) -> bool:
    return isinstance(source, list | tuple) and len(source) > 0 and isinstance(source[0], str | os.PathLike)


@functools.cache
def _load_standard_positions() -> Positions:
    table = pd.read_csv(DATA_DIRECTORY / "positions.csv")
    return Positions(validate_boards(table[["black", "white"]].to_numpy()), table.value.to_numpy(float))
