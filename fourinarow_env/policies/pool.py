"""A weighted set of policies, from which one is sampled for each game."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np

from fourinarow_env.policies.protocols import Policy
from fourinarow_env.policies.sampling import sample_moves, validate_policy
from fourinarow_env.runtime.array_types import Boards, Floats, Ints, Seeds, Squares
from fourinarow_env.runtime.errors import InputError, validate_number
from fourinarow_env.runtime.grouping import group_rows_by_label
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.rng import to_unit_interval

_MAX_WEIGHT = 1e300  # keeps the sum finite


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Pool:
    """A set of opponents, from which one is sampled for each game.

    A pool is not a policy, because a policy sees only a board and cannot tell where a game begins.

    Args:
        members: Policies or pools. A nested pool is flattened, and divides its weight among its own members.
        weights: Relative sampling weight of each member. They are equal by default.

    Attributes:
        members: The policies.
        weights: Their sampling probabilities, which sum to 1.

    Raises:
        InputError: `members` is empty or contains something else, or `weights` is invalid.
    """

    members: tuple[Policy, ...]
    weights: tuple[float, ...]

    def __init__(self, members: Sequence[Policy | Pool], weights: Sequence[float] | None = None) -> None:
        members = list(members)
        if not members:
            raise InputError("a pool needs at least one member")
        weights = _validate_weights(weights, len(members))
        total_weight = sum(weights)
        policies: list[Policy] = []
        probabilities: list[float] = []
        for member, weight in zip(members, weights, strict=True):
            if isinstance(member, Pool):
                policies += member.members
                probabilities += [nested_weight * weight / total_weight for nested_weight in member.weights]
            else:
                validate_policy(member)
                policies.append(member)
                probabilities.append(weight / total_weight)
        object.__setattr__(self, "members", tuple(policies))
        object.__setattr__(self, "weights", tuple(probabilities))

    @classmethod
    def from_opponent(cls, opponent: Policy | Self) -> Self:
        """Return `opponent` if it is a pool, and otherwise a pool whose only member it is."""
        return opponent if isinstance(opponent, cls) else cls([opponent])

    @functools.cached_property
    def cumulative_weights(self) -> Floats:
        """The `[P]` cumulative sums of `weights`. The last is exactly 1."""
        cumulative_sums = np.cumsum(self.weights)
        return cumulative_sums / cumulative_sums[-1]

    def draw(self, rng: np.random.Generator | int | None = None) -> Policy:
        """Sample the opponent for one game.

        Args:
            rng: A generator, a seed, or None for an unseeded generator.

        Returns:
            One of `members`.
        """
        random_bits = np.random.default_rng(rng).bit_generator.random_raw(1)
        return self.members[self.sample_indices(random_bits)[0]]

    def sample_indices(self, random_bits: Seeds) -> Ints:
        """Return `[N]` indices into `members`, one for each of `[N]` `random_bits`."""
        member_indices = np.empty(len(random_bits), np.int64)
        _sample_member_indices(self.cumulative_weights, random_bits, member_indices)
        return member_indices

    def __len__(self) -> int:
        return len(self.members)

    def __repr__(self) -> str:
        return f"Pool({len(self)} members)"


Opponent = Policy | Pool


def _validate_weights(weights: Sequence[float] | None, member_count: int) -> list[float]:
    if weights is None:
        return [1.0] * member_count
    values = [validate_number("a weight", weight, 0, _MAX_WEIGHT) for weight in weights]
    if len(values) != member_count or not any(values):
        raise InputError(f"a pool of {member_count} members needs as many weights, not all zero, but got {values}")
    return values


@inlined
def sample_member_index(cumulative_weights: Floats, random_bits: np.uint64) -> int:
    """Sample from a categorical distribution by binary search.

    Args:
        cumulative_weights: `[P]` cumulative probabilities.
        random_bits: 64 random bits.

    Returns:
        An index from 0 to P - 1.
    """
    quantile = to_unit_interval(random_bits)
    low = 0
    high = len(cumulative_weights) - 1
    while low < high:
        middle = (low + high) // 2
        if quantile < cumulative_weights[middle]:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def _sample_member_indices(cumulative_weights: Floats, random_bits: Seeds, member_indices: Ints) -> None:
    """Call `sample_member_index` on each row.

    Args:
        cumulative_weights: `[P]` cumulative probabilities.
        random_bits: `[N]` random words.
        member_indices: `[N]` output buffer.
    """
    for row in range(len(random_bits)):
        member_indices[row] = sample_member_index(cumulative_weights, random_bits[row])


def sample_policies(policies: Sequence[Policy], policy_indices: Ints, boards: Boards, seeds: Seeds) -> Squares:
    """Sample each row's move from that row's policy, with at most one call per policy.

    Args:
        policies: The policies.
        policy_indices: `[N]` indices into `policies`.
        boards: `[N, 2]` bitboards.
        seeds: `[N]` seeds.

    Returns:
        `[N]` legal squares.

    Raises:
        InputError: A policy returns an illegal move.
    """
    if len(policies) == 1:
        return sample_moves(policies[0], boards, seeds)
    moves = np.empty(len(policy_indices), np.int64)
    for policy_index, rows in group_rows_by_label(policy_indices):
        moves[rows] = sample_moves(policies[policy_index], boards[rows], seeds[rows])
    return moves
