import pytest

from experiments import analysis
from tests.experiments.analysis.helpers import get_two_move_study

CORNER_SQUARES = [0, 8, 27, 35]
SHORT_EDGE_SQUARES = [9, 17, 18, 26]


def test_opening_habits_summarise_the_first_move_distribution():
    study = get_two_move_study()
    observed, predicted = analysis.opening_habits(study)[["corner", "edge", "column"]].to_numpy()
    assert observed.tolist() == [1, 0, 1]
    corner_fraction, edge_fraction, mean_column = predicted
    probabilities = study.probabilities[0]
    assert corner_fraction == pytest.approx(probabilities[CORNER_SQUARES].sum())
    assert edge_fraction == pytest.approx(probabilities[SHORT_EDGE_SQUARES].sum())
    assert mean_column == pytest.approx(5, abs=0.12)
