"""mctx's Gumbel search on this game and network, as a peer of `GuidedMcts`. Importing this needs the `bench` extra."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np

from agents import Network
from agents.mcts import SearchResult
from agents.network.weights import EMPTY_LINE_TYPE, POOLING_DIVISOR
from fourinarow_env.observations import encode_boards
from fourinarow_env.rules import LINES, SQUARE_COUNT
from fourinarow_env.runtime.array_types import Boards, Seeds

type Arrays = Mapping[str, jax.Array]

_INCIDENCE = np.eye(SQUARE_COUNT, dtype=np.float32)[LINES].sum(axis=1)  # [45, 36]
_OCCUPIED_LOGIT = -1e9


@dataclasses.dataclass(frozen=True)
class MctxSearch:
    """`mctx.gumbel_muzero_policy` with its defaults, compiled together with the rules and the network."""

    network: Network
    simulations: int

    def search(self, boards: Boards, seeds: Seeds) -> SearchResult:
        """Search `boards` with the first of `seeds`. The result has no move values, proofs or depths."""
        stones = encode_boards(boards).reshape(-1, SQUARE_COUNT, 2).astype(np.float32)
        key = jax.random.key(int(seeds[0]) % 2**31)
        outputs = _search_positions(self.network.weights.arrays, key, stones, self.simulations)
        moves, visit_counts, probabilities, values = map(np.asarray, outputs)
        return SearchResult.allocate(len(boards))._replace(
            moves=moves.astype(np.int64), visit_counts=visit_counts, probabilities=probabilities, values=values
        )


def evaluate_positions(weights: Arrays, stones: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Apply the network of `agents/network/weights.py` to the mover's and the opponent's `[B, 36, 2]` `stones`."""
    mover_counts, opponent_counts = _INCIDENCE @ stones.T  # [45, B] each
    is_live = (mover_counts * opponent_counts == 0)[..., None]
    is_empty = (stones.sum(axis=2) == 0).T[..., None]
    lines = weights["line_states"][(EMPTY_LINE_TYPE + mover_counts - opponent_counts).astype(int)] * is_live
    squares = jax.nn.relu(jnp.tensordot(_INCIDENCE.T, lines, 1) + weights["square_states"][:, None]) * is_empty
    for matrices, biases in zip(weights["mixers"], weights["biases"], strict=True):
        lines = jax.nn.relu(lines + jnp.tensordot(_INCIDENCE, squares @ matrices[0], 1) + biases[0]) * is_live
        squares = jax.nn.relu(squares + jnp.tensordot(_INCIDENCE.T, lines, 1) @ matrices[1] + biases[1]) * is_empty
    hidden = jax.nn.relu(squares.sum(axis=0) / POOLING_DIVISOR @ weights["value_weights"].T + weights["value_biases"])
    values = hidden @ weights["value_readout"][0] + weights["value_offset"]
    return jnp.where(is_empty[..., 0], squares @ weights["readout"], _OCCUPIED_LOGIT).T, values.clip(-1, 1)


def _apply_moves(weights: Arrays, _key: jax.Array, moves: jax.Array, stones: jax.Array) -> tuple[Any, jax.Array]:
    """Implement mctx's `recurrent_fn`. A discount of 0 cuts off everything below the end of a game."""
    stones = stones.at[jnp.arange(len(moves)), moves, 0].set(1)
    has_won = (stones[..., 0] @ _INCIDENCE.T).max(axis=1) == LINES.shape[1]
    is_over = has_won | (stones.sum(axis=(1, 2)) >= SQUARE_COUNT)
    stones = stones[..., ::-1]
    logits, values = evaluate_positions(weights, stones)
    output = mctx.RecurrentFnOutput(
        reward=has_won.astype(float), discount=jnp.where(is_over, 0.0, -1.0), prior_logits=logits, value=values
    )
    return output, stones


@functools.partial(jax.jit, static_argnames="simulation_count")
def _search_positions(
    weights: Arrays, key: jax.Array, stones: jax.Array, simulation_count: int
) -> tuple[jax.Array, ...]:
    logits, values = evaluate_positions(weights, stones)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=stones)
    output = mctx.gumbel_muzero_policy(weights, key, root, _apply_moves, simulation_count, stones.sum(axis=2))
    summary = output.search_tree.summary()
    move_values = jnp.where(summary.visit_counts > 0, summary.qvalues, summary.value[:, None])
    return output.action, summary.visit_counts, output.action_weights, (output.action_weights * move_values).sum(axis=1)
