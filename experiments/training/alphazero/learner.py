"""One rollout of self-play, and gradient descent on it. Importing this needs the `rl` extra."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from agents import GuidedMcts, Network
from agents.archives import select_arrays
from agents.network.trainable import LineNetwork
from experiments.training.alphazero.self_play import Examples, SearcherFactory, make_noisy_searcher, play_rollout
from experiments.training.alphazero.settings import AlphaZeroSettings
from experiments.training.muon import BatchedMuon
from experiments.training.reinforcement.checkpoint import TrainingState
from experiments.training.torch_state import dump_optimisers, find_device, load_optimisers
from fourinarow_env.observations import encode_boards, make_planes_space
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.rng import derive_seed

_MUON_RATE_FACTOR = 2
_MUON_WEIGHT_DECAY = 0.01
_MAX_GRADIENT_NORM = 1.0
_VALUE_LOSS_WEIGHT = 2
_OCCUPIED_LOGIT = -1e4
# The agent is an average of the weights over about this final fraction of the updates, which removes their noise.
_AVERAGED_FRACTION = 0.05
_OPTIMISER_PREFIX = "optimiser."
_MODULE_PREFIX = "module."


class AlphaZeroLearner:
    """The `Learner` of AlphaZero. Self-play runs on the CPU, and gradient descent on the device.

    Args:
        settings: The hyperparameters.
        seed: Seed of the run.
        device_name: A torch device, or "auto".
        start: The network whose weights are the initial ones, or None. `settings` must have its size.
        make_searcher: Creates the search of self-play.

    Raises:
        InputError: The device is not available.
    """

    def __init__(
        self,
        settings: AlphaZeroSettings,
        seed: int,
        device_name: str,
        start: Network | None = None,
        make_searcher: SearcherFactory = make_noisy_searcher,
    ) -> None:
        self._settings = settings
        self._seed = seed
        self._make_searcher = make_searcher
        self._device = find_device(device_name)
        self.device_name = str(self._device)
        with torch.random.fork_rng([]):
            torch.manual_seed(derive_seed(seed, "weights"))
            if start is None:
                self._network = LineNetwork(make_planes_space(), settings.channels, settings.rounds)
            else:
                self._network = LineNetwork.from_agent(start)
        self._average = copy.deepcopy(self._network).requires_grad_(requires_grad=False)
        self._modules = torch.nn.ModuleDict({"current": self._network, "average": self._average}).to(self._device)
        matrices = self._network.weights["mixers"]
        other_weights = [weight for weight in self._network.parameters() if weight is not matrices]
        self._optimisers = [
            BatchedMuon([matrices], _MUON_RATE_FACTOR, _MUON_WEIGHT_DECAY),
            torch.optim.Adam(other_weights, lr=1, fused=True),
        ]

    def get_opponent_name(self, state: TrainingState) -> str:
        """Implement `Learner.get_opponent_name`."""
        return "self"

    def export_network(self) -> Network:
        """Implement `Learner.export_network`."""
        weights = self._average.to_agent().weights
        return Network(dataclasses.replace(weights, simulation_count=self._settings.agent_simulations))

    def make_evaluated_agent(self) -> GuidedMcts:
        """Implement `Learner.make_evaluated_agent`."""
        return GuidedMcts(self.export_network(), self._settings.simulations)

    def run_rollout(self, state: TrainingState, snapshot_paths: Sequence[Path]) -> dict[str, float]:
        """Implement `Learner.run_rollout`."""
        settings = self._settings
        rng = np.random.default_rng(derive_seed(self._seed, "rollout", state.rollout_count))
        network = self.export_network()
        flattened_readout = network.weights.readout / settings.prior_temperature
        flattened_network = Network(dataclasses.replace(network.weights, readout=flattened_readout))
        examples = play_rollout(network, self._make_searcher(flattened_network, settings.simulations), settings, rng)
        tensors = self._convert_examples(examples)
        learning_rate = settings.compute_learning_rate(state.rollout_count * settings.steps_per_rollout)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate * optimiser.defaults["lr"]
        orders = [rng.permutation(settings.steps_per_rollout) for _ in range(settings.epochs)]
        batches = torch.tensor(np.reshape(orders, (-1, settings.batch_size)), device=self._device)
        statistics = []
        for update_index, rows in enumerate(batches, state.rollout_count * len(batches)):
            statistics.append(self._update_weights(*(tensor[rows] for tensor in tensors)))
            self._update_average(1 / (1 + _AVERAGED_FRACTION * update_index))
        mean_statistics = torch.stack(statistics).mean(0)
        if not mean_statistics.isfinite().all():
            raise settings.make_divergence_error()
        tags = ["train/loss", "train/value_loss", "train/entropy", "train/kl"]
        return dict(zip(tags, mean_statistics.tolist(), strict=True))

    def dump_arrays(self) -> dict[str, np.ndarray]:
        """Implement `Learner.dump_arrays`."""
        weights = {name: tensor.numpy(force=True) for name, tensor in self._modules.state_dict().items()}
        return {
            **{_MODULE_PREFIX + name: array for name, array in weights.items()},
            **{_OPTIMISER_PREFIX + name: array for name, array in dump_optimisers(self._optimisers).items()},
        }

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Implement `Learner.load_arrays`."""
        weights = select_arrays(arrays, _MODULE_PREFIX)
        self._modules.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        load_optimisers(self._optimisers, select_arrays(arrays, _OPTIMISER_PREFIX))

    def _convert_examples(self, examples: Examples) -> list[Tensor]:
        arrays: list[np.ndarray] = [encode_boards(examples.boards), examples.probabilities, examples.values]
        return [torch.tensor(array, dtype=torch.float32, device=self._device) for array in arrays]

    def _update_weights(self, planes: Tensor, target_probabilities: Tensor, target_values: Tensor) -> Tensor:
        """Take one gradient step, and return the loss, the value loss, the entropy and the KL divergence before it."""
        outputs = self._network(planes)
        is_occupied = planes.sum(dim=-1).flatten(1) > 0
        log_probs = outputs[:, :SQUARE_COUNT].masked_fill(is_occupied, _OCCUPIED_LOGIT).log_softmax(dim=1)
        divergence = torch.nn.functional.kl_div(log_probs, target_probabilities, reduction="batchmean")
        # The gradient passes through the clipping, so a value beyond the wrong limit is still corrected.
        values = outputs[:, SQUARE_COUNT]
        values = values + (values.clamp(-1, 1) - values).detach()
        value_loss = torch.nn.functional.mse_loss(values, target_values)
        loss = divergence + _VALUE_LOSS_WEIGHT * value_loss

        self._network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), _MAX_GRADIENT_NORM)
        for optimiser in self._optimisers:
            optimiser.step()
        entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()
        return torch.stack([loss, value_loss, entropy, divergence]).detach()

    def _update_average(self, weight: float) -> None:
        for average, current in zip(self._average.parameters(), self._network.parameters(), strict=True):
            average.lerp_(current.detach(), weight)
