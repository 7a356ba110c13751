"""The output directory of a resumable run: a study, a tournament, a training run, a recovery or a leaderboard.

Each kind of run has its own payload files. What they share is here: one writer at a time, no overwriting of files
that the run did not create, and no resuming with a different configuration.
"""

import contextlib
import dataclasses
import errno
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import filelock

from fourinarow_env import InputError
from fourinarow_env.runtime.limits import validate_path_length

STUDY_RECORDS_DIRECTORY = "fits"
STUDY_TABLE_FILENAME = "fits.csv"
STUDY_PRIORS_FILENAME = "priors.csv"
STUDY_RECORD_STEM = re.compile(r"[0-9a-f]{16}")

_LOCK_FILENAME = ".lock"
_SOFT_LOCK_FILENAME = ".lock.pid"  # not `.lock`, which outlives its run and would count as a held soft lock
_SOFT_LOCK_TIMEOUT_SECONDS = 0.2  # allows another attempt after the lock of a dead process is removed
_FLOCK_UNSUPPORTED_ERRNOS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)


@dataclasses.dataclass(frozen=True)
class RunDirectory:
    """The output directory of one run.

    Attributes:
        path: The directory, which need not exist yet.
        kind: What runs in it, for error messages, such as "tournament".
    """

    path: Path
    kind: str

    @contextlib.contextmanager
    def lock(self, *subdirectories: str) -> Iterator[None]:
        """Create the directory and exclude other writers. The lock is released if the process dies.

        Args:
            *subdirectories: Names of subdirectories to create too.

        Raises:
            InputError: The directory cannot be created, or another run holds the lock.
        """
        create_directory(self.path)
        for name in subdirectories:
            create_directory(self.path / name)
        try:
            acquired_lock = _acquire_lock(self.path)
        except OSError as error:
            raise _make_unusable_error(self.path, error) from None
        with acquired_lock:
            yield

    def reject_unmanaged_files(self, patterns: Iterable[str]) -> None:
        """Protect existing files from a new run. Call this if the directory holds no record of an earlier run.

        Args:
            patterns: Filenames or glob patterns, relative to the directory, of the files that the run will write.

        Raises:
            InputError: A file matches.
        """
        matching_paths = [path for pattern in patterns for path in sorted(self.path.glob(pattern))]
        existing_paths = [path for path in matching_paths if not path.name.startswith(".")]
        if existing_paths:
            filename = existing_paths[0].relative_to(self.path)
            raise InputError(
                f"{self.path} contains {filename}, which this {self.kind} would overwrite. Choose another directory"
            )

    def validate_manifest(self, stored: Mapping[str, object], current: Mapping[str, object]) -> None:
        """Validate that a stored run has the configuration of the current one.

        Args:
            stored: The stored values. An entry that it lacks was added after the run was stored, and is not compared.
            current: The values of the current run, by the names that users know.

        Raises:
            InputError: A value differs. The message names the entry and both values.
        """
        for name, value in current.items():
            if name in stored and stored[name] != value:
                raise self.make_mismatch_error(f"it has {name} {stored[name]}, not {value}")

    def make_mismatch_error(self, difference: str) -> InputError:
        """Return the error for a stored run that cannot be resumed because of `difference`."""
        return InputError(f"{self.path} holds a different {self.kind}: {difference}. Choose another directory")


def create_directory(path: Path) -> None:
    """Create the directory `path` and its parents if they do not exist, or raise `InputError`."""
    validate_path_length(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _make_unusable_error(path, error) from None


def is_study_directory(path: Path) -> bool:
    """Return whether `fit` wrote to `path`. A subdirectory called `fits` is not enough, as labs have their own."""
    records_directory = path / STUDY_RECORDS_DIRECTORY
    if not records_directory.is_dir():
        return False
    if (path / _LOCK_FILENAME).exists() or (path / STUDY_TABLE_FILENAME).exists():
        return True
    return any(STUDY_RECORD_STEM.fullmatch(record.stem) for record in records_directory.glob("*.json"))


def _acquire_lock(directory: Path) -> contextlib.AbstractContextManager[object]:
    """Lock `directory` through the operating system, or with a PID file if its file system has no `flock`."""
    try:
        return filelock.FileLock(directory / _LOCK_FILENAME, blocking=False, fallback_to_soft=False).acquire()
    except filelock.Timeout:
        raise InputError(f"another run is writing to {directory}") from None
    except OSError as error:
        if error.errno not in _FLOCK_UNSUPPORTED_ERRNOS:
            raise
    lock_path = directory / _SOFT_LOCK_FILENAME
    try:
        return filelock.SoftFileLock(lock_path, timeout=_SOFT_LOCK_TIMEOUT_SECONDS).acquire()
    except filelock.Timeout:
        raise InputError(
            f"another run is writing to {directory}, or was killed on another host. "
            f"If no run is active, delete {lock_path}"
        ) from None


def _make_unusable_error(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot use {path} as an output directory: {error.strerror}")
