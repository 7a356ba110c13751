"""A tournament's directory. The archives in `played` are the record, and the tables and the plot derive from them."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agents.archives import read_archive, write_archive
from experiments.ratings import rating
from experiments.tournaments.schedule import Schedule
from fitting.data import format_pgn
from fitting.storage import RunDirectory, format_csv, format_validation_error, list_record_files, write_derived_files
from fourinarow_env import Games, InputError
from fourinarow_env.runtime.array_types import Ints
from fourinarow_env.runtime.log import logger

FORMAT = 1
ARCHIVE_DIRECTORY = "played"

_ARCHIVE_KIND = "fourinarow tournament's games"
_ARCHIVE_STEM = re.compile(r"\d{6,}")
_TABLE_FILENAME = "games.csv"
_PGN_FILENAME = "games.pgn"
_NOT_FOUND = -1  # as `pandas.Index.get_indexer` reports it


class TournamentManifest(BaseModel):
    """The JSON array `record` of each archive, in format 1. The aliases are the stored keys.

    Attributes:
        package_version: The version of fourinarow that wrote it. It is not compared.
        games_per_pair: The `games` argument of the tournament.
        opening_length: Its `openings` argument.
        seed: Its seed.
        agent_fingerprints: By agent name. The archive's array `players` holds indices into this order.
    """

    model_config = ConfigDict(frozen=True, validate_by_name=True, validate_by_alias=False)

    package_version: Annotated[str, Field(alias="version")] = ""
    games_per_pair: Annotated[int, Field(alias="games")]
    opening_length: Annotated[int | None, Field(alias="openings")]
    seed: Annotated[int, Field(alias="seed")]
    agent_fingerprints: Annotated[dict[str, str], Field(alias="agents")]

    def dump_settings(self) -> dict[str, object]:
        """Return the values that all games of a tournament share, by stored key."""
        return self.model_dump(by_alias=True, exclude={"package_version", "agent_fingerprints"})


class TournamentStore:
    """The stored games of a tournament.

    Args:
        directory: The output directory, whose lock the caller holds.
        manifest: The settings of this run, with a fingerprint for each agent that can play.
        names: The names of all entrants, in the order of the schedule's indices.
    """

    def __init__(self, directory: RunDirectory, manifest: TournamentManifest, names: Sequence[str]) -> None:
        self._directory = directory
        self._manifest = manifest
        self._names = names
        self._archive_directory = directory.path / ARCHIVE_DIRECTORY
        self._archive_paths = list_record_files(self._archive_directory, ".npz", _ARCHIVE_STEM)
        archive_indices = [int(path.stem) for path in self._archive_paths if path.stem.isdecimal()]
        self._next_archive_index = max(archive_indices, default=0) + 1

    def load_games(self, schedule: Schedule, games: Games) -> None:
        """Copy the scheduled games that are already stored into `games`.

        Args:
            schedule: The schedule of this run.
            games: One entry per scheduled game, modified in place.

        Raises:
            InputError: An archive is corrupt or of another tournament, or a user's file would be overwritten.
        """
        if not self._archive_paths:
            self._directory.reject_unmanaged_files([_TABLE_FILENAME, _PGN_FILENAME, *rating.OUTPUT_FILENAMES])
        scheduled_ids = pd.Index(self._compute_game_ids(schedule.players, schedule.rounds))
        unscheduled_count = 0
        for path in self._archive_paths:
            arrays = read_archive(path, _ARCHIVE_KIND, FORMAT)
            try:
                unscheduled_count += self._copy_archive(arrays, scheduled_ids, games)
            except InputError:
                raise
            except ValidationError as error:
                raise InputError(f"{path} is corrupt: {format_validation_error(error)}") from None
            except (IndexError, KeyError, TypeError, ValueError) as error:
                raise InputError(f"{path} is corrupt: {error!r}") from None
        if unscheduled_count:
            logger.warning(
                f"{unscheduled_count:,} saved games of other pairs stay in {self._archive_directory}, "
                "but are excluded from the results"
            )

    def add_games(self, schedule: Schedule, rows: Ints, games: Games) -> None:
        """Write the finished `games` at `rows` of `schedule` to a new archive."""
        entrant_indices, local_indices = np.unique(schedule.players[rows], return_inverse=True)
        names = [self._names[index] for index in entrant_indices]
        fingerprints = {name: self._manifest.agent_fingerprints[name] for name in names}
        manifest = self._manifest.model_copy(update={"agent_fingerprints": fingerprints})
        arrays = {
            "record": np.bytes_(json.dumps(manifest.model_dump(by_alias=True))),
            "players": local_indices.reshape(-1, 2).astype(np.int32),
            "numbers": schedule.rounds[rows].astype(np.int32),
            "moves": games.moves[rows],
            "winners": games.winners[rows].astype(np.int8),
        }
        write_archive(arrays, self._archive_directory / f"{self._next_archive_index:06}.npz", _ARCHIVE_KIND, FORMAT)
        self._next_archive_index += 1

    def write_results(self, games_table: pd.DataFrame, ratings: rating.Ratings) -> None:
        """Write `games_table` as CSV and PGN, and the tables and plot of `ratings`."""
        contents = {
            self._directory.path / _TABLE_FILENAME: format_csv(games_table).encode(),
            self._directory.path / _PGN_FILENAME: format_pgn(games_table).encode(),
            **ratings.render_files(self._directory.path),
        }
        write_derived_files(contents)

    def _copy_archive(self, arrays: Mapping[str, np.ndarray], scheduled_ids: pd.Index[int], games: Games) -> int:
        """Copy the scheduled games of one archive into `games`, and return the number of its other games."""
        record = json.loads(arrays["record"].tobytes())
        manifest = TournamentManifest.model_validate(record, by_alias=True, by_name=False)
        self._validate_manifest(manifest)
        entrant_indices = pd.Index(self._names).get_indexer(pd.Index(list(manifest.agent_fingerprints)))
        players = entrant_indices[arrays["players"]]
        rows = scheduled_ids.get_indexer(pd.Index(self._compute_game_ids(players, arrays["numbers"])))
        is_scheduled = (rows != _NOT_FOUND) & (players != _NOT_FOUND).all(axis=1)
        games.moves[rows[is_scheduled]] = arrays["moves"][is_scheduled]
        games.winners[rows[is_scheduled]] = arrays["winners"][is_scheduled]
        return int((~is_scheduled).sum())

    def _compute_game_ids(self, players: Ints, rounds: Ints) -> Ints:
        """Encode each game's round, Black and White as one integer."""
        entrant_count = len(self._names)
        return (rounds.astype(np.int64) * entrant_count + players[:, 0]) * entrant_count + players[:, 1]

    def _validate_manifest(self, stored: TournamentManifest) -> None:
        self._directory.validate_manifest(stored.dump_settings(), self._manifest.dump_settings())
        for name, fingerprint in stored.agent_fingerprints.items():
            if self._manifest.agent_fingerprints.get(name, fingerprint) != fingerprint:
                raise self._directory.make_mismatch_error(f"{name} played differently in it")
