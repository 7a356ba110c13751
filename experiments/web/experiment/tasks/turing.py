"""Judging whether people or computers played a segment of a game (section 2.6.6 of the thesis)."""

import re
import reprlib
from pathlib import Path
from typing import Annotated, NamedTuple, override

import pandas as pd
from pydantic import Field

from experiments.web.common.board_view import serialize_board
from experiments.web.experiment.block_config import ScoredBlockConfig
from experiments.web.experiment.game_rules import build_board
from experiments.web.experiment.state import SessionState
from experiments.web.experiment.tables import TIMING_COLUMNS, compute_mean_score, make_table, select_answered
from experiments.web.experiment.task import Answer, JsonObject
from experiments.web.experiment.trial_task import TrialsBlockConfig, TrialTask
from fitting.data import MAX_RATING, NEUTRAL_RATING
from fitting.storage import read_table
from fourinarow_env import Board, InputError

_WATCH = "watch"
_JUDGE = "judge"
_SEQUENCE_COLUMNS = ("start", "people", "models")
_RATINGS = [rating for rating in range(MAX_RATING + 1) if rating != NEUTRAL_RATING]  # so every rating has a direction


class _SegmentPair(NamedTuple):
    """The squares that lead to a position, and two continuations from it."""

    start: list[int]
    people: list[int]
    models: list[int]


class TuringConfig(TrialsBlockConfig, ScoredBlockConfig):
    """The keys of the task `turing`."""

    segments_file: Annotated[str, Field(alias="segments", exclude=True)]
    seconds_per_move: Annotated[float, Field(alias="seconds_per_move", ge=0.1, le=60)] = 1.8
    has_feedback: Annotated[bool, Field(alias="feedback")] = True


class TuringTask(TrialTask[TuringConfig, _SegmentPair]):
    """Trials that show one segment of a pair. The answer is from 0, for computers, to 100, for humans."""

    config_type = TuringConfig
    phases = (_WATCH, _JUDGE)
    standard_instructions = (
        "You will watch short parts of games. About half were played by two people, and the others by two computers. "
        "After each one, move the slider to say who you think played it, and how sure you are."
    )

    @override
    def has_feedback(self) -> bool:
        return self.config.has_feedback

    @override
    def load_stimuli(self, directory: Path) -> list[_SegmentPair]:
        table = read_table(directory / self.config.segments_file, _SEQUENCE_COLUMNS)
        pairs = []
        for row_index, cells in enumerate(zip(*map(table.get_text, _SEQUENCE_COLUMNS), strict=True)):
            try:
                pairs.append(_parse_segment_pair(cells))
            except InputError as error:
                raise InputError(f"{table.get_location(row_index)}: {error}") from None
        return pairs

    @override
    def build_trial_view(self, state: SessionState, stimulus: _SegmentPair) -> JsonObject:
        segment = stimulus.people if self._is_human(state) else stimulus.models
        if state.phase == _JUDGE:
            return {"board": serialize_board(build_board(stimulus.start + segment), segment[-1])}
        return {"start": stimulus.start, "moves": segment, "seconds_per_move": self.config.seconds_per_move}

    @override
    def build_record(
        self, state: SessionState, stimulus: _SegmentPair, answer: Answer, *, is_timeout: bool
    ) -> JsonObject:
        is_human = self._is_human(state)
        rating = None if is_timeout else answer.get_integer(_RATINGS)
        return {
            "pair": self.get_stimulus_index(state) + 1,
            "is_human": int(is_human),
            "length": len(stimulus.people if is_human else stimulus.models),
            "answer": rating,
            "score": int(rating is not None and (rating > NEUTRAL_RATING) == is_human),
        }

    @staticmethod
    @override
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        rows = []
        for record in select_answered(records, _JUDGE):
            segment_id = f"{record['block']}_{record['pair']}_{'people' if record['is_human'] else 'models'}"
            judgement = {"segment": segment_id, "rating": record["answer"], "correct": record["score"]}
            rows.append(record | judgement | {"observer": record["participant"]})
        judgement_columns = ["observer", "segment", "length", "rating", "is_human", "correct"]
        columns = [*judgement_columns, "participant", "pair", *TIMING_COLUMNS, "time_limit"]
        return {"turing_judgements": make_table(rows, columns, board_columns=())}

    @staticmethod
    @override
    def summarise_participant(records: list[JsonObject]) -> JsonObject:
        return {"turing_accuracy": compute_mean_score(records)}

    def _is_human(self, state: SessionState) -> bool:
        """Assign a random half of the trials to people. With an odd number, the extra trial is of either kind."""
        even_count = self.trial_count + self.trial_count % 2
        return bool(state.make_rng("is_human").permutation(even_count)[state.trial_index] % 2)


def _parse_segment_pair(cells: tuple[str, ...]) -> _SegmentPair:
    """Parse the cells of `_SEQUENCE_COLUMNS`, or raise `InputError` unless both continuations are legal."""
    sequences = []
    for column, cell in zip(_SEQUENCE_COLUMNS, cells, strict=True):
        if not re.fullmatch(r"(\d{1,2}( +|$))*", cell):
            raise InputError(f"{column} must be squares separated by spaces, not {reprlib.repr(cell)}")
        sequences.append([int(square) for square in cell.split()])
    pair = _SegmentPair(*sequences)
    for segment in (pair.people, pair.models):
        if not segment:
            raise InputError("people and models must each have at least one move")
        Board.from_moves(pair.start + segment)
    return pair
