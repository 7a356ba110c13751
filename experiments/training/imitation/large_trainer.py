"""Fine-tuning an emulator's encoders on human moves, together with each unit's traits. This module requires torch."""

import math

import numpy as np
import torch
from torch import Tensor

from agents.network import encoders, large
from experiments.training.imitation.descent import get_unit_indices, minimise_loss
from experiments.training.muon import BatchedMuon
from experiments.training.torch_state import find_device
from fitting import Trials
from fitting.emulation import Emulator
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.symmetry import SYMMETRY_PERMUTATIONS
from fourinarow_env.runtime.array_types import Float32s, Ints
from fourinarow_env.runtime.rng import derive_seed

_BATCH_SIZE = 128
_WARM_UP_STEPS = 30
_OCCUPIED_LOGIT = -1e4
_ENCODER_LEARNING_RATE = 0.002
_ENCODER_WEIGHT_DECAY = 0.04
_TABLE_LEARNING_RATE = 0.01
_TABLE_WEIGHT_DECAY = 0.3
_TRAIT_LEARNING_RATE = 0.03
_INITIAL_PARAMETER_SD = 0.3  # of the emulated model's parameters between players, in the emulator's input coordinates
_INITIAL_TABLE_SD = 0.03
_INITIAL_TRAIT_MEAN_SD = 0.1
_INITIAL_TRAIT_LOG_SD = -0.7
# Each table is the sum of a part that symmetric squares share and a scaled part that is free for each square.
_TABLE_NAMES = ("square_biases", "trait_square_biases")
_ASYMMETRY_SCALE = 0.5


class LargeNetworkTrainer:
    """Maximises the evidence lower bound of observed moves, with a standard normal prior on each unit's traits.

    Args:
        emulator: Provides the initial weights of the encoders.
        initial_values: The parameters of the emulated model at which all traits are initially 0.
        trait_count: The number of traits.
        trials: The training moves.
        seed: Seed of the initial weights, the batches and the noise.
    """

    def __init__(
        self, emulator: Emulator, initial_values: dict[str, float], trait_count: int, trials: Trials, seed: int
    ) -> None:
        self._device = find_device("auto")
        self._rng = np.random.default_rng(derive_seed(seed, "large imitation"))
        self._trials = trials
        self._unit_indices = get_unit_indices(trials)
        self._unit_move_counts = np.bincount(self._unit_indices)

        arrays = _make_initial_weights(emulator, initial_values, trait_count, self._rng)
        self._free_weights = {name: self._make_parameter(array) for name, array in arrays.items()}
        self._symmetric_tables = {
            name: self._make_parameter(self._rng.normal(0, _INITIAL_TABLE_SD, arrays[name].shape))
            for name in _TABLE_NAMES
        }
        # Each unit's traits have a normal variational posterior with a diagonal covariance.
        trait_shape = (len(self._unit_move_counts), trait_count)
        self._trait_means = self._make_parameter(self._rng.normal(0, _INITIAL_TRAIT_MEAN_SD, trait_shape))
        self._trait_log_sds = self._make_parameter(np.full(trait_shape, _INITIAL_TRAIT_LOG_SD))
        self._constants = {name: self._to_tensor(array) for name, array in large.CONSTANTS.items()}

    def train_weights(self, epoch_count: int, *, show_progress: bool) -> dict[str, Float32s]:
        """Train for `epoch_count` epochs, displaying progress if `show_progress`, and return the arrays by name."""
        network_parameters = [*self._free_weights.values(), *self._symmetric_tables.values()]
        minimise_loss(
            self._compute_loss,
            self._make_optimisers(),
            network_parameters,
            row_count=len(self._trials),
            batch_size=_BATCH_SIZE,
            epoch_count=epoch_count,
            warm_up_step_count=_WARM_UP_STEPS,
            rng=self._rng,
            show_progress=show_progress,
        )
        return {name: tensor.numpy(force=True) for name, tensor in self._combine_weights().items()}

    def _make_optimisers(self) -> list[torch.optim.Optimizer]:
        weights = {name: weight for name, weight in self._free_weights.items() if name not in _TABLE_NAMES}
        matrices = [weight for name, weight in weights.items() if encoders.is_hidden_matrix(name)]
        embeddings = [weight for name, weight in weights.items() if not encoders.is_hidden_matrix(name)]
        tables = [*(self._free_weights[name] for name in _TABLE_NAMES), *self._symmetric_tables.values()]
        adam_groups = [
            {"params": embeddings, "lr": _ENCODER_LEARNING_RATE},
            {"params": tables, "lr": _TABLE_LEARNING_RATE, "weight_decay": _TABLE_WEIGHT_DECAY},
            {"params": [self._trait_means, self._trait_log_sds], "lr": _TRAIT_LEARNING_RATE},
        ]
        return [
            BatchedMuon(matrices, _ENCODER_LEARNING_RATE, _ENCODER_WEIGHT_DECAY),
            torch.optim.AdamW(adam_groups, weight_decay=0, fused=True),
        ]

    def _combine_weights(self) -> dict[str, Tensor]:
        weights = dict(self._free_weights)
        canonical_squares = self._to_tensor(SYMMETRY_PERMUTATIONS.min(axis=0))
        for name in _TABLE_NAMES:
            weights[name] = _ASYMMETRY_SCALE * weights[name] + self._symmetric_tables[name][..., canonical_squares]
        return weights

    def _compute_loss(self, rows: Ints) -> Tensor:
        """Return the mean over `rows` of the NLL plus each move's part of its unit's KL divergence from the prior."""
        unit_indices = self._unit_indices[rows]
        means = self._trait_means[unit_indices]
        log_sds = self._trait_log_sds[unit_indices]
        traits = means + log_sds.exp() * self._to_tensor(self._rng.standard_normal(means.shape, np.float32))
        divergences = ((means.square() + (2 * log_sds).exp() - 1) / 2 - log_sds).sum(1)
        move_counts = self._to_tensor(self._unit_move_counts[unit_indices])
        return (divergences / move_counts - self._compute_move_log_probs(rows, traits)).mean()

    def _compute_move_log_probs(self, rows: Ints, traits: Tensor) -> Tensor:
        """Return the `[B]` log-probabilities of the moves in `rows`, given `[B, T]` `traits`."""
        tensors = self._combine_weights() | self._constants
        states = self._to_tensor(encoders.get_square_states(self._trials.boards[rows]).T)
        is_legal = states == 0
        legal_counts = is_legal.sum(1)
        batch_indices = torch.arange(len(rows), device=self._device)

        # The encoder receives a random symmetric image of each board. Each symmetry is its own inverse.
        permutations = self._to_tensor(self._rng.choice(SYMMETRY_PERMUTATIONS, len(rows)))
        embeddings = large.embed_squares(tensors, states.gather(1, permutations).T)
        logits = (embeddings * encoders.encode_points(tensors, traits)).sum(2).T.gather(1, permutations)
        logits = logits + large.compute_square_biases(tensors, traits)[batch_indices, SQUARE_COUNT - legal_counts]

        log_probs = logits.masked_fill(~is_legal, _OCCUPIED_LOGIT).log_softmax(1)
        move_log_probs = log_probs[batch_indices, self._to_tensor(self._trials.moves[rows])]
        lapse_log_probs = torch.log(large.LAPSE_RATE / legal_counts)
        return torch.logaddexp(move_log_probs + math.log1p(-large.LAPSE_RATE), lapse_log_probs)

    def _make_parameter(self, array: np.ndarray) -> Tensor:
        return self._to_tensor(array.astype(np.float32)).requires_grad_()

    def _to_tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._device)


def _make_initial_weights(
    emulator: Emulator, initial_values: dict[str, float], trait_count: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return weights with which each trait is a random direction in the emulated model's parameters."""
    shapes = large.get_weight_shapes(encoders.Architecture.from_weights(emulator.weights), trait_count)
    [inputs], _ = emulator.domain.encode_values({name: np.array([value]) for name, value in initial_values.items()})
    directions = rng.normal(0, _INITIAL_PARAMETER_SD / math.sqrt(trait_count), (trait_count, len(inputs)))
    parameter_embeddings = emulator.weights["point_embedding"]
    return {
        **emulator.weights,
        "point_embedding": directions @ parameter_embeddings,
        "point_embedding_bias": emulator.weights["point_embedding_bias"] + inputs @ parameter_embeddings,
        "stone_embedding": np.zeros(shapes["stone_embedding"]),
        **{name: rng.normal(0, _INITIAL_TABLE_SD, shapes[name]) for name in _TABLE_NAMES},
    }
