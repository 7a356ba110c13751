"""An adapter from a user's plain function to the policy interface."""

import dataclasses
import operator
from collections.abc import Callable, Mapping
from typing import SupportsIndex

import numpy as np

from fourinarow_env.board import Board
from fourinarow_env.policies.protocols import Policy
from fourinarow_env.rules.legality import validate_batch
from fourinarow_env.runtime.array_types import Boards, Seeds, Squares
from fourinarow_env.runtime.errors import InputError
from fourinarow_env.runtime.rng import generate_bits_batch

_STATE_WORD_COUNT = 4  # of the SFC64 generator


@dataclasses.dataclass(frozen=True, repr=False)
class FunctionPolicy:
    """A policy that calls `function(board, rng, **parameters)` once per board."""

    function: Callable[..., SupportsIndex]
    parameters: Mapping[str, object]

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Implement `Policy.sample`."""
        boards, seeds = validate_batch(boards, seeds)
        moves = np.empty(len(boards), np.int64)
        # Constructing a generator per row would cost more than most functions do, so one generator is reseeded.
        rng = np.random.Generator(np.random.SFC64(0))
        rng_state = dict(rng.bit_generator.state)
        state_words = _generate_state_words(seeds)
        for row, board in enumerate(map(Board._make, boards.tolist())):
            rng_state["state"]["state"] = state_words[row]
            rng.bit_generator.state = rng_state
            move = self.function(board, rng, **self.parameters)
            try:
                moves[row] = operator.index(move)
            except TypeError, OverflowError:
                raise InputError(f"{self} returned {move!r}, not the index of a square, on\n{board}") from None
        return moves

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{getattr(self.function, '__name__', self.function)}({parameters})"


def _generate_state_words(seeds: Seeds) -> Seeds:
    """Return `[N, 4]` generator states, one for each of `[N]` `seeds`."""
    keys = np.repeat(seeds, _STATE_WORD_COUNT)
    counters = np.tile(np.arange(_STATE_WORD_COUNT), len(seeds))
    return generate_bits_batch(keys, counters).reshape(-1, _STATE_WORD_COUNT)


def as_policy(function: Callable[..., SupportsIndex], /, **parameters: object) -> Policy:
    """Wrap a plain function as a policy.

    Args:
        function: Called as `function(board, rng, **parameters)` with a `Board` and a `numpy.random.Generator`.
            It returns a square, and must take all its randomness from `rng`.
        **parameters: Keyword arguments for every call of `function`.

    Returns:
        A policy that can be played, rated, trained against and fitted.
    """
    return FunctionPolicy(function, parameters)
