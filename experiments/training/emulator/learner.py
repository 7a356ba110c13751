"""Gradient descent on the cross-entropy of simulated moves. This module requires torch."""

import functools
import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from agents.network.encoders import (
    CONSTANTS,
    RoundFunction,
    Tensors,
    encode_boards,
    encode_points,
    is_hidden_matrix,
    pass_messages,
)
from agents.network.shards import use_single_torch_thread
from experiments.training.emulator.batches import Batch
from experiments.training.muon import BatchedMuon
from experiments.training.torch_state import dump_optimisers, find_device, load_optimisers
from fourinarow_env.runtime.array_types import Float32s
from fourinarow_env.runtime.threads import map_in_threads

_MUON_LEARNING_RATE = 0.008  # for the hidden matrices
_MUON_WEIGHT_DECAY = 0.01
_ADAM_LEARNING_RATE = 0.003  # for the embeddings and biases
_MAX_GRADIENT_NORM = 1.0
_OCCUPIED_LOGIT = -1e4
_MIN_LAPSE_RATE = 1e-30  # keeps its logarithm finite
_RESIDUAL_INITIAL_SCALE = 0.2
_CPU_PART_COUNT = 4  # a constant, so that the rounding does not depend on the number of threads


def make_initial_weights(shapes: Mapping[str, tuple[int, ...]], seed: int) -> dict[str, Float32s]:
    """Sample weights with the given `shapes` from `seed`, such that the initial logits are near 0."""
    rng = np.random.default_rng(seed)
    weights = {}
    for name, shape in shapes.items():
        if name.endswith("_embedding") or name == "point_embedding_bias":
            scale = 0.5
        elif name.endswith("_bias"):
            scale = 0
        elif name.endswith("_in"):
            scale = 1 / math.sqrt(shape[0])
        else:
            scale = _RESIDUAL_INITIAL_SCALE / math.sqrt(shape[0])
        weights[name] = (scale * rng.standard_normal(shape)).astype(np.float32)
    return weights


class Learner:
    """The weights and their optimisers, on a GPU if there is one."""

    def __init__(self, weights: Mapping[str, Float32s]) -> None:
        self._device = find_device("auto")
        self._weights = {name: self._to_tensor(array).clone().requires_grad_() for name, array in weights.items()}
        self._tensors = self._weights | {name: self._to_tensor(array) for name, array in CONSTANTS.items()}
        matrices = {name: weight for name, weight in self._weights.items() if is_hidden_matrix(name)}
        other_weights = [weight for name, weight in self._weights.items() if name not in matrices]
        self._is_on_gpu = self._device.type == "cuda"
        self._optimisers = [
            BatchedMuon(matrices.values(), _MUON_LEARNING_RATE, _MUON_WEIGHT_DECAY),
            torch.optim.Adam(other_weights, _ADAM_LEARNING_RATE, fused=True),
        ]
        self._apply_round: RoundFunction = pass_messages  # on a CPU, compilation would require a C++ compiler
        if self._is_on_gpu:
            # All rounds share one compiled function, which compiles several times faster than the whole network.
            self._apply_round = torch.compile(_pass_messages_in_bfloat16, dynamic=False)

    def take_step(self, batch: Batch, rate_factor: float) -> torch.Tensor:
        """Take one step on `batch` at `rate_factor` times the peak learning rates, and return the loss before it."""
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate_factor * optimiser.defaults["lr"]
        arrays: list[np.ndarray] = [batch.states, batch.inputs, batch.lapse_rates, batch.moves]
        with use_single_torch_thread():
            return self._update_weights(list(map(self._to_tensor, arrays)))

    def get_weights(self) -> dict[str, Float32s]:
        """Return the current weights."""
        return {name: weight.numpy(force=True) for name, weight in self._weights.items()}

    def get_optimiser_state(self) -> dict[str, np.ndarray]:
        """Return the optimisers' arrays."""
        return dump_optimisers(self._optimisers)

    def set_optimiser_state(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Restore the `arrays` of `get_optimiser_state`."""
        load_optimisers(self._optimisers, arrays)

    def _update_weights(self, batch: Sequence[torch.Tensor]) -> torch.Tensor:
        """Take one step on the fields of a `Batch`, and return the loss before it."""
        weights = list(self._weights.values())

        def differentiate_loss(part: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
            loss = _compute_loss(self._tensors, self._apply_round, *part)
            return loss.detach(), *torch.autograd.grad(loss, weights)

        if self._is_on_gpu:
            loss, *gradients = differentiate_loss(batch)
        else:
            results = zip(*map_in_threads(differentiate_loss, _split_boards(*batch)), strict=True)
            loss, *gradients = (functools.reduce(torch.add, terms) / _CPU_PART_COUNT for terms in results)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient.contiguous()
        torch.nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM)
        for optimiser in self._optimisers:
            optimiser.step()
        return loss

    def _to_tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=True)


def _split_boards(
    states: torch.Tensor, inputs: torch.Tensor, lapse_rates: torch.Tensor, moves: torch.Tensor
) -> list[Sequence[torch.Tensor]]:
    """Divide the boards of each shard into equal parts. `Batch` defines the arguments."""
    state_parts = states.reshape(len(states), *moves.shape[:2]).chunk(_CPU_PART_COUNT, dim=2)
    move_parts = moves.chunk(_CPU_PART_COUNT, dim=1)
    return [
        (part_states.flatten(1), inputs, lapse_rates, part_moves)
        for part_states, part_moves in zip(state_parts, move_parts, strict=True)
    ]


def _pass_messages_in_bfloat16(
    tensors: Tensors, lines: torch.Tensor, squares: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Apply `pass_messages` with matrix products in bfloat16. The residual activations stay in single precision."""
    with torch.autocast("cuda", torch.bfloat16):
        return pass_messages(tensors, lines, squares)


def _compute_loss(
    tensors: Tensors,
    apply_round: RoundFunction,
    states: torch.Tensor,
    inputs: torch.Tensor,
    lapse_rates: torch.Tensor,
    moves: torch.Tensor,
) -> torch.Tensor:
    """Return the mean negative log-probability of `moves`. `Batch` defines the last four arguments."""
    shard_count, board_count, _ = moves.shape
    square_embeddings = encode_boards(tensors, states.float(), apply_round).unflatten(1, (shard_count, board_count))
    logits = torch.einsum("qgbc,gsc->gbsq", square_embeddings, encode_points(tensors, inputs))

    is_empty = (states.T == 0).reshape(shard_count, board_count, 1, -1)
    log_probs = logits.masked_fill(~is_empty, _OCCUPIED_LOGIT).log_softmax(dim=-1)
    move_log_probs = log_probs.gather(-1, moves.long()[..., None])[..., 0]
    rates = lapse_rates[:, None].clamp(_MIN_LAPSE_RATE, 1)
    lapse_log_probs = torch.log(rates / is_empty.sum(dim=-1))
    return -torch.logaddexp(move_log_probs + torch.log1p(-rates), lapse_log_probs).mean()
