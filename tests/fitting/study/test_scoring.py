"""`score` and `score_fits`."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import fitting
from agents import Random
from fourinarow_env import InputError
from fourinarow_env.rules import count_legal_moves
from tests.helpers import CENTRAL_MODEL, CentralPolicy, SampleOnlyPolicy, simulate_trials

POLICY = CentralPolicy(centre_weight=2, right_weight=0.3)
TRIALS = simulate_trials(POLICY, games=50)  # more moves than one batch


def test_random_policy_scores_at_chance():
    score = fitting.score(TRIALS, Random())
    assert score.nll == pytest.approx(score.chance_nll)
    assert score.accuracy == pytest.approx(np.mean(1 / count_legal_moves(TRIALS.boards)))


def test_sampled_score_matches_exact_score():
    exact = fitting.score(TRIALS, POLICY)
    sampled = fitting.score(TRIALS, SampleOnlyPolicy(POLICY), repeats=5)
    assert sampled.nll == pytest.approx(exact.nll, abs=3.5 * sampled.nll_se)
    assert sampled.accuracy == pytest.approx(exact.accuracy, abs=0.03)


def test_each_fit_is_scored_on_its_test_fold(tmp_path):
    fits = fitting.fit(TRIALS, CENTRAL_MODEL, out=tmp_path, fold=3, jobs=1)
    scores = fitting.score_fits(TRIALS, tmp_path / "fits.csv", CENTRAL_MODEL)
    assert scores.nll.tolist() == pytest.approx(fits.test_nll.tolist())
    assert scores.moves.tolist() == fits.test_moves.tolist()


def test_score_of_fit_is_independent_of_other_rows():
    fits = pd.DataFrame([{"participant": participant, **fitting.MAIN.start()} for participant in "ab"])
    expected = fitting.score_fits(TRIALS[:40], fits[1:], repeats=1).iloc[-1]
    actual = fitting.score_fits(TRIALS[:40], fits, repeats=1).iloc[-1]
    assert actual.nll == expected.nll
    assert actual.accuracy == expected.accuracy


def test_folds_are_reassigned_from_study_seed(tmp_path):
    trials = dataclasses.replace(TRIALS, folds=None)
    fixed = {"centre_weight": 2, "right_weight": 0}
    fits = fitting.fit(trials, CENTRAL_MODEL, out=tmp_path, fold=3, fixed=fixed, seed=7, jobs=1)
    assert fitting.score_fits(trials, tmp_path, CENTRAL_MODEL).nll.tolist() == pytest.approx(fits.test_nll.tolist())
    with pytest.raises(InputError, match="no fold column"):
        fitting.score_fits(trials, tmp_path / "fits.csv", CENTRAL_MODEL)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"drop_rate": 3}, "row 0: drop_rate"), ({"participant": "z"}, "row 0: there are no moves by participant z")],
)
def test_invalid_fit_error_names_row(overrides, message):
    with pytest.raises(InputError, match=message):
        fitting.score_fits(TRIALS, pd.DataFrame([{"participant": "a", **fitting.MAIN.start(), **overrides}]))


def test_published_parameters_reproduce_published_nll(human_data):
    moves_path = human_data / "lab/human_vs_human.csv"
    fits_path = human_data / "published/main_human_vs_human.csv"
    assert fitting.score_fits(moves_path, fits_path, repeats=10).nll.mean() == pytest.approx(1.997, abs=0.015)
