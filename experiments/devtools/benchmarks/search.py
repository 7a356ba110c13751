"""The speed and strength of MCTS compared with OpenSpiel's C++ `MCTSBot`, and the speed of the solver."""

import dataclasses
import functools
import time
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import agents
from experiments.devtools.benchmarks.environment import load_open_spiel_game
from experiments.devtools.benchmarks.timing import compare_rates
from fourinarow_env import Board, Policy, make_seeds, use_threads
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Boards, Seeds, Squares

if TYPE_CHECKING:
    import pyspiel

_OPENING_BOARD = Board.from_moves([13, 22])  # early enough that neither search proves the root and stops early
_OPEN_SPIEL_SIMULATIONS_PER_ROUND = 5000
_MOVE_COUNT_FACTOR = 100  # `Mcts` is faster, so it makes this many times as many moves per round
_OPEN_SPIEL_MAX_MEMORY_MB = 1000
_OPEN_SPIEL_SEED_BITS = 31  # its seeds are signed 32-bit integers


@dataclasses.dataclass(frozen=True)
class OpenSpielMcts:
    """OpenSpiel's `MCTSBot` as a policy, with its solver enabled.

    Attributes:
        simulations: Simulations per move.
        uct_c: The exploration constant. The bot's returns span -1 to 1, so this is twice `Mcts.exploration`.
    """

    simulations: int = 1000
    uct_c: float = 2 * agents.Mcts.exploration

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Return the bot's move on each of `boards`, with the corresponding entry of `seeds`."""
        moves = [
            self._create_bot(seed).step(make_open_spiel_state(black, white))
            for (black, white), seed in zip(boards.tolist(), seeds.tolist(), strict=True)
        ]
        return np.array(moves, np.int64)

    def _create_bot(self, seed: int) -> pyspiel.MCTSBot:
        game = load_open_spiel_game()  # validates that OpenSpiel is installed
        import pyspiel

        high_seed_bits = seed >> (64 - _OPEN_SPIEL_SEED_BITS)
        low_seed_bits = seed % 2**_OPEN_SPIEL_SEED_BITS
        return pyspiel.MCTSBot(
            game,
            pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=high_seed_bits),
            uct_c=self.uct_c,
            max_simulations=self.simulations,
            max_memory_mb=_OPEN_SPIEL_MAX_MEMORY_MB,
            solve=True,
            seed=low_seed_bits,
            verbose=False,
        )


def make_open_spiel_state(black: int, white: int) -> pyspiel.State:
    """Return OpenSpiel's state with the stones of the bitboards `black` and `white`."""
    state = load_open_spiel_game().new_initial_state()
    squares_by_colour = [
        [square for square in range(SQUARE_COUNT) if bitboard >> square & 1] for bitboard in (black, white)
    ]
    for ply in range(black.bit_count() + white.bit_count()):
        stone_index, colour = divmod(ply, 2)
        state.apply_action(squares_by_colour[colour][stone_index])
    return state


def time_mcts(simulation_count: int = 1000, round_count: int = 9) -> pd.DataFrame:
    """Measure simulations per second on one core, with random playouts and one Python call per move.

    Args:
        simulation_count: Simulations per move.
        round_count: Number of timing rounds.

    Returns:
        The rates of OpenSpiel's bot and of `Mcts`.

    Raises:
        InputError: OpenSpiel is not installed.
    """

    def measure_rate(policy: Policy, move_count: int, round_index: int) -> float:
        boards = np.array([_OPENING_BOARD])
        seeds = make_seeds(round_index, move_count)
        start_time = time.perf_counter()
        for move_index in range(move_count):
            policy.sample(boards, seeds[move_index : move_index + 1])
        return move_count * simulation_count / (time.perf_counter() - start_time)

    mcts = agents.Mcts(simulation_count)
    bot_move_count = max(1, _OPEN_SPIEL_SIMULATIONS_PER_ROUND // simulation_count)
    cases = {
        "OpenSpiel MCTSBot": functools.partial(measure_rate, OpenSpielMcts(simulation_count), bot_move_count),
        "mcts": functools.partial(measure_rate, mcts, _MOVE_COUNT_FACTOR * bot_move_count),
    }
    with use_threads(1):
        return compare_rates(cases, round_count, "simulations")


def time_solver(boards: Boards, round_count: int = 3) -> pd.DataFrame:
    """Measure how many of `boards` are solved per second, on one core and on all cores, in `round_count` rounds."""

    def measure_rate(_round_index: int, thread_count: int | None) -> float:
        start_time = time.perf_counter()
        with use_threads(thread_count):
            agents.solve(boards, progress=False)
        return len(boards) / (time.perf_counter() - start_time)

    cases = {
        "one core": functools.partial(measure_rate, thread_count=1),
        "all cores": functools.partial(measure_rate, thread_count=None),
    }
    return compare_rates(cases, round_count, "boards")
