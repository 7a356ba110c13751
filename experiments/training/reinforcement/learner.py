"""The interface between the training loop and an algorithm."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from agents import Network
from experiments.training.reinforcement.checkpoint import TrainingState
from fourinarow_env import Policy


class Learner(Protocol):
    """A network and its optimiser.

    Attributes:
        device_name: The torch device in use.
    """

    device_name: str

    def get_opponent_name(self, state: TrainingState) -> str:
        """Return the name of the opponents in the rollout that follows `state`."""

    def export_network(self) -> Network:
        """Return a copy of the current network, which needs no torch."""

    def make_evaluated_agent(self) -> Policy:
        """Return the agent whose scores are on the learning curve."""

    def run_rollout(self, state: TrainingState, snapshot_paths: Sequence[Path]) -> dict[str, float]:
        """Collect one rollout and update the network.

        Each rollout has its own seed and starts new games, so that `dump_arrays` is all that a resumed run needs.

        Args:
            state: The state of the run before the rollout.
            snapshot_paths: The files of earlier networks, oldest first.

        Returns:
            The losses and other statistics, by TensorBoard tag.

        Raises:
            InputError: Training diverged.
        """

    def dump_arrays(self) -> dict[str, np.ndarray]:
        """Return the weights and the optimiser's state, by stored key."""

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Restore the `arrays` of `dump_arrays`."""
