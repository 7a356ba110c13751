"""Choices between two moves (section 2.6.2 of the thesis)."""

from pathlib import Path
from typing import override

import pandas as pd

from experiments.web.experiment.state import SessionState
from experiments.web.experiment.stimuli import Stimulus, load_stimuli
from experiments.web.experiment.tables import TIMING_COLUMNS, make_table, select_answered
from experiments.web.experiment.task import Answer, JsonObject
from experiments.web.experiment.trial_task import PositionsBlockConfig, TrialTask
from fitting.data import COLOURS

_PHASE = "choice"


class ChoicesTask(TrialTask[PositionsBlockConfig, Stimulus]):
    """Trials whose answer is one of two marked squares."""

    config_type = PositionsBlockConfig
    phases = (_PHASE,)
    standard_instructions = (
        "You will see positions from games, each with two marked squares. Pick the one that you would rather play."
    )

    @override
    def load_stimuli(self, directory: Path) -> list[Stimulus]:
        return load_stimuli(self.config, directory, has_options=True)

    @override
    def build_trial_view(self, state: SessionState, stimulus: Stimulus) -> JsonObject:
        return stimulus.build_view()

    @override
    def build_record(self, state: SessionState, stimulus: Stimulus, answer: Answer, *, is_timeout: bool) -> JsonObject:
        square = None if is_timeout else answer.get_integer(stimulus.options)
        return {"black": stimulus.black, "white": stimulus.white, "options": stimulus.options, "answer": square}

    @staticmethod
    @override
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        rows = [
            record | {"choice": record["answer"], "option_1": record["options"][0], "option_2": record["options"][1]}
            for record in select_answered(records, _PHASE)
        ]
        choice_columns = ["choice", "option_1", "option_2", "value_1", "value_2"]  # the true values are left blank
        return {"choices": make_table(rows, ["participant", *COLOURS, *choice_columns, *TIMING_COLUMNS, "time_limit"])}
