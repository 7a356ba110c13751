"""Supervised learning of the network's weights together with each unit's traits. Importing this needs torch."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from agents.network.layers import Layers, initialise_weights
from agents.network.shards import apply_in_shards
from agents.network.weights import Weights
from experiments.training.imitation.descent import get_unit_indices, minimise_loss
from fitting import Trials
from fourinarow_env import legal_mask
from fourinarow_env.observations import encode_boards
from fourinarow_env.rules.symmetry import SYMMETRY_PERMUTATIONS
from fourinarow_env.runtime.array_types import Float32s, Ints
from fourinarow_env.runtime.rng import derive_seed

_BATCH_SIZE = 256
_WARM_UP_STEPS = 50
_WEIGHT_DECAY = 0.3
_INITIAL_LEARNING_RATE = 0.008
_FINE_TUNING_LEARNING_RATE = 0.002
_TRAIT_LEARNING_RATE = 0.03
_TRAIT_NOISE_SD = 0.3  # a fit will estimate a participant's traits only roughly
# With dropout, traits of 0 represent an unknown participant, who is less predictable than the average participant.
_TRAIT_DROPOUT = 0.4
# Each of these arrays is the sum of a part that symmetric squares share and a scaled part that is free for each square.
# All other arrays are symmetric by construction.
_PER_SQUARE_ARRAYS = ("square_states", "trait_squares")
_ASYMMETRY_SCALE = 0.2


class BehaviourCloningTrainer:
    """Maximises the likelihood of observed moves, with a standard normal prior on each unit's traits.

    Args:
        initialisation: Weights to fine-tune, or the shapes of new weights by array name.
        trials: The training moves.
        seed: Seed of the initial weights, the batches and the noise.
    """

    def __init__(self, initialisation: Weights | dict[str, tuple[int, ...]], trials: Trials, seed: int) -> None:
        self._rng = np.random.default_rng(derive_seed(seed, "imitation"))
        self._trials = trials
        self._unit_indices = get_unit_indices(trials)
        unit_move_counts = np.bincount(self._unit_indices)
        self._prior_weights = (1 / unit_move_counts[self._unit_indices]).astype(np.float32)  # each unit's sum to 1
        with torch.random.fork_rng([]):
            torch.manual_seed(derive_seed(seed, "weights"))
            if isinstance(initialisation, Weights):
                self._free_weights = _convert_to_parameters(initialisation)
                self._learning_rate = _FINE_TUNING_LEARNING_RATE
            else:
                self._free_weights = initialise_weights(initialisation)
                self._learning_rate = _INITIAL_LEARNING_RATE
            trait_count = len(self._free_weights["trait_readout"])
            self._traits = nn.Parameter(0.1 * torch.randn(len(unit_move_counts), trait_count))
        self._symmetric_weights = nn.ParameterDict(
            {name: torch.zeros_like(self._free_weights[name]) for name in _PER_SQUARE_ARRAYS}
        )
        self._network_parameters = [*self._free_weights.values(), *self._symmetric_weights.values()]
        self._canonical_squares = torch.tensor(SYMMETRY_PERMUTATIONS.min(axis=0))
        self._layers = Layers()

    def train_weights(self, epoch_count: int, *, show_progress: bool) -> dict[str, Float32s]:
        """Run AdamW for `epoch_count` epochs, displaying progress if `show_progress`, and return the arrays by name."""
        optimiser = torch.optim.AdamW(self._network_parameters, self._learning_rate, weight_decay=_WEIGHT_DECAY)
        optimiser.add_param_group({"params": [self._traits], "lr": _TRAIT_LEARNING_RATE, "weight_decay": 0})
        minimise_loss(
            self._compute_loss,
            [optimiser],
            self._network_parameters,
            row_count=len(self._trials),
            batch_size=_BATCH_SIZE,
            epoch_count=epoch_count,
            warm_up_step_count=_WARM_UP_STEPS,
            rng=self._rng,
            show_progress=show_progress,
        )
        return {name: tensor.detach().numpy() for name, tensor in self._combine_weights().items()}

    def _combine_weights(self) -> dict[str, Tensor]:
        weights = dict(self._free_weights)
        for name in _PER_SQUARE_ARRAYS:
            asymmetric_part = _ASYMMETRY_SCALE * weights[name]
            weights[name] = asymmetric_part + self._symmetric_weights[name][..., self._canonical_squares, :]
        return weights

    def _compute_loss(self, rows: Ints) -> Tensor:
        """Return the mean over `rows` of the NLL plus each move's part of the negative log-prior of the traits."""
        boards = self._trials.boards[rows]
        planes = torch.tensor(encode_boards(boards)).float()
        is_occupied = torch.tensor(~legal_mask(boards))
        unit_indices = torch.tensor(self._unit_indices[rows])
        trait_noise = torch.tensor(self._rng.normal(0, _TRAIT_NOISE_SD, (len(rows), self._traits.shape[1]))).float()
        has_traits = torch.tensor(self._rng.random((len(rows), 1)) > _TRAIT_DROPOUT)

        def compute_logits(shard_rows: Tensor) -> Tensor:
            weights = self._combine_weights()
            traits = (self._traits[unit_indices[shard_rows]] + trait_noise[shard_rows]) * has_traits[shard_rows]
            shard_logits, _ = self._layers(weights, planes[shard_rows], traits)
            return shard_logits

        logits = apply_in_shards(compute_logits, torch.arange(len(rows)), [*self._network_parameters, self._traits])
        moves = torch.tensor(self._trials.moves[rows])
        nll = nn.functional.cross_entropy(logits.masked_fill(is_occupied, -math.inf), moves)
        squared_norms = self._traits[unit_indices].square().sum(1)
        return nll + (torch.tensor(self._prior_weights[rows]) * squared_norms).mean() / 2


def _convert_to_parameters(weights: Weights) -> nn.ParameterDict:
    """Return free weights that reproduce `weights` while the symmetric parts are zero."""
    tensors = {}
    for name, array in weights.arrays.items():
        scale = _ASYMMETRY_SCALE if name in _PER_SQUARE_ARRAYS else 1
        tensors[name] = torch.tensor(array / scale)
    return nn.ParameterDict(tensors)
