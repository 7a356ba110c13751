"""The tables of an experiment's SQLite database, and the migration from each format to the next."""

import sqlite3
from pathlib import Path

from fourinarow_env import InputError

APPLICATION_ID = 0x34494152  # "4IAR"

# The column `design` is the experiment's fingerprint, and `place` is a `SessionState` as JSON.
_CREATE_FORMAT_1 = (
    "CREATE TABLE experiment (design TEXT NOT NULL, seed TEXT NOT NULL)",
    "CREATE TABLE participants (id TEXT PRIMARY KEY, key_sha256 TEXT, step INTEGER NOT NULL, place TEXT NOT NULL)",
    "CREATE TABLE answers (participant TEXT NOT NULL, step INTEGER NOT NULL, received TEXT NOT NULL,"
    " record TEXT NOT NULL, PRIMARY KEY (participant, step))",
    f"PRAGMA application_id = {APPLICATION_ID}",
)
_MIGRATE_TO_FORMAT_2 = (
    "ALTER TABLE participants ADD COLUMN released_key_sha256 TEXT",
    "ALTER TABLE participants ADD COLUMN joined TEXT",
    "UPDATE participants SET joined = (SELECT min(received) FROM answers WHERE participant = id)",
    "CREATE TABLE matches (id TEXT PRIMARY KEY, state TEXT NOT NULL)",
    "CREATE TABLE researcher (token TEXT NOT NULL)",
    # Records gain the keys that format 1 implied by their phase, answer and reward.
    """UPDATE answers SET record = json_set(record, '$.practice', json('false'), '$.task',
        CASE json_extract(record, '$.phase')
            WHEN 'move' THEN 'games' WHEN 'over' THEN 'games' WHEN 'choice' THEN 'choices'
            WHEN 'rating' THEN 'evaluations' WHEN 'single_move' THEN 'single_moves'
        END)""",
    """UPDATE answers SET record = json_set(record, '$.timeout',
        json(iif(json_extract(record, '$.answer') IS NULL, 'true', 'false')))
        WHERE json_extract(record, '$.phase') = 'move'""",
    """UPDATE answers SET record = json_set(record, '$.score', json_extract(record, '$.reward') = 1)
        WHERE json_extract(record, '$.reward') IS NOT NULL""",
)
_MIGRATIONS = (_CREATE_FORMAT_1, _MIGRATE_TO_FORMAT_2)  # indexed by the format to which they apply
FORMAT_VERSION = len(_MIGRATIONS)


def validate_format(connection: sqlite3.Connection, path: Path, *, allows_empty: bool) -> None:
    """Raise `InputError` unless `connection` to `path` has a known format or, with `allows_empty`, no content."""
    version = _read_pragma(connection, "user_version")
    is_empty = version == 0 and connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None
    if _read_pragma(connection, "application_id") != APPLICATION_ID and not (is_empty and allows_empty):
        raise InputError(f"{path} is not an experiment's database")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, which needs a newer fourinarow")


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the database on `connection` to the current format. The caller must have begun a transaction."""
    for version in range(_read_pragma(connection, "user_version"), FORMAT_VERSION):
        for statement in _MIGRATIONS[version]:
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {version + 1}")


def _read_pragma(connection: sqlite3.Connection, name: str) -> int:
    return connection.execute(f"PRAGMA {name}").fetchone()[0]
