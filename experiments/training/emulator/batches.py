"""Simulating training data: human-like boards, parameter sets from the whole range, and the model's move for each."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

import agents
from agents.network.encoders import get_square_states
from agents.pretrained.players import PLAYER_COUNT, make_human
from experiments.training.emulator.settings import BOARDS_PER_SHARD, TrainingSize
from fitting.emulation import Domain
from fitting.models import GaussianDistribution, Model, make_published_ranges, make_reference_prior
from fourinarow_env import Policy, play_games
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.policies.sampling import sample_moves
from fourinarow_env.rules import count_stones
from fourinarow_env.runtime.array_types import Boards, Float32s, Floats, Int8s
from fourinarow_env.runtime.progress import ProgressCallback
from fourinarow_env.runtime.rng import derive_seed

_GAMES_PER_SHARD = 40  # a game has at least 7 boards, so these have more than a shard needs
# Opening boards recur, and search matters less on them, so a board's weight rises until it has this many stones.
_FULL_WEIGHT_STONE_COUNT = 16
# The probabilities that a player of those games is `human_net`, the model itself, or a packaged fitted player.
_PLAYER_PROBABILITIES = (0.5, 0.35, 0.15)
# The probabilities that a parameter set is from the reference prior, near an initial point, from the published
# prior, or from the reference prior with some parameters anywhere within their bounds.
_SOURCE_PROBABILITIES = (0.35, 0.3, 0.2, 0.15)
_START_SD = 0.6  # in search coordinates
_UNIFORM_PROBABILITY = 0.3
# Two kinds of search are oversampled, with any values of the other parameters. The deep, wide search of the published
# prior is the hardest to emulate. No tree is at a bound, where a continuous distribution has few samples.
_PUBLISHED_SEARCH_PROBABILITY = 0.25
_NO_TREE_PROBABILITY = 0.1
_SEARCH_PARAMETER_NAMES = ("pruning_threshold", "stop_probability")


class Batch(NamedTuple):
    """G shards of B boards and S parameter sets.

    Attributes:
        states: `[36, G * B]` network inputs for the boards.
        inputs: `[G, S, D]` network inputs for the parameter sets.
        lapse_rates: `[G, S]` probabilities of a uniformly random move.
        moves: `[G, B, S]` simulated moves.
    """

    states: Int8s
    inputs: Float32s
    lapse_rates: Float32s
    moves: Int8s


@dataclasses.dataclass(frozen=True, eq=False)
class BatchJob:
    """A job that simulates the batch with one index. The batch depends only on the attributes."""

    model: Model
    domain: Domain
    size: TrainingSize
    seed: int
    index: int

    def run(self, on_progress: ProgressCallback) -> Batch:
        """Return the batch."""
        rng = np.random.default_rng(derive_seed(self.seed, "batch", self.index))
        set_shape = (self.size.shard_count, self.size.sets_per_shard)
        values = self.model.decode_points(sample_points(self.model, int(np.prod(set_shape)), rng))
        if self.domain.has_lapses:  # a lapse carries no information for the network
            minimum_rate = next(parameter.lower for parameter in self.domain.free if parameter.name == "lapse_rate")
            values["lapse_rate"][:] = minimum_rate
        inputs, lapse_rates = self.domain.encode_values(values)
        policies = [self.model.build(dict(zip(values, row, strict=True))) for row in zip(*values.values(), strict=True)]
        boards = []
        moves = []
        for start in range(0, len(policies), self.size.sets_per_shard):
            shard_policies = policies[start : start + self.size.sets_per_shard]
            shard_boards = _simulate_boards(shard_policies, rng)
            boards.append(shard_boards)
            moves.append([_simulate_moves(policy, shard_boards, rng) for policy in shard_policies])
        return Batch(
            states=get_square_states(np.concatenate(boards)).astype(np.int8),
            inputs=inputs.reshape(*set_shape, -1),
            lapse_rates=lapse_rates.reshape(set_shape),
            moves=np.ascontiguousarray(np.swapaxes(moves, 1, 2)),
        )


def sample_points(model: Model, count: int, rng: np.random.Generator) -> Floats:
    """Sample `[count, D]` search coordinates that cover the bounds of `model`, most densely near human estimates."""
    shape = (count, len(model.free))
    reference = make_reference_prior(model)
    published_ranges = make_published_ranges(model)
    published = GaussianDistribution.from_ranges(model.free, published_ranges) if published_ranges else reference
    starts = np.array([model.encode_values(values) for values in model.get_starts()])
    lower_bounds, upper_bounds = model.search_bounds
    uniform_points = rng.uniform(lower_bounds, upper_bounds, shape)
    points_by_source = np.stack(
        [
            reference.sample_points(count, rng),
            rng.choice(starts, count) + _START_SD * rng.standard_normal(shape),
            published.sample_points(count, rng),
            np.where(rng.random(shape) < _UNIFORM_PROBABILITY, uniform_points, reference.sample_points(count, rng)),
        ]
    )
    sources = rng.choice(len(points_by_source), count, p=_SOURCE_PROBABILITIES)
    points = points_by_source[sources, np.arange(count)]
    if not published_ranges:
        return points

    free_names = np.array([parameter.name for parameter in model.free])
    quantiles = rng.random((count, 1))
    has_published_search = (quantiles < _PUBLISHED_SEARCH_PROBABILITY) & np.isin(free_names, _SEARCH_PARAMETER_NAMES)
    has_no_tree = (quantiles > 1 - _NO_TREE_PROBABILITY) & (free_names == "stop_probability")
    return np.select([has_published_search, has_no_tree], [published.sample_points(count, rng), upper_bounds], points)


def _simulate_boards(policies: list[Policy], rng: np.random.Generator) -> Boards:
    black, white = (_choose_player(policies, rng) for _ in range(2))
    games = play_games(black, white, _GAMES_PER_SHARD, int(rng.bit_generator.random_raw()))
    boards = games.positions()[games.moves != NO_MOVE]
    weights = 1 + np.minimum(count_stones(boards), _FULL_WEIGHT_STONE_COUNT)
    return rng.choice(boards, BOARDS_PER_SHARD, replace=False, p=weights / weights.sum())


def _choose_player(policies: list[Policy], rng: np.random.Generator) -> Policy:
    candidates = [_load_human_net(), policies[rng.integers(len(policies))], make_human(int(rng.integers(PLAYER_COUNT)))]
    return candidates[rng.choice(len(candidates), p=_PLAYER_PROBABILITIES)]


@functools.cache
def _load_human_net() -> Policy:
    return agents.make("human_net")


def _simulate_moves(policy: Policy, boards: Boards, rng: np.random.Generator) -> Int8s:
    return sample_moves(policy, boards, rng.bit_generator.random_raw(len(boards))).astype(np.int8)
