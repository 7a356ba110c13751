"""A training run's log for TensorBoard. Importing this needs the `rl` extra."""

from collections.abc import Mapping
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from fourinarow_env.runtime.atomic import convert_write_errors

_LOG_DIRECTORY = "tensorboard"


class ScalarLog:
    """Event files in a subdirectory of `run_directory`. Nothing is created until a value is added."""

    def __init__(self, run_directory: Path) -> None:
        self._path = run_directory / _LOG_DIRECTORY
        self._writer: SummaryWriter | None = None

    def add_scalars(self, values: Mapping[str, float], step_count: int) -> None:
        """Write `values`, by tag, at `step_count`. Raise `InputError` if the files cannot be written."""
        with convert_write_errors(self._path):
            if self._writer is None:
                # An interrupted run may have logged steps after its checkpoint, which `purge_step` hides.
                self._writer = SummaryWriter(self._path, purge_step=step_count)
            for tag, value in values.items():
                self._writer.add_scalar(tag, value, step_count)
            self._writer.flush()

    def close(self) -> None:
        """Close the current file."""
        if self._writer is not None:
            self._writer.close()
