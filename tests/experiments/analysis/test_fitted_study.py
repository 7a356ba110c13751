import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fitting
from experiments import analysis
from experiments.analysis.fitted_study import estimate_entropies
from fourinarow_env import InputError
from tests.experiments.analysis.helpers import FITS, TRIALS, load_study
from tests.helpers import CENTRAL_MODEL, CentralPolicy, simulate_trials


def test_study_predicts_each_move_with_the_fit_that_held_it_out():
    trials = simulate_trials(CentralPolicy(), 6)
    weights_by_fold = {1: 0.1, 2: 0.2, None: 0.9}
    fits = pd.DataFrame(
        {"participant": "a", "fold": fold, "centre_weight": centre_weight, "right_weight": 0}
        for fold, centre_weight in weights_by_fold.items()
    )
    study = load_study(fits, trials, model=CENTRAL_MODEL)
    participant_trials = trials.select("a")
    expected_log_probs = [
        CentralPolicy(weights_by_fold.get(fold, weights_by_fold[None])).log_probs(board[None])[0]
        for fold, board in zip(participant_trials.folds, participant_trials.boards, strict=True)
    ]
    assert study.probabilities == pytest.approx(np.exp(expected_log_probs))
    assert study.entropies == pytest.approx(stats.entropy(np.exp(expected_log_probs), axis=1))
    assert study.is_held_out.tolist() == (participant_trials.folds < 3).tolist()
    assert [fit.fold for fit in study.fits["a", ""]] == [None]
    assert analysis.participant_metrics(study).tree_size.isna().all()


def test_study_directory_stores_only_the_moves_of_fitted_participants(tmp_path):
    trials = dataclasses.replace(simulate_trials(CentralPolicy(), 6), folds=None)
    for participant, expected_participants in (("b", "b"), ("a", ["a", "b"])):
        fits = fitting.fit(
            trials, CENTRAL_MODEL, participants=[participant], fold=2, seed=4, out=tmp_path, jobs=1, progress=False
        )
        stored_trials = fitting.read_trials(tmp_path / "fits/study-moves.csv")
        assert stored_trials.compute_digest() == trials.select(expected_participants).compute_digest()
    study = analysis.load_study(tmp_path, model=CENTRAL_MODEL, progress=False)
    is_test_move = study.is_held_out & (study.trials.participants == "a")
    assert -study.log_probs[is_test_move].mean() == pytest.approx(fits.test_nll[0])


def test_study_directory_retains_response_times_and_rejects_different_folds(tmp_path):
    trials = simulate_trials(CentralPolicy(), 4)
    for response_time in (2.0, np.nan):
        timed_trials = dataclasses.replace(trials, folds=None, response_times=np.full(len(trials), response_time))
        fitting.fit(timed_trials, "chance", fold=1, seed=5, out=tmp_path, jobs=1, progress=False)
    assert (analysis.load_study(tmp_path).trials.response_times == 2).all()
    with pytest.raises(InputError, match="held-out fold is unknown"):
        load_study(tmp_path, trials)


@pytest.mark.parametrize(
    ("fits", "moves", "message"),
    [
        (FITS, None, "pass --moves"),
        (FITS.assign(participant=["deep", "nobody"]), TRIALS, "row 1: there are no moves by participant nobody"),
        (FITS.assign(participant="deep"), TRIALS, "another fit has the same"),
    ],
)
def test_load_study_rejects_fits_that_do_not_match_the_moves(fits, moves, message):
    with pytest.raises(InputError, match=message):
        load_study(fits, moves)


def test_entropy_estimate_from_samples_is_nearly_unbiased():
    probabilities = np.exp(CentralPolicy(0.9).log_probs(np.zeros((1, 2), np.int64))[0])
    frequencies = np.random.default_rng(0).multinomial(200, probabilities, 2000) / 200
    true_entropy = stats.entropy(probabilities)
    assert estimate_entropies(frequencies, sample_count=200).mean() == pytest.approx(true_entropy, abs=0.015)
    assert estimate_entropies(frequencies, sample_count=None).mean() < true_entropy - 0.06
