"""A training run's directory. The checkpoint is the record, and the agent and the learning curve derive from it."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agents import Network
from agents.archives import read_archive, write_archive
from experiments.plotting import render_figure
from experiments.training.reinforcement.plot import plot_learning_curve
from fitting.storage import RunDirectory, format_csv, format_validation_error, write_derived_files
from fourinarow_env import InputError
from fourinarow_env.runtime.installation import get_version
from fourinarow_env.runtime.log import logger

FORMAT = 1
SNAPSHOT_DIRECTORY = "snapshots"
NO_START = "none"  # the setting "start" of a run from random weights

_ARCHIVE_KIND = "fourinarow training checkpoint"
_CHECKPOINT_FILENAME = "checkpoint.npz"
_AGENT_FILENAME = "agent.npz"
_CURVE_TABLE_FILENAME = "curve.csv"
_CURVE_PLOT_FILENAME = "curve.png"
_FINGERPRINTS_KEY = "behaviour"
_OMITTED_SETTINGS = {"algorithm": "ppo", "start": NO_START}  # a checkpoint has these keys only for other values


class TrainingState(BaseModel):
    """The state of the training loop. The aliases are the stored keys.

    Attributes:
        rollout_count: The number of completed rollouts.
        elapsed_seconds: The training time over all invocations.
        stage: The index of the curriculum's current stage.
        snapshot_steps: The step count of each snapshot.
        curve_rows: The rows of `curve.csv`.
    """

    model_config = ConfigDict(extra="forbid", validate_by_name=True, validate_by_alias=False)

    rollout_count: Annotated[int, Field(alias="rollouts", ge=0)] = 0
    elapsed_seconds: Annotated[float, Field(alias="seconds", ge=0)] = 0.0
    stage: Annotated[int, Field(alias="stage", ge=0)] = 0
    snapshot_steps: Annotated[list[int], Field(alias="snapshots")] = []
    curve_rows: Annotated[list[dict[str, Any]], Field(alias="curve")] = []


class _CheckpointRecord(BaseModel):
    """The JSON array `record` of the checkpoint, in format 1. The aliases are the stored keys."""

    model_config = ConfigDict(validate_by_name=True, validate_by_alias=False)

    package_version: Annotated[str, Field(alias="version")] = ""
    manifest: Annotated[dict[str, object], Field(alias="run")]
    state: Annotated[TrainingState, Field(alias="progress")]


class CheckpointStore:
    """The files of a training run.

    Args:
        directory: The output directory, whose lock the caller holds.
        settings: The seed, hyperparameters and opponents of this run, as JSON values by stored key.
        opponent_fingerprints: A hash of the play of each opponent.
        start: The network from which the run started, or None.

    Attributes:
        checkpoint_path: The path of the checkpoint.
        agent_path: The path of the latest network.
    """

    def __init__(
        self,
        directory: RunDirectory,
        settings: Mapping[str, object],
        opponent_fingerprints: list[str],
        start: Network | None,
    ) -> None:
        self._directory = directory
        self._settings = settings
        self._opponent_fingerprints = opponent_fingerprints
        self._start = start
        self.checkpoint_path = directory.path / _CHECKPOINT_FILENAME
        self.agent_path = directory.path / _AGENT_FILENAME

    def load_checkpoint(self) -> tuple[TrainingState, dict[str, np.ndarray]]:
        """Read the checkpoint, if there is one.

        Returns:
            The state of the loop and the learner's arrays. For a new run, the arrays are empty.

        Raises:
            InputError: The checkpoint is corrupt or of another run, or a user's file would be overwritten.
        """
        if not self.checkpoint_path.exists():
            output_patterns = [_AGENT_FILENAME, _CURVE_TABLE_FILENAME, _CURVE_PLOT_FILENAME, f"{SNAPSHOT_DIRECTORY}/*"]
            self._directory.reject_unmanaged_files(output_patterns)
            return TrainingState(), {}
        arrays = read_archive(self.checkpoint_path, _ARCHIVE_KIND, FORMAT)
        try:
            document = json.loads(arrays.pop("record").tobytes())
            record = _CheckpointRecord.model_validate(document, by_alias=True, by_name=False)
        except ValidationError as error:
            raise InputError(f"{self.checkpoint_path} is corrupt: {format_validation_error(error)}") from None
        except (KeyError, ValueError) as error:
            raise InputError(f"{self.checkpoint_path} is corrupt: {error!r}") from None
        self._directory.validate_manifest(_OMITTED_SETTINGS | record.manifest, self._settings)
        if record.manifest.get(_FINGERPRINTS_KEY) != self._opponent_fingerprints:
            raise self._directory.make_mismatch_error("its opponents played differently")
        return record.state, arrays

    def save_checkpoint(self, state: TrainingState, learner_arrays: Mapping[str, np.ndarray], agent: Network) -> None:
        """Write the checkpoint from `state` and `learner_arrays`, and then `agent`."""
        manifest = {name: value for name, value in self._settings.items() if _OMITTED_SETTINGS.get(name) != value}
        manifest[_FINGERPRINTS_KEY] = self._opponent_fingerprints
        record = _CheckpointRecord(package_version=get_version(), manifest=manifest, state=state)
        arrays = {"record": np.bytes_(json.dumps(record.model_dump(by_alias=True))), **learner_arrays}
        write_archive(arrays, self.checkpoint_path, _ARCHIVE_KIND, FORMAT)
        self._save_network(agent, self.agent_path)

    def save_snapshot(self, agent: Network, step_count: int) -> None:
        """Write the `agent` after `step_count` steps."""
        self._save_network(agent, self.get_snapshot_path(step_count))

    def save_curve(self, curve: pd.DataFrame) -> None:
        """Write the learning `curve` as a table and as a plot. The checkpoint has it too, so a failure only warns."""
        contents = {
            self._directory.path / _CURVE_TABLE_FILENAME: format_csv(curve).encode(),
            self._directory.path / _CURVE_PLOT_FILENAME: render_figure(plot_learning_curve(curve), "png"),
        }
        try:
            write_derived_files(contents)
        except InputError as error:
            logger.warning(f"{error}. It is out of date. If another program has it open, close it")

    def get_snapshot_path(self, step_count: int) -> Path:
        """Return the path of the agent's snapshot after `step_count` steps."""
        return self._directory.path / SNAPSHOT_DIRECTORY / f"{step_count:010}.npz"

    def _save_network(self, network: Network, path: Path) -> None:
        weights = network.weights
        if self._start is not None:
            # The guard against scoring on training moves must still recognise those of the initial network.
            source = self._start.weights
            weights = dataclasses.replace(
                weights, training_hashes=source.training_hashes, move_sketches=source.move_sketches
            )
        weights.save(path)


def find_snapshots(run_directory: Path) -> dict[int, Path]:
    """Return the file of each snapshot of a run by its step count, in increasing order, or raise `InputError`."""
    paths = [path for path in (run_directory / SNAPSHOT_DIRECTORY).glob("*.npz") if path.stem.isdecimal()]
    if not paths:
        raise InputError(f"{run_directory} has no snapshots: specify the --out directory of fourinarow train")
    return dict(sorted((int(path.stem), path) for path in paths))
