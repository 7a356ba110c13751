"""The contents of an experiment's database: participants, their answers, and the matches of pairs."""

import contextlib
import datetime
import hashlib
import json
import os
import secrets
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from experiments.web.experiment.database_connection import DatabaseConnection, get_database_path
from experiments.web.experiment.schedule import Assignment
from experiments.web.experiment.state import Match, SessionState
from experiments.web.experiment.task import JsonObject, Transition
from fourinarow_env import InputError


class AccessDeniedError(InputError):
    """This browser may not act for this participant. The page displays the message to the participant."""


class ParticipantActivity(NamedTuple):
    """One participant's progress. The times are in ISO 8601 format, in UTC.

    Attributes:
        state: The current state, without its match and seed.
        joined: When they first opened their link. It is None if format 1 stored them and they did not answer.
        last_answer: When their last step was stored, or None if there is none.
    """

    state: SessionState
    joined: str | None
    last_answer: str | None


class ExperimentDatabase(DatabaseConnection):
    """The queries on an experiment's database. Call each inside `begin_transaction`."""

    def bind_fingerprint(self, fingerprint: str) -> int:
        """Bind the database to an experiment. The first stored answer makes the binding permanent.

        Args:
            fingerprint: The result of `Experiment.compute_fingerprint`.

        Returns:
            A secret seed, which changes only with the fingerprint.

        Raises:
            InputError: The database contains answers and has another fingerprint.
        """
        if row := self._fetch_row("SELECT seed FROM experiment WHERE design = ?", fingerprint):
            return int(row[0])
        if self._fetch_row("SELECT 1 FROM answers"):
            raise InputError(
                f"{self._path} contains answers to other blocks or opponents than the TOML file specifies. "
                "Undo the change, or rename the TOML file to start a new database"
            )
        seed = secrets.randbits(64)
        self._connection.execute("DELETE FROM participants")  # their groups and orders belong to the previous design
        self._connection.execute("DELETE FROM experiment")
        self._connection.execute("INSERT INTO experiment VALUES (?, ?)", (fingerprint, str(seed)))
        return seed

    def ensure_researcher_token(self) -> str:
        """Return the secret that grants access to the researcher's page, after creating it if there is none."""
        if row := self._fetch_row("SELECT token FROM researcher"):
            return row[0]
        token = secrets.token_hex(16)
        self._connection.execute("INSERT INTO researcher VALUES (?)", (token,))
        return token

    def has_participant(self, participant_id: str) -> bool:
        """Return whether `participant_id` has joined."""
        return self._fetch_row("SELECT 1 FROM participants WHERE id = ?", participant_id) is not None

    def count_participants(self) -> int:
        """Return the number of IDs that have joined."""
        return self._fetch_row("SELECT count(*) FROM participants")[0]

    def count_assignments(self) -> Counter[Assignment]:
        """Count the participants in each cell of the design, except those who declined or were screened out."""
        rows = self._connection.execute(
            "SELECT json_extract(place, '$.group'), json_extract(place, '$.order'), count(*) FROM participants"
            " WHERE json_extract(place, '$.exit') IS NULL GROUP BY 1, 2"
        )
        return Counter({Assignment(group, order_index): count for group, order_index, count in rows})

    def add_participant(self, state: SessionState) -> None:
        """Add the participant with the initial `state`. Their ID is not yet bound to a key."""
        self._connection.execute(
            "INSERT INTO participants (id, step, place, joined) VALUES (?, 0, ?, ?)",
            (state.participant_id, state.to_json(), _format_current_time()),
        )

    def bind_key(self, participant_id: str, key: str) -> None:
        """Bind `participant_id` to a browser's secret `key`, unless the ID is bound or was released from that key."""
        self._connection.execute(
            "UPDATE participants SET key_sha256 = :hash"
            " WHERE id = :id AND key_sha256 IS NULL AND released_key_sha256 IS NOT :hash",
            {"id": participant_id, "hash": _hash_key(key)},
        )

    def release_key(self, participant_id: str) -> None:
        """Unbind `participant_id` from its browser, or raise `InputError` if the ID is unknown."""
        query = "UPDATE participants SET released_key_sha256 = key_sha256, key_sha256 = NULL WHERE id = ?"
        if not self._connection.execute(query, (participant_id,)).rowcount:
            raise InputError(f"{self._path} has no participant {participant_id!r}")

    def read_state(self, participant_id: str, key: str) -> SessionState:
        """Return the state of `participant_id`, or raise `AccessDeniedError` if the ID is not bound to `key`."""
        row = self._fetch_row(
            "SELECT key_sha256, released_key_sha256, place, matches.state FROM participants"
            " LEFT JOIN matches ON matches.id = json_extract(place, '$.match_id') WHERE participants.id = ?",
            participant_id,
        )
        if row is None:
            raise AccessDeniedError("The study has been restarted. Please reload this page.")
        bound_hash, released_hash, state_json, match_json = row
        key_hash = _hash_key(key)
        if key_hash == released_hash:
            raise AccessDeniedError("The experimenter has moved your session. Please continue in your other browser.")
        if key_hash != bound_hash:
            raise AccessDeniedError("This id is in use in another browser. Continue there, or ask the experimenter.")
        match = Match.from_json(match_json) if match_json else None
        return SessionState.from_json(state_json).replace_fields(participant_id=participant_id, match=match)

    def add_transitions(self, states: Sequence[SessionState], transitions: Sequence[Transition]) -> bool:
        """Store the `transitions` from `states`, unless another request has changed one of those or its match.

        Returns:
            Whether they were stored. Either all are, or none.
        """
        if not all(map(self._is_current, states)):
            return False
        received_time = _format_current_time()
        for state, record in transitions:
            self._connection.execute(
                "UPDATE participants SET step = ?, place = ? WHERE id = ?",
                (state.step, state.to_json(), state.participant_id),
            )
            self._connection.execute(
                "INSERT INTO answers VALUES (?, ?, ?, ?)",
                (state.participant_id, state.step - 1, received_time, json.dumps(record)),
            )
            if state.match:
                self._connection.execute("REPLACE INTO matches VALUES (?, ?)", (state.match_id, state.match.to_json()))
        return True

    def read_participants(self) -> list[ParticipantActivity]:
        """Return everybody who has joined, in the order of their IDs."""
        rows = self._connection.execute(
            "SELECT id, place, joined, received FROM participants"
            " LEFT JOIN answers ON participant = id AND answers.step = participants.step - 1 ORDER BY id"
        )
        return [
            ParticipantActivity(
                SessionState.from_json(state_json).replace_fields(participant_id=participant_id), *times
            )
            for participant_id, state_json, *times in rows
        ]

    def read_records(self) -> list[JsonObject]:
        """Return all records by participant and step, with `participant` and `received` added."""
        rows = self._connection.execute("SELECT participant, received, record FROM answers ORDER BY participant, step")
        return [
            {"participant": participant_id, "received": received_time, **json.loads(record_json)}
            for participant_id, received_time, record_json in rows
        ]

    def _is_current(self, state: SessionState) -> bool:
        query = "SELECT 1 FROM participants WHERE id = ? AND step = ?"
        if not self._fetch_row(query, state.participant_id, state.step):
            return False
        if state.match is None:
            return True
        [match_json] = self._fetch_row("SELECT state FROM matches WHERE id = ?", state.match_id)
        return Match.from_json(match_json) == state.match

    def _fetch_row(self, query: str, *parameters: object) -> Any:
        """Return the first row of `query`, or None if there is none."""
        return self._connection.execute(query, parameters).fetchone()


def release_participant(experiment: str | os.PathLike[str], participant: str) -> None:
    """Allow a participant to continue in another browser.

    The next browser to join with the ID is bound to it. The previous browser is refused until the next release.

    Args:
        experiment: The experiment's TOML file or database. The server may be running.
        participant: The participant's ID.

    Raises:
        InputError: The database is missing or unusable, or has no such participant.
    """
    database_path = get_database_path(Path(experiment))
    with contextlib.closing(ExperimentDatabase(database_path)) as database, database.begin_transaction():
        database.release_key(participant)


def _hash_key(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _format_current_time() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
