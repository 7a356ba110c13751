import dataclasses

import numpy as np
import pandas as pd
import pytest

from experiments import analysis
from fitting.data.formats.board_encoding import format_bitboards
from fourinarow_env import Board
from fourinarow_env.rules import get_colours_to_move
from tests.experiments.analysis.helpers import FITS, TRIALS, load_study

BOARDS = np.array(
    [
        Board.from_moves([11, 0, 12, 8, 13, 27]),
        Board.from_moves([11, 0, 12, 8, 13]),
        Board.from_moves([11, 0, 12, 8, 13, 27, 35]),
    ]
)


@pytest.fixture(scope="module")
def study():
    fits = FITS.assign(participant=["0", "1"], drop_rate=0, lapse_rate=0, stop_probability=0.001)
    participants = np.where(TRIALS.participants == "deep", "0", "1").astype(object)
    return load_study(fits, dataclasses.replace(TRIALS, participants=participants))


def write_judgement_file(path, boards, columns_by_participant):
    """Write `columns_by_participant` for `boards` to `path` in the authors' layout, which has no header."""
    board_columns = {
        "colour": get_colours_to_move(boards),
        "black": format_bitboards(boards[:, 0]),
        "white": format_bitboards(boards[:, 1]),
    }
    table = pd.concat(
        pd.DataFrame({"participant": participant, **board_columns, **columns})
        for participant, columns in columns_by_participant.items()
    )
    table.to_csv(path, header=False, index=False)
    return path


def test_evaluations_are_predicted_and_scored(study, tmp_path):
    evaluations = {
        "0": {"rating": [7, 1, 1], "time": 1, "value": 0},
        "1": {"rating": [2, 4, 4], "time": 1, "value": 0},
    }
    predictions = analysis.predict_judgements(study, write_judgement_file(tmp_path / "eval.csv", BOARDS, evaluations))
    first_participant = predictions[:3]
    assert first_participant.model.tolist() == pytest.approx([7, 1, 1], abs=0.6)
    assert first_participant.oracle.tolist() == pytest.approx([7, 1, 1], abs=0.6)
    assert first_participant.others.tolist() == pytest.approx([2, 4, 4], abs=0.6)
    assert analysis.score_judgements(predictions).oracle.tolist() == pytest.approx([1, -1])


def test_choices_are_predicted_and_scored(study, tmp_path):
    choices = {
        "0": {"choice": 14, "time": 1, "option_1": 14, "option_2": 30, "value_1": 0, "value_2": 0},
        "1": {"choice": 30, "time": 1, "option_1": 30, "option_2": 14, "value_1": 0, "value_2": 0},
    }
    predictions = analysis.predict_judgements(study, write_judgement_file(tmp_path / "2afc.csv", BOARDS[:1], choices))
    assert predictions[["observed", "model", "others"]].to_numpy().tolist() == [[1, 1, 0], [1, 0, 0]]
    assert analysis.score_judgements(predictions).model.tolist() == [1, 0]
