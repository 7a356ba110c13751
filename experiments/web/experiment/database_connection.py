"""Opening an experiment's SQLite file, and running durable transactions on it."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from experiments.web.experiment.database_format import migrate, validate_format
from fourinarow_env import InputError

# With a rollback journal the database file is complete after every commit, so a copy of that file loses nothing.
_DURABILITY_PRAGMAS = ("journal_mode = TRUNCATE", "synchronous = FULL", "fullfsync = ON")


class StorageError(InputError):
    """The database is corrupt, locked or on a full disk."""


def get_database_path(experiment_path: Path) -> Path:
    """Return the path of the database next to the TOML file `experiment_path`."""
    if experiment_path.is_dir():
        raise InputError(f"{experiment_path} is a directory: pass the experiment's TOML file")
    return experiment_path.with_suffix(".sqlite")


class DatabaseConnection:
    """A connection to the database of one experiment, for one thread at a time."""

    def __init__(self, path: Path, *, create: bool = False, is_snapshot: bool = False) -> None:
        """Open a database, and migrate it to the current format.

        Args:
            path: The SQLite file.
            create: Whether to create the database if the file is missing or empty.
            is_snapshot: Whether to work on a copy in memory, which neither changes the file nor keeps it locked.

        Raises:
            InputError: The file is missing or unusable, belongs to another application, or has a newer format.
        """
        if not (create or path.is_file()):
            raise InputError(f"{path} does not exist: this experiment has not been served from this directory")
        self._path = path
        with self._translate_sqlite_errors(), contextlib.ExitStack() as cleanup:
            self._connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
            cleanup.callback(self.close)
            validate_format(self._connection, path, allows_empty=create)
            if is_snapshot:
                with contextlib.closing(self._connection) as file_connection:
                    self._connection = sqlite3.connect(":memory:", isolation_level=None)
                    file_connection.backup(self._connection)
            for pragma in _DURABILITY_PRAGMAS:
                self._connection.execute(f"PRAGMA {pragma}")
            with self.begin_transaction():
                migrate(self._connection)
            cleanup.pop_all()

    def close(self) -> None:
        """Close the connection."""
        self._connection.close()

    @contextlib.contextmanager
    def begin_transaction(self) -> Iterator[None]:
        """Commit to disk on exit, or roll back on an exception. An SQLite error becomes a `StorageError`."""
        with self._translate_sqlite_errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    @contextlib.contextmanager
    def _translate_sqlite_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StorageError(f"cannot use {self._path}: {error}") from None
