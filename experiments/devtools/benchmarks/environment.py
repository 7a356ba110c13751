"""Steps per second of the AEC loop, compared with OpenSpiel's `mnk` game.

Both replay the same random games, and return an observation and an action mask to Python at each step.
"""

import functools
import time
from typing import TYPE_CHECKING

import pandas as pd

import fourinarow_env
from agents import Random
from experiments.devtools.benchmarks.timing import compare_rates
from fourinarow_env import play_games
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules import COLUMN_COUNT, ROW_COUNT
from fourinarow_env.runtime.installation import is_installed, require_extra

if TYPE_CHECKING:
    import pyspiel

_GAMES_PER_ROUND = 3000


@functools.cache
def load_open_spiel_game() -> pyspiel.Game:
    """Return OpenSpiel's implementation of 4-in-a-row, or raise `InputError` if OpenSpiel is not installed."""
    if not is_installed("pyspiel"):  # the extra's other modules are not needed
        require_extra("bench", "the comparison with OpenSpiel")
    import pyspiel

    return pyspiel.load_game("mnk", {"m": COLUMN_COUNT, "n": ROW_COUNT, "k": 4})


def time_environment(round_count: int = 9) -> pd.DataFrame:
    """Measure the steps per second of OpenSpiel and of the AEC environment in `round_count` rounds."""
    open_spiel_game = load_open_spiel_game()
    env = fourinarow_env.env()

    def measure_open_spiel_rate(round_index: int) -> float:
        games = _generate_games(round_index)
        start_time = time.perf_counter()
        for moves in games:
            state = open_spiel_game.new_initial_state()
            for square in moves:
                state.observation_tensor()
                state.legal_actions_mask()
                state.apply_action(square)
                state.is_terminal()
            state.returns()
        return sum(map(len, games)) / (time.perf_counter() - start_time)

    def measure_aec_rate(round_index: int) -> float:
        games = _generate_games(round_index)
        start_time = time.perf_counter()
        for moves in games:
            env.reset()
            squares = iter(moves)
            for _ in env.agent_iter():
                _, _, is_terminated, _, _ = env.last()
                env.step(None if is_terminated else next(squares))
        # The two steps after each game's termination are timed, but not counted.
        return sum(map(len, games)) / (time.perf_counter() - start_time)

    return compare_rates(
        {"OpenSpiel mnk": measure_open_spiel_rate, "fourinarow AEC": measure_aec_rate}, round_count, "steps"
    )


def _generate_games(seed: int) -> list[list[int]]:
    """Return the moves of each of a round's random games."""
    games = play_games(Random(), Random(), _GAMES_PER_ROUND, seed)
    return [moves[moves != NO_MOVE].tolist() for moves in games.moves]
