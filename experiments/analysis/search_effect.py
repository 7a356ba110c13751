"""The effect of search on the move, measured against the same player with no tree."""

import dataclasses

from agents.cognitive import Cognitive, Variant
from fourinarow_env.runtime.array_types import Boards, Floats, Squares
from fourinarow_env.runtime.rng import make_seeds


def estimate_search_effects(policy: Cognitive, boards: Boards, moves: Squares, seed: int) -> Floats:
    """Estimate the probability that search changes the move.

    Each move is paired with that of the player with no tree for the same seed, which gives both the same lapse,
    dropped features and root noise. Unlike a distance between two estimated distributions, the fraction of pairs that
    differ is unbiased at any sample size, and is exactly 0 if `policy` has no tree.

    Args:
        policy: The cognitive model, or any variant of it.
        boards: `[N, 2]` bitboards.
        moves: `[N, samples]` moves of `policy` for `make_seeds(seed, N * samples)`, as in `Searches.moves`.
        seed: Seed of `moves`.

    Returns:
        `[N]` fractions of `moves` that search changed.
    """
    repeated_boards = boards.repeat(moves.shape[1], axis=0)
    myopic_moves = _make_myopic_policy(policy).sample(repeated_boards, make_seeds(seed, len(repeated_boards)))
    return (myopic_moves.reshape(moves.shape) != moves).mean(axis=1)


def _make_myopic_policy(policy: Cognitive) -> Cognitive:
    """Return a copy of `policy` that expands only the root. Pruning is retained, because it can remove a win."""
    if isinstance(policy, Variant) and policy.depth is not None:
        return dataclasses.replace(policy, depth=1)
    if isinstance(policy, Variant) and policy.iterations is not None:
        return dataclasses.replace(policy, iterations=1)
    return dataclasses.replace(policy, stop_probability=1)
