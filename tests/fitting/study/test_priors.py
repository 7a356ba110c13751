"""Studies under a prior: estimating, storing and reusing it without data leakage."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fitting
from experiments.comparison import compare
from fitting import Settings, Trials
from fitting.inference.ibs_search import population
from fitting.results.reader import read_fitted_rows
from fourinarow_env import InputError, legal_mask
from tests.helpers import CENTRAL_MODEL, CentralPolicy, simulate_trials

STATED_PRIOR = {"centre_weight": (0.2, 1.4), "right_weight": (-0.1, 0.1)}
TRUE_WEIGHTS = 1 + 0.4 * stats.norm.ppf((np.arange(10) + 0.5) / 10)
TRIALS = Trials.join(
    [
        simulate_trials(CentralPolicy(weight, 0.2), 8, index, (f"p{index}", "other")).select(f"p{index}")
        for index, weight in enumerate(TRUE_WEIGHTS)
    ]
)
FAST_SETTINGS = Settings(scouting_evaluations=8, posterior_steps=4, population_rounds=3)


def run_fit(trials=TRIALS, **options):
    options = {"jobs": 1, "prior": "population", "settings": FAST_SETTINGS, **options}
    return fitting.fit(trials, CENTRAL_MODEL, progress=False, **options)


def test_population_fit_recovers_mean_and_individual_differences(tmp_path):
    fits = run_fit(out=tmp_path, settings="default")
    priors = pd.read_csv(tmp_path / "priors.csv").set_index("parameter")
    assert priors[["low", "high"]].mean(axis=1).tolist() == pytest.approx([1, 0.2], abs=0.12)
    assert np.corrcoef(fits.centre_weight, TRUE_WEIGHTS)[0, 1] > 0.85
    assert (fits.centre_weight_low.le(TRUE_WEIGHTS) & fits.centre_weight_high.ge(TRUE_WEIGHTS)).sum() >= 7
    refits = run_fit(prior=tmp_path / "priors.csv", settings="default")
    pd.testing.assert_frame_equal(refits.loc[:, :"train_nll"], fits.loc[:, :"train_nll"])


def test_test_moves_affect_no_parameter():
    modified_moves = np.where(TRIALS.folds == 1, legal_mask(TRIALS.boards).argmax(axis=1), TRIALS.moves)
    fits = run_fit(fold=1)
    modified_fits = run_fit(dataclasses.replace(TRIALS, moves=modified_moves), fold=1)
    assert (fits.test_nll != modified_fits.test_nll).all()
    columns = ["centre_weight", "right_weight", "posterior"]
    pd.testing.assert_frame_equal(fits[columns], modified_fits[columns], check_exact=True)


@pytest.mark.slow
def test_posteriors_are_independent_of_jobs_and_participant_order():
    settings = dataclasses.replace(FAST_SETTINGS, population_rounds=1)
    reversed_trials = Trials.join([TRIALS[rows] for rows in reversed(TRIALS.get_rows_by_unit().values())])
    assert run_fit(settings=settings).posterior.equals(run_fit(reversed_trials, settings=settings, jobs=2).posterior)


def test_resume_reuses_stored_prior_and_rejects_another_prior(tmp_path, monkeypatch):
    fits = run_fit(out=tmp_path, fold=1)
    next(tmp_path.glob("fits/*.json")).unlink()
    (tmp_path / "priors.csv").unlink()
    monkeypatch.setattr(population, "maximise_marginal_likelihood", None)
    assert run_fit(out=tmp_path, fold=1).posterior.equals(fits.posterior)
    assert (tmp_path / "priors.csv").exists()
    for overrides in ({"participants": [f"p{index}" for index in range(6)]}, {"prior": None}, {"prior": STATED_PRIOR}):
        with pytest.raises(InputError, match=r"different study.*'prior' \(population of 10"):
            run_fit(out=tmp_path, fold=1, **overrides)


def test_unmanaged_priors_table_is_not_overwritten(tmp_path):
    content = "parameter,low,high\ncentre_weight,0,1\n"
    (tmp_path / "priors.csv").write_text(content)
    with pytest.raises(InputError, match=r"priors\.csv, which this study would overwrite"):
        run_fit(out=tmp_path)
    run_fit(out=tmp_path, prior=tmp_path / "priors.csv")
    assert (tmp_path / "priors.csv").read_text() == content


def test_prior_trained_on_test_fold_is_rejected(tmp_path):
    trials = dataclasses.replace(TRIALS, folds=None)
    run_fit(trials, out=tmp_path / "all_folds")
    run_fit(trials, out=tmp_path / "without_fold_1", fold=1)
    assert len(run_fit(trials, prior=tmp_path / "without_fold_1/priors.csv", fold=1, participants=["p0"])) == 1
    for directory_name, seed in (("all_folds", 0), ("without_fold_1", 1)):
        with pytest.raises(InputError, match="includes moves of participant p0 in test fold 1"):
            run_fit(trials, prior=tmp_path / directory_name / "priors.csv", fold=1, seed=seed)


def test_population_prior_requires_five_participants():
    with pytest.raises(InputError, match="at least 5 participants, not 2"):
        run_fit(participants=["p0", "p1"])


def test_comparison_labels_fits_by_prior():
    table = compare([run_fit(fold=1), run_fit(fold=1, prior=STATED_PRIOR)]).table
    assert set(table.model) == {"central, population prior", "central, given prior"}


@pytest.fixture(scope="module")
def single_fit():
    return run_fit(TRIALS.select("p3"), prior=STATED_PRIOR)


def test_posterior_samples_match_reported_interval(single_fit):
    [row] = read_fitted_rows(single_fit, CENTRAL_MODEL)
    weights = [policy.centre_weight for policy in row.sample_policies(4000, 0)]
    expected_interval = [single_fit.centre_weight_low[0], single_fit.centre_weight_high[0]]
    assert np.quantile(weights, [0.05, 0.95]) == pytest.approx(expected_interval, abs=0.015)


def test_malformed_posterior_error_names_row(single_fit):
    with pytest.raises(InputError, match="row 0: posterior is not"):
        read_fitted_rows(single_fit.assign(posterior="[1]"), CENTRAL_MODEL)[0].sample_policies(1, 0)


def test_posterior_samples_preserve_ties():
    fits = run_fit(TRIALS.select("p3"), prior=STATED_PRIOR, fixed={"right_weight": "centre_weight"})
    [row] = read_fitted_rows(fits, CENTRAL_MODEL)
    policies = row.sample_policies(5, 0)
    assert len({policy.centre_weight for policy in policies}) == 5
    assert all(policy.right_weight == policy.centre_weight for policy in policies)
