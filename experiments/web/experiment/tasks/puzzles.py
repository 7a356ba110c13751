"""Win-in-N puzzles, in which the participant looks for the only winning move."""

from pathlib import Path
from typing import Annotated, NamedTuple, override

import numpy as np
import pandas as pd
from pydantic import Field

from experiments.ground_truth import read_puzzles
from experiments.web.common.board_view import serialize_board
from experiments.web.experiment.block_config import ScoredBlockConfig
from experiments.web.experiment.game_rules import build_move_record
from experiments.web.experiment.state import SessionState
from experiments.web.experiment.tables import compute_mean_score, make_set_board_move_table, select_answered
from experiments.web.experiment.task import Answer, JsonObject
from experiments.web.experiment.trial_task import PositionsBlockConfig, TrialTask
from fitting.data import get_set_board_fold
from fourinarow_env import Board
from fourinarow_env.runtime.errors import validate_choices

_PHASE = "puzzle"
_DEFAULT_TRIAL_COUNT = 20


class _Puzzle(NamedTuple):
    board: Board
    solution: int
    length: int


class PuzzlesConfig(PositionsBlockConfig, ScoredBlockConfig):
    """The keys of the task `puzzles`."""

    lengths: Annotated[list[int], Field(alias="lengths")] = []  # empty for every length
    condition: Annotated[str, Field(alias="condition")] = ""
    has_feedback: Annotated[bool, Field(alias="feedback")] = False


class PuzzlesTask(TrialTask[PuzzlesConfig, _Puzzle]):
    """Trials whose answer is any empty square, and whose score is 1 for the solution."""

    config_type = PuzzlesConfig
    phases = (_PHASE,)
    standard_instructions = (
        "In each of these positions you can force a win, whatever your opponent does, but only one move leads to it. "
        "Place one stone on that square."
    )

    @override
    def has_feedback(self) -> bool:
        return self.config.has_feedback

    @override
    def load_stimuli(self, directory: Path) -> list[_Puzzle]:
        path = self.config.get_positions_path(directory)
        table = read_puzzles(path)
        validate_choices("puzzle length", self.config.lengths, sorted(set(table["length"])))
        if self.config.lengths:
            table = table[table["length"].isin(self.config.lengths)]
        if path is None:
            # Take the lengths in turn, so that every participant has the same puzzles and a balanced set.
            interleaved_order = np.argsort(table.groupby("length").cumcount(), kind="stable")
            table = table.iloc[interleaved_order[: self.config.trial_count or _DEFAULT_TRIAL_COUNT]]
        rows = table[["black", "white", "move", "length"]].to_numpy().tolist()
        return [_Puzzle(Board(black, white), solution, length) for black, white, solution, length in rows]

    @override
    def build_trial_view(self, state: SessionState, stimulus: _Puzzle) -> JsonObject:
        return {"board": serialize_board(stimulus.board), "colour": stimulus.board.to_move, "length": stimulus.length}

    @override
    def build_record(self, state: SessionState, stimulus: _Puzzle, answer: Answer, *, is_timeout: bool) -> JsonObject:
        record = build_move_record(stimulus.board, answer, is_timeout=is_timeout)
        return record | {
            "condition": self.config.condition,
            "fold": get_set_board_fold(self.get_stimulus_index(state)),
            "length": stimulus.length,
            "solution": stimulus.solution,
            "score": int(record["answer"] == stimulus.solution),
        }

    @staticmethod
    @override
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        rows = [record | {"correct": record["score"]} for record in select_answered(records, _PHASE)]
        return {"puzzle_moves": make_set_board_move_table(rows, ["length", "solution", "correct"])}

    @staticmethod
    @override
    def summarise_participant(records: list[JsonObject]) -> JsonObject:
        return {"puzzle_accuracy": compute_mean_score(records)}
