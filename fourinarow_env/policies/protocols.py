"""The interface of every agent, and the optional methods that a policy may add to it."""

from typing import Protocol, TypeGuard, runtime_checkable

from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Seeds, Squares


@runtime_checkable
class Policy(Protocol):
    """A stochastic mapping from boards to moves."""

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Sample one move per board. Row i of the result depends only on `boards[i]` and `seeds[i]`.

        Args:
            boards: int64 `[N, 2]` bitboards of Black and White, in which bit t is square t.
            seeds: uint64 `[N]`.

        Returns:
            int64 `[N]` legal squares.
        """


@runtime_checkable
class ExactPolicy(Policy, Protocol):
    """A policy whose move distribution has a closed form. Fitting uses it instead of sampling."""

    def log_probs(self, boards: Boards) -> Floats:
        """Compute the distribution that `sample` follows.

        Args:
            boards: int64 `[N, 2]` bitboards.

        Returns:
            `[N, 36]` log-probabilities, with -inf for a square that is never played.
        """


@runtime_checkable
class MatchingPolicy(Policy, Protocol):
    """A policy that can test a move faster than it can sample one."""

    def matches(self, boards: Boards, seeds: Seeds, moves: Squares) -> Bools:
        """Compute exactly `sample(boards, seeds) == moves`. Several threads may call this concurrently.

        Args:
            boards: int64 `[N, 2]` bitboards.
            seeds: uint64 `[N]`.
            moves: int64 `[N]` squares to test.

        Returns:
            bool `[N]`.
        """


def is_exact(policy: object) -> TypeGuard[ExactPolicy]:
    """Return whether `policy` has a `log_probs` method that describes its `sample`."""
    return _implements_method(policy, "log_probs")


def can_match(policy: object) -> TypeGuard[MatchingPolicy]:
    """Return whether `policy` has a `matches` method that describes its `sample`."""
    return _implements_method(policy, "matches")


def is_symmetric(policy: object) -> bool:
    """Return whether `policy` declares, by `symmetric = True`, that it is invariant under rotation by 180 degrees."""
    return getattr(policy, "symmetric", False) is True


def _implements_method(policy: object, method_name: str) -> bool:
    """Return whether `policy` has the method, excluding one inherited from above an override of `sample`.

    Such a method describes the parent class's distribution, not the subclass's.
    """
    for ancestor in type(policy).__mro__:
        if method_name in vars(ancestor):
            break
        if "sample" in vars(ancestor) and hasattr(ancestor, method_name):
            return False
    return callable(getattr(policy, method_name, None))
