"""Ratings of positions on a 7-point scale (section 2.6.2 of the thesis)."""

from pathlib import Path
from typing import override

import pandas as pd

from experiments.web.experiment.state import SessionState
from experiments.web.experiment.stimuli import Stimulus, load_stimuli
from experiments.web.experiment.tables import TIMING_COLUMNS, make_table, select_answered
from experiments.web.experiment.task import Answer, JsonObject
from experiments.web.experiment.trial_task import PositionsBlockConfig, TrialTask
from fitting.data import COLOURS

_PHASE = "rating"
_RATINGS = range(1, 8)


class EvaluationsTask(TrialTask[PositionsBlockConfig, Stimulus]):
    """Trials whose answer is a rating from 1, for losing, to 7, for winning."""

    config_type = PositionsBlockConfig
    phases = (_PHASE,)
    standard_instructions = (
        "You will see positions from games. Rate the chances of the player who is to move, from losing to winning."
    )

    @override
    def load_stimuli(self, directory: Path) -> list[Stimulus]:
        return load_stimuli(self.config, directory)

    @override
    def build_trial_view(self, state: SessionState, stimulus: Stimulus) -> JsonObject:
        return stimulus.build_view()

    @override
    def build_record(self, state: SessionState, stimulus: Stimulus, answer: Answer, *, is_timeout: bool) -> JsonObject:
        rating = None if is_timeout else answer.get_integer(_RATINGS)
        return {"black": stimulus.black, "white": stimulus.white, "answer": rating}

    @staticmethod
    @override
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        rows = [record | {"rating": record["answer"]} for record in select_answered(records, _PHASE)]
        rating_columns = ["rating", "value"]  # the true value is left blank
        return {
            "evaluations": make_table(rows, ["participant", *COLOURS, *rating_columns, *TIMING_COLUMNS, "time_limit"])
        }
