"""Positions, policies and statistics that several test modules use."""

import dataclasses

import numba
import numpy as np

from agents import Random
from experiments.simulation import simulate
from fitting import Model, Parameter
from fourinarow_env import as_policy, legal_mask, play_games
from fourinarow_env.runtime.rng import generate_bits_batch

CENTRE_DISTANCES = np.hypot(np.arange(36) // 9 - 1.5, np.arange(36) % 9 - 4)
DRAWN_GAME = "XXOOXXOOX OOXXOOXXO XXOOXXOOX OOXXOOXXO"


def choose_first_square(board, rng):
    return board.legal_moves[0]


def choose_last_square(board, rng):
    return board.legal_moves[-1]


FIRST_SQUARE_POLICY = as_policy(choose_first_square)
LAST_SQUARE_POLICY = as_policy(choose_last_square)


def generate_random_positions(games, seed=0):
    """Return the board before every move of `games` random games."""
    random_games = play_games(Random(), Random(), games, seed)
    return random_games.positions()[random_games.moves >= 0]


def get_drawn_game_moves():
    """Return a move sequence that ends in the position `DRAWN_GAME`."""
    symbols = DRAWN_GAME.replace(" ", "")
    black_squares = [square for square in range(36) if symbols[square] == "X"]
    white_squares = [square for square in range(36) if symbols[square] == "O"]
    return [square for pair in zip(black_squares, white_squares, strict=True) for square in pair]


def compute_homogeneity_p_value(counts, other_counts):
    """Run a two-sample chi-square test summed over rows, pooling the squares whose expected count is below 5."""
    from scipy import stats  # slow to import, and every worker process imports this module

    statistic = 0
    degrees_of_freedom = 0
    for table in np.stack([counts, other_counts], axis=1):
        is_rare = table.sum(axis=0) * table.sum(axis=1).min() / table.sum() < 5
        pooled_table = np.column_stack([table[:, ~is_rare], table[:, is_rare].sum(axis=1)])
        result = stats.chi2_contingency(pooled_table[:, pooled_table.any(axis=0)], correction=False)
        statistic += result.statistic
        degrees_of_freedom += result.dof
    return stats.chi2.sf(statistic, degrees_of_freedom)


@dataclasses.dataclass(frozen=True)
class CentralPolicy:
    """A softmax over squares that prefers the centre and the right side, and has an exact likelihood."""

    centre_weight: float = 1.0
    right_weight: float = 0.0

    def compute_utilities(self):
        return self.right_weight * (np.arange(36) % 9) - self.centre_weight * CENTRE_DISTANCES

    def log_probs(self, boards):
        utilities = np.where(legal_mask(boards), self.compute_utilities(), -np.inf)
        return utilities - np.log(np.exp(utilities).sum(axis=1, keepdims=True))

    def sample(self, boards, seeds):
        quantiles = generate_bits_batch(seeds, np.zeros(len(seeds), np.int64)) / 2.0**64
        return _sample_by_inverse_cdf(np.exp(self.compute_utilities()), legal_mask(boards), quantiles)


@numba.njit  # the fitting tests spend most of their time here
def _sample_by_inverse_cdf(weights, is_legal, quantiles):
    squares = np.zeros(len(quantiles), np.int64)
    cumulative_weights = np.empty(36)
    for row in range(len(quantiles)):
        total_weight = 0.0
        for square in range(36):
            total_weight += weights[square] * is_legal[row, square]
            cumulative_weights[square] = total_weight
        for square in range(36):
            squares[row] += cumulative_weights[square] <= quantiles[row] * total_weight
    return squares


class NeverCentrePolicy(CentralPolicy):
    """Gives square 13 probability 0."""

    def compute_utilities(self):
        return np.where(np.arange(36) == 13, -np.inf, super().compute_utilities())


@dataclasses.dataclass(frozen=True)
class SampleOnlyPolicy:
    """Hides the `log_probs` and `matches` methods of `policy`."""

    policy: object

    def sample(self, boards, seeds):
        return self.policy.sample(boards, seeds)


CENTRAL_MODEL = Model("central", CentralPolicy, [Parameter("centre_weight", -1, 3), Parameter("right_weight", -1, 1)])


def simulate_trials(policy, games, seed=0, names=("a", "b")):
    """Return the moves of `games` games in which `policy` plays both participants."""
    return simulate(policy, policy, games, names=names, seed=seed, progress=False).trials
