"""One move on each of a set of boards, as in the short test of planning."""

from pathlib import Path
from typing import Annotated, override

import pandas as pd
from pydantic import Field

from experiments.web.experiment.game_rules import build_move_record
from experiments.web.experiment.state import SessionState
from experiments.web.experiment.stimuli import Stimulus
from experiments.web.experiment.tables import make_set_board_move_table, select_answered
from experiments.web.experiment.task import Answer, JsonObject
from experiments.web.experiment.trial_task import PositionsBlockConfig, TrialTask
from fitting.data import get_set_board_fold, read_set_boards

_PHASE = "single_move"


class SingleMovesConfig(PositionsBlockConfig):
    """The keys of the task `single_moves`."""

    condition: Annotated[str, Field(alias="condition")] = ""


class SingleMovesTask(TrialTask[SingleMovesConfig, Stimulus]):
    """Trials whose answer is any empty square."""

    config_type = SingleMovesConfig
    phases = (_PHASE,)
    standard_instructions = (
        "You will see positions from different games. Four in a row wins: across, down or diagonally. "
        "In each position, place one stone where you would if you were playing to win."
    )

    @override
    def load_stimuli(self, directory: Path) -> list[Stimulus]:
        boards = read_set_boards(self.config.get_positions_path(directory))
        return [Stimulus(black, white, []) for black, white in boards.tolist()]

    @override
    def build_trial_view(self, state: SessionState, stimulus: Stimulus) -> JsonObject:
        return stimulus.build_view()

    @override
    def build_record(self, state: SessionState, stimulus: Stimulus, answer: Answer, *, is_timeout: bool) -> JsonObject:
        record = build_move_record(stimulus.board, answer, is_timeout=is_timeout)
        return record | {"condition": self.config.condition, "fold": get_set_board_fold(self.get_stimulus_index(state))}

    @staticmethod
    @override
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        return {"single_moves": make_set_board_move_table(select_answered(records, _PHASE))}
