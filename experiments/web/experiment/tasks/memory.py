"""Reconstructing a board from memory."""

from pathlib import Path
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from experiments.analysis.positions import find_positions
from experiments.web.common.board_view import serialize_board
from experiments.web.experiment.block_config import ScoredBlockConfig, Seconds
from experiments.web.experiment.state import SessionState
from experiments.web.experiment.stimuli import Stimulus, load_stimuli
from experiments.web.experiment.tables import TIMING_COLUMNS, make_table
from experiments.web.experiment.task import TIME_DECIMALS, Answer, JsonObject
from experiments.web.experiment.trial_task import PositionsBlockConfig, TrialTask
from fitting.data import COLOURS
from fourinarow_env import Board, InputError
from fourinarow_env.rules import count_stones

_DEFAULT_TRIAL_COUNT = 20
_STANDARD_STONE_COUNTS = range(10, 19)
_MEMORISE = "memorise"
_RECALL = "recall"
_RECALLED_COLUMNS = ("recalled_black", "recalled_white")
_ERROR_COLUMNS = ("missed", "added", "wrong_colour")


class MemoryConfig(PositionsBlockConfig, ScoredBlockConfig):
    """The keys of the task `memory`."""

    display_seconds: Annotated[Seconds, Field(alias="display_seconds")] = 5.0
    delay_seconds: Annotated[float, Field(alias="delay_seconds", ge=0, le=3600)] = 1.0


class _Reconstruction(BaseModel, strict=True, extra="forbid"):
    """The page's answer. `retention_time` is how long the board had been hidden, or None after a reload."""

    marks: Annotated[str, Field(pattern=r"^[XO.]{36}$")]
    retention_time: Annotated[float | None, Field(ge=0, le=1e8)] = None


class MemoryTask(TrialTask[MemoryConfig, Stimulus]):
    """Trials in which a board is displayed, hidden and rebuilt. The score is 1 for an exact reconstruction."""

    config_type = MemoryConfig
    phases = ("ready", _MEMORISE, _RECALL)
    standard_instructions = (
        "You will see positions from games, each for a few seconds. Then rebuild it from memory on an empty board. "
        "Select a square once for a black stone, again for a white stone, and a third time to empty it."
    )

    @override
    def load_stimuli(self, directory: Path) -> list[Stimulus]:
        if self.config.positions_file:
            return load_stimuli(self.config, directory)
        # Choices and evaluations take their standard boards from the start, so those at the end are new to everybody.
        boards = find_positions(None).boards[::-1]
        boards = boards[np.isin(count_stones(boards), _STANDARD_STONE_COUNTS)]
        trial_count = self.config.trial_count or _DEFAULT_TRIAL_COUNT
        return [Stimulus(black, white, []) for black, white in boards[:trial_count].tolist()]

    @override
    def build_trial_view(self, state: SessionState, stimulus: Stimulus) -> JsonObject:
        # The board is sent in one phase only, so a reload does not reveal it again.
        if state.phase == _MEMORISE:
            return {"board": serialize_board(stimulus.board), "limit": self.config.display_seconds}
        return {"delay": self.config.delay_seconds}

    @override
    def build_record(self, state: SessionState, stimulus: Stimulus, answer: Answer, *, is_timeout: bool) -> JsonObject:
        try:
            reconstruction = _Reconstruction.model_validate(answer.value)
        except ValidationError:
            raise InputError("answer must have `marks`, which are 36 of the symbols X, O and '.'") from None
        # When the time runs out, the page submits the stones that have been placed, and they are scored.
        recalled_board = Board.from_text(reconstruction.marks)
        retention_time = reconstruction.retention_time
        return {
            "black": stimulus.black,
            "white": stimulus.white,
            "recalled_black": recalled_board.black,
            "recalled_white": recalled_board.white,
            "retention_time": None if retention_time is None else round(retention_time, TIME_DECIMALS),
            "score": int(recalled_board == stimulus.board),
        }

    @staticmethod
    @override
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        rows = [
            record | _count_errors(record) | {"correct": record["score"]}
            for record in records
            if record["phase"] == _RECALL
        ]
        board_columns = [*COLOURS, *_RECALLED_COLUMNS]
        result_columns = [*_ERROR_COLUMNS, "correct", "timeout", "retention_time"]
        columns = ["participant", *board_columns, *result_columns, *TIMING_COLUMNS, "time_limit"]
        return {"reconstructions": make_table(rows, columns, board_columns)}

    @staticmethod
    @override
    def summarise_participant(records: list[JsonObject]) -> JsonObject:
        error_counts = [sum(_count_errors(record).values()) for record in records if record["phase"] == _RECALL]
        return {"memory_errors": float(np.mean(error_counts)) if error_counts else None}


def _count_errors(record: JsonObject) -> dict[str, int]:
    """Count the squares of each kind of error in the reconstruction in `record`."""
    occupied = record["black"] | record["white"]
    recalled = record["recalled_black"] | record["recalled_white"]
    swapped = record["black"] & record["recalled_white"] | record["white"] & record["recalled_black"]
    return {
        "missed": (occupied & ~recalled).bit_count(),
        "added": (recalled & ~occupied).bit_count(),
        "wrong_colour": swapped.bit_count(),
    }
