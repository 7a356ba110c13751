"""Building exported tables from stored records, for the tasks."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from experiments.analysis.dwell_table import DWELL_COLUMNS
from experiments.web.experiment.task import JsonObject
from fitting.data import COLOURS, GAME_COLUMNS, WINNER_LABELS, format_bitboards
from fourinarow_env.rules import SQUARE_COUNT

TIMING_COLUMNS = ["response_time", "block", "number", "received"]

_OUTCOMES_BY_REWARD = {1: "win", 0: "draw", -1: "loss"}
# Control characters, line separators, and lone surrogates, which UTF-8 cannot encode.
_UNPRINTABLE_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")


def sanitise_text(text: str) -> str:
    """Return a participant's `text` as one line that a CSV file can contain."""
    return _UNPRINTABLE_CHARACTERS.sub(" ", text).strip()


def select_answered(records: list[JsonObject], phase: str) -> list[JsonObject]:
    """Return the `records` of `phase` that were answered in time."""
    return [record for record in records if record["phase"] == phase and not record.get("timeout")]


def compute_mean_score(records: list[JsonObject]) -> float | None:
    """Return the mean `score` of the `records` that have one, or None if none has."""
    scores = [record["score"] for record in records if "score" in record]
    return float(np.mean(scores)) if scores else None


def make_table(rows: list[JsonObject], columns: Sequence[str], board_columns: Sequence[str] = COLOURS) -> pd.DataFrame:
    """Build a table from records.

    Args:
        rows: The records, with any derived cells added.
        columns: The keys to include. Two are omitted if no row has a value: `condition`, because a file of moves must
            have one on every row or on none, and `time_limit`.
        board_columns: The keys whose values are bitboards, to format as strings.

    Returns:
        The table, followed by the dwell times if any row has them.
    """
    unused_columns = [name for name in ("condition", "time_limit") if not any(row.get(name) for row in rows)]
    table = pd.DataFrame(rows, columns=[name for name in columns if name not in unused_columns])
    for name in board_columns:
        table[name] = format_bitboards(table[name].to_numpy(np.int64))
    if "response_time" in table:
        table["response_time"] = table["response_time"].astype(float)
    if not any(row.get("dwell") for row in rows):
        return table
    dwell_times = [row.get("dwell") or [np.nan] * SQUARE_COUNT for row in rows]
    return table.join(pd.DataFrame(dwell_times, columns=DWELL_COLUMNS))


def label_conditions(records: list[JsonObject], default_label: str) -> list[JsonObject]:
    """Append each record's time limit to its `condition`. If only some have either, the others get `default_label`."""
    labels = []
    for record in records:
        limit_label = f"limit_{record['time_limit']:g}s" if record.get("time_limit") else ""
        labels.append(f"{record['condition']} {limit_label}".strip())
    if any(labels):
        labels = [label or default_label for label in labels]
    return [record | {"condition": label} for record, label in zip(records, labels, strict=True)]


def make_set_board_move_table(records: list[JsonObject], extra_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Build a file of moves, with folds and `extra_columns`, from the `records` of moves on set boards."""
    rows = [record | {"move": record["answer"]} for record in label_conditions(records, "no_condition")]
    return make_table(rows, ["participant", "condition", "fold", *COLOURS, "move", *TIMING_COLUMNS, *extra_columns])


def make_game_move_table(records: list[JsonObject]) -> pd.DataFrame:
    """Build a file of moves from the `records` of games, which have a `game` ID and, once it is over, a `reward`."""
    outcomes = {
        (record["game"], record["participant"]): _OUTCOMES_BY_REWARD[record["reward"]]
        for record in records
        if record.get("reward") is not None
    }
    rows = [
        record | {"move": record["answer"], "outcome": outcomes.get((record["game"], record["participant"]))}
        for record in records
        if record.get("answer") is not None
    ]
    columns = ["participant", "condition", *COLOURS, "move", *TIMING_COLUMNS, "opponent", "outcome", "game"]
    return make_table(rows, columns)


def make_game_table(results: list[JsonObject]) -> pd.DataFrame:
    """Build a file of games from `results`: their last records, with the `players` by colour and the `winner` added."""
    opening_length = 0  # games start from the empty board
    copied_columns = ["condition", "timeout", "game", "block", "number"]
    rows = []
    for result in results:
        moves = " ".join(map(str, result["moves"]))
        copied_cells = [result[name] for name in copied_columns]
        rows.append([*result["players"], WINNER_LABELS[result["winner"]], opening_length, moves, *copied_cells])
    return pd.DataFrame(rows, columns=[*GAME_COLUMNS, *copied_columns])
