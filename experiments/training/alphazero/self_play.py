"""Self-play, which yields a policy target and a value target for every move. It uses no solver and no torch."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from agents import GuidedMcts, Network
from agents.mcts import SearchResult
from experiments.openings import MAX_OPENING_LENGTH, play_random_openings
from experiments.training.alphazero.settings import AlphaZeroSettings
from fourinarow_env.rules import DRAWN, IN_PLAY, apply_moves
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Ints, Seeds
from fourinarow_env.runtime.threads import map_in_threads

_BOARDS_PER_GROUP = 128  # a group has its own thread and seed, so the result does not depend on the number of threads
_EXPLORATION_TEMPERATURE = 2


class Searcher(Protocol):
    """`GuidedMcts`, or another search to compare with it."""

    def search(self, boards: Boards, seeds: Seeds) -> SearchResult:
        """Search each of `[N, 2]` `boards` with its entry in `[N]` `seeds`."""


type SearcherFactory = Callable[[Network, int], Searcher]  # from a network and the number of simulations


def make_noisy_searcher(network: Network, simulation_count: int) -> GuidedMcts:
    """Return the search of self-play, whose Gumbel noise has the scale at which it samples from the prior."""
    return GuidedMcts(network, simulation_count, noise=1)


class Examples(NamedTuple):
    """N training examples.

    Attributes:
        boards: `[N, 2]` bitboards.
        probabilities: `[N, 36]` policy targets.
        values: `[N]` value targets, for the player to move.
    """

    boards: Boards
    probabilities: Floats
    values: Floats


def play_rollout(
    network: Network, searcher: Searcher, settings: AlphaZeroSettings, rng: np.random.Generator
) -> Examples:
    """Play `settings.rollout_steps` moves on each board. A finished game is replaced by a new one."""
    board_counts = np.diff([*range(0, settings.boards, _BOARDS_PER_GROUP), settings.boards]).tolist()
    groups = list(zip(board_counts, rng.spawn(len(board_counts)), strict=True))
    examples = map_in_threads(lambda group: _play_group(network, searcher, settings, *group), groups)
    return Examples(*map(np.concatenate, zip(*examples, strict=True)))


def compute_value_targets(search_values: Floats, statuses: Ints, is_exploratory: Bools, value_lambda: float) -> Floats:
    """Compute lambda-returns. They do not extend past an exploratory move, whose result says little about the position.

    Args:
        search_values: `[T, B]` value of each search, for the player to move.
        statuses: `[T, B]` status of the game after each move.
        is_exploratory: `[T, B]` whether each move differed from that of the search.
        value_lambda: The weight of the next return. The search's value has the remainder.

    Returns:
        `[T, B]` targets.
    """
    targets = np.empty_like(search_values)
    next_returns = search_values[-1]  # for the games that are unfinished
    for step in reversed(range(len(targets))):
        outcomes = np.select([statuses[step] == IN_PLAY, statuses[step] == DRAWN], [next_returns, 0], default=1)
        weights = np.where(is_exploratory[step], 0, value_lambda)
        targets[step] = weights * outcomes + (1 - weights) * search_values[step]
        next_returns = -targets[step]
    return targets


def _play_group(
    network: Network, searcher: Searcher, settings: AlphaZeroSettings, board_count: int, rng: np.random.Generator
) -> Examples:
    explorer = network.with_parameters(_EXPLORATION_TEMPERATURE)
    # Few of these are used, but one call for all steps is cheaper than a call for each.
    start_boards = _sample_start_boards(board_count * (settings.rollout_steps + 1), settings.random_opening_rate, rng)
    boards, *restart_boards_by_step = start_boards.reshape(-1, board_count, 2)
    steps = []
    for restart_boards in restart_boards_by_step:
        search_seeds, exploration_seeds = rng.bit_generator.random_raw((2, board_count))
        result = searcher.search(boards, search_seeds)
        moves = result.moves.copy()
        rows = np.flatnonzero(rng.random(board_count) < settings.exploration_rate)
        moves[rows] = explorer.sample(boards[rows], exploration_seeds[rows])
        next_boards = boards.copy()
        statuses = apply_moves(next_boards, moves)
        steps.append((boards, result.probabilities, result.values, statuses, moves != result.moves))
        boards = np.where(statuses[:, None] == IN_PLAY, next_boards, restart_boards)

    boards, probabilities, search_values, statuses, is_exploratory = map(np.stack, zip(*steps, strict=True))
    values = compute_value_targets(search_values, statuses, is_exploratory, settings.value_lambda)
    return Examples(np.concatenate(boards), np.concatenate(probabilities), np.concatenate(values))


def _sample_start_boards(count: int, random_opening_rate: float, rng: np.random.Generator) -> Boards:
    lengths = rng.integers(1, MAX_OPENING_LENGTH, count, endpoint=True) * (rng.random(count) < random_opening_rate)
    games = play_random_openings(count, MAX_OPENING_LENGTH, int(rng.bit_generator.random_raw()))
    return games.positions()[np.arange(count), lengths]
