"""Converting an experiment's records to the tables that fitting, rating and the analyses read."""

import contextlib
import dataclasses
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.web.experiment.database import ExperimentDatabase
from experiments.web.experiment.database_connection import get_database_path
from experiments.web.experiment.state import SessionState
from experiments.web.experiment.task import JsonObject
from experiments.web.experiment.tasks import TASKS
from fitting.storage import create_directory, format_csv, write_output_files
from fourinarow_env import InputError

# A question or a link parameter cannot have one of these names. In a table of covariates, `condition` is a key.
RESERVED_PARTICIPANT_COLUMNS = (
    *("participant", "condition", "finished", "first_answer", "last_answer", "status", "group", "order", "bonus"),
    *("consented", "quiz_failures", "puzzle_accuracy", "memory_errors", "turing_accuracy"),
)
_TIMEOUT_COLUMNS = ["participant", "block", "number", "task", "time_limit", "received"]


@dataclasses.dataclass(frozen=True, eq=False)
class Export:
    """The data of an experiment. `docs/reference/export.md` lists the columns.

    Attributes:
        participants: One row per participant who has answered, with their covariates.
        moves: One row per move by a participant against the computer.
        games: One row per finished game.
        choices: One row per choice between two moves.
        evaluations: One row per rating of a position.
        single_moves: One row per move on a set board.
        paired_moves: One row per move in a game between two participants.
        puzzle_moves: One row per move in a puzzle.
        reconstructions: One row per board that was rebuilt from memory.
        turing_judgements: One row per rating of a segment of a game.
        timeouts: One row per move or trial whose time ran out.
        blocks: One row per participant and block that they have started.
        bonuses: One row per participant who has earned a bonus.
    """

    participants: pd.DataFrame
    moves: pd.DataFrame
    games: pd.DataFrame
    choices: pd.DataFrame
    evaluations: pd.DataFrame
    single_moves: pd.DataFrame
    paired_moves: pd.DataFrame
    puzzle_moves: pd.DataFrame
    reconstructions: pd.DataFrame
    turing_judgements: pd.DataFrame
    timeouts: pd.DataFrame
    blocks: pd.DataFrame
    bonuses: pd.DataFrame

    def get_tables_by_filename(self) -> dict[str, pd.DataFrame]:
        """Return the tables by filename. Empty ones are included, so that they replace those of an earlier export."""
        return {f"{name}.csv": table for name, table in vars(self).items()}

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Write every table as a CSV file, replacing any existing file.

        Args:
            directory: The output directory, which is created if necessary.

        Raises:
            InputError: The directory or a file cannot be written.
        """
        create_directory(Path(directory))
        tables = self.get_tables_by_filename()
        write_output_files({Path(directory, name): format_csv(table).encode() for name, table in tables.items()})


def export(file: str | os.PathLike[str], *, finished: bool = False, practice: bool = False) -> Export:
    """Read an experiment's answers as tables. The server may be running, and the database is not modified.

    Args:
        file: The experiment's TOML file or database.
        finished: Whether to exclude participants who have not finished.
        practice: Whether the tables of games and trials have the practice blocks, instead of all the others.

    Returns:
        The tables.

    Raises:
        InputError: The database is missing or unusable, or has no answers to export.
    """
    database_path = get_database_path(Path(file))
    with (
        contextlib.closing(ExperimentDatabase(database_path, is_snapshot=True)) as database,
        database.begin_transaction(),
    ):
        states = {participant.state.participant_id: participant.state for participant in database.read_participants()}
        records = database.read_records()
    if finished:
        records = [record for record in records if states[record["participant"]].status == "finished"]
        if not records:
            raise InputError(f"{database_path} has no answers yet from a participant who has finished")
    if not records:
        raise InputError(f"{database_path} has no answers yet")

    trial_records = [record for record in records if record["practice"] == practice]
    participants = _build_participant_table(states, records)
    return Export(
        participants=participants,
        timeouts=pd.DataFrame([record for record in trial_records if record.get("timeout")], columns=_TIMEOUT_COLUMNS),
        blocks=_build_block_table(records),
        bonuses=participants.loc[participants["bonus"] > 0, ["participant", "bonus"]].reset_index(drop=True),
        **_build_task_tables(trial_records),
    )


def _group_records(records: list[JsonObject], key: str) -> defaultdict[Any, list[JsonObject]]:
    """Group `records` by their value of `key`, in the order of first occurrence."""
    groups = defaultdict(list)
    for record in records:
        groups[record[key]].append(record)
    return groups


def _build_task_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
    """Collect the tables of all tasks. Those with the same name are concatenated."""
    records_by_task = _group_records(records, "task")
    tables: dict[str, pd.DataFrame] = {}
    for task_name, task_type in TASKS.items():
        for name, table in task_type.build_tables(records_by_task[task_name]).items():
            if name not in tables or tables[name].empty:
                tables[name] = table
            elif not table.empty:  # the columns of an empty table have no types, and would erase the other's
                tables[name] = pd.concat([tables[name], table], ignore_index=True)
    return tables


def _build_participant_table(states: dict[str, SessionState], records: list[JsonObject]) -> pd.DataFrame:
    rows = []
    for participant_id, participant_records in _group_records(records, "participant").items():
        state = states[participant_id]
        row = {
            "participant": participant_id,
            "finished": state.status == "finished",
            "first_answer": participant_records[0]["received"],
            "last_answer": participant_records[-1]["received"],
            "status": state.status,
            "group": state.group,
            "order": f"order_{state.order_index + 1}",  # a label, so that a formula does not take it for a quantity
            "bonus": state.bonus,
            **state.link_parameters,
        }
        test_records = [record for record in participant_records if record["task"] and not record["practice"]]
        for task_name, task_records in _group_records(test_records, "task").items():
            row |= TASKS[task_name].summarise_participant(task_records)
        rows.append(row)
    return pd.DataFrame(rows)


def _build_block_table(records: list[JsonObject]) -> pd.DataFrame:
    rows = []
    for participant_id, participant_records in _group_records(records, "participant").items():
        records_by_block = _group_records(participant_records, "block")
        for position, (block_number, block_records) in enumerate(records_by_block.items(), 1):
            scores = [record["score"] for record in block_records if "score" in record]
            rows.append(
                {
                    "participant": participant_id,
                    "block": block_number,
                    "position": position,
                    "task": block_records[-1]["task"],
                    "practice": block_records[-1]["practice"],
                    "score": sum(scores) if scores else None,
                    "ending": next((record["ending"] for record in block_records if "ending" in record), ""),
                    "first_answer": block_records[0]["received"],
                    "last_answer": block_records[-1]["received"],
                }
            )
    return pd.DataFrame(rows).astype({"score": "Int64"})
