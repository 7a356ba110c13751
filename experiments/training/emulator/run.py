"""A resumable training run. Worker processes simulate batches while this process trains on them in order."""

import collections
import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agents.archives import read_archive, select_arrays, write_archive
from agents.network.encoders import Architecture
from experiments.training.emulator.batches import Batch, BatchJob
from experiments.training.emulator.settings import SIZES, TrainingSize
from fitting.emulation import Domain, Emulator
from fitting.execution import Executor, Failure, open_executor
from fitting.models import Model, find_model
from fitting.storage import RunDirectory
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import validate_choices, validate_integer
from fourinarow_env.runtime.installation import require_extra
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import ProgressCallback, track_progress

EMULATOR_FILENAME = "emulator.npz"

_MAX_BATCH_COUNT = 100_000_000
_CHECKPOINT_FILENAME = "checkpoint.npz"
_CHECKPOINT_KIND = "checkpoint of an emulator"
_CHECKPOINT_FORMAT = 1
_CHECKPOINT_INTERVAL_SECONDS = 30
_WEIGHT_PREFIX = "weight."
_OPTIMISER_PREFIX = "optimiser."

_REPLAY_INTERVAL = 32  # batches between two passes over the same batch
_WARM_UP_BATCHES = 50
_DECAY_FRACTION = 0.7  # the learning rate falls linearly to 0 over this final fraction of the batches


def train_emulator(
    model: Model | str,
    out: str | os.PathLike[str],
    *,
    batches: int = 20_000,
    size: str = "small",
    start: str | os.PathLike[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Emulator:
    """Train an emulator for the whole range of a model, on a GPU if there is one.

    Args:
        model: The model, or its name.
        out: A directory that receives `emulator.npz` and a checkpoint, from which the same call resumes.
        batches: The number of batches to simulate and train on.
        size: "small" for a CPU, or "large" for a GPU.
        start: The file of an emulator of the same size and any model, whose weights are the initial ones.
        seed: Seed of the initial weights and of the batches.
        jobs: The number of cores to use, by default all. On a CPU, the result does not depend on it.
        progress: Whether to display progress.

    Returns:
        The emulator.

    Raises:
        InputError: An argument is invalid, the model cannot be emulated, or `out` holds a different run.
    """
    require_extra("rl", "training an emulator")
    validate_choices("size", [size], SIZES)
    batch_count = validate_integer("batches", batches, maximum=_MAX_BATCH_COUNT)
    seed = validate_integer("seed", seed, minimum=0)
    model = find_model(model)
    start_emulator = None if start is None else Emulator.load(start)
    directory = RunDirectory(Path(out), "emulator run")
    with directory.lock(), use_threads(jobs), open_executor(jobs, None) as executor:
        run = TrainingRun(directory, model, SIZES[size], batch_count, seed, start_emulator)
        if progress and run.next_index:
            logger.info(f"Resuming after batch {run.next_index:,} of {batch_count:,}")
        with track_progress("Training", max(batch_count - run.next_index, 1), progress) as on_progress:
            run.train(executor, on_progress)
    return Emulator.load(directory.path / EMULATOR_FILENAME)


class TrainingRun:
    """The state of a run, restored from the checkpoint in its directory if there is one.

    Attributes:
        batch_count: The total number of batches.
        next_index: The index of the first batch that has not been trained on.
    """

    def __init__(
        self,
        directory: RunDirectory,
        model: Model,
        size: TrainingSize,
        batch_count: int,
        seed: int,
        start: Emulator | None,
    ) -> None:
        from experiments.training.emulator.learner import Learner

        self.batch_count = batch_count
        self.next_index = 0
        self._directory = directory
        self._model = model
        self._domain = Domain.from_model(model)
        self._size = size
        self._seed = seed
        self._start_digest = start.digest if start else "none"
        checkpoint_path = directory.path / _CHECKPOINT_FILENAME
        if checkpoint_path.exists():
            arrays = read_archive(checkpoint_path, _CHECKPOINT_KIND, _CHECKPOINT_FORMAT)
            self._validate_checkpoint(arrays)
            self.next_index = int(arrays["next_index"])
            self._learner = Learner(select_arrays(arrays, _WEIGHT_PREFIX))
            self._learner.set_optimiser_state(select_arrays(arrays, _OPTIMISER_PREFIX))
        else:
            directory.reject_unmanaged_files([EMULATOR_FILENAME])
            self._learner = Learner(self._make_initial_weights(start))
        self._recent_batches: collections.deque[Batch] = collections.deque(
            maxlen=(size.pass_count - 1) * _REPLAY_INTERVAL + 1
        )
        self._checkpoint_time = time.monotonic()

    def train(self, executor: Executor, on_progress: ProgressCallback) -> None:
        """Train on the remaining batches, which `executor` simulates, and call `on_progress` with 1 after each."""
        # A resumed run first simulates again the batches that it will replay.
        expected_index = max(self.next_index - (self._size.pass_count - 1) * _REPLAY_INTERVAL, 0)
        pending_batches: dict[int, Batch] = {}

        def handle_result(job: BatchJob, outcome: Batch | Failure) -> None:
            nonlocal expected_index
            if isinstance(outcome, Failure):
                raise InputError(f"cannot simulate the model {self._model.name}: {outcome.cause}")
            pending_batches[job.index] = outcome
            while expected_index in pending_batches:
                self._recent_batches.appendleft(pending_batches.pop(expected_index))
                if expected_index == self.next_index:
                    self._train_on_recent_batches()
                    on_progress(1)
                expected_index += 1

        if self.next_index < self.batch_count:
            executor.run_jobs(self._iterate_jobs(expected_index), handle_result)
        self._save_checkpoint()
        Emulator(self._domain, self._learner.get_weights()).save(self._directory.path / EMULATOR_FILENAME)

    def _iterate_jobs(self, index: int) -> Iterator[BatchJob]:
        while index < self.batch_count:
            yield BatchJob(self._model, self._domain, self._size, self._seed, index)
            index += 1

    def _train_on_recent_batches(self) -> None:
        warm_up_factor = (self.next_index + 1) / _WARM_UP_BATCHES
        decay_factor = (1 - self.next_index / self.batch_count) / _DECAY_FRACTION
        for age in range(0, len(self._recent_batches), _REPLAY_INTERVAL):
            self._learner.take_step(self._recent_batches[age], min(warm_up_factor, decay_factor, 1))
        self.next_index += 1
        if time.monotonic() - self._checkpoint_time > _CHECKPOINT_INTERVAL_SECONDS:
            self._save_checkpoint()

    def _make_initial_weights(self, start: Emulator | None) -> dict[str, np.ndarray]:
        from experiments.training.emulator.learner import make_initial_weights

        architecture = self._size.architecture
        shapes = architecture.get_weight_shapes(len(self._model.free))
        weights = make_initial_weights(shapes, self._seed)
        if start is None:
            return weights
        start_architecture = Architecture.from_weights(start.weights)
        if start_architecture != architecture:
            raise InputError(
                f"start has {start_architecture}, but size requires {architecture}. Pass the size of start"
            )
        # A parameter that the other model lacks starts with no effect.
        embeddings = dict(
            zip([parameter.name for parameter in start.domain.free], start.weights["point_embedding"], strict=True)
        )
        zeros = np.zeros(architecture.point_channel_count, np.float32)
        point_embedding = np.stack([embeddings.get(parameter.name, zeros) for parameter in self._model.free])
        return {name: start.weights[name] for name in shapes} | {"point_embedding": point_embedding}

    def _describe_configuration(self) -> dict[str, str]:
        return {
            "size": str(tuple(self._size)),
            "batches": str(self.batch_count),
            "seed": str(self._seed),
            "start": self._start_digest,
        }

    def _validate_checkpoint(self, arrays: dict[str, np.ndarray]) -> None:
        if str(arrays["domain"]) != self._domain.model_dump_json():
            raise self._directory.make_mismatch_error(f"its model differs from {self._model.name}")
        configuration = self._describe_configuration()
        self._directory.validate_manifest({name: str(arrays[name]) for name in configuration}, configuration)

    def _save_checkpoint(self) -> None:
        weights = self._learner.get_weights()
        if not all(np.isfinite(weight).all() for weight in weights.values()):
            raise InputError(f"training diverged before batch {self.next_index:,}. Try another seed")
        arrays = {
            **self._describe_configuration(),
            "domain": self._domain.model_dump_json(),
            "next_index": self.next_index,
            **{_WEIGHT_PREFIX + name: array for name, array in weights.items()},
            **{_OPTIMISER_PREFIX + name: array for name, array in self._learner.get_optimiser_state().items()},
        }
        write_archive(arrays, self._directory.path / _CHECKPOINT_FILENAME, _CHECKPOINT_KIND, _CHECKPOINT_FORMAT)
        self._checkpoint_time = time.monotonic()
