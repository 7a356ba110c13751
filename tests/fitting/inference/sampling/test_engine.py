"""Fits on the packaged emulator, of players that the kernel simulates."""

import dataclasses
import json

import arviz
import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from experiments import analysis
from experiments.recovery.players import simulate_player
from fitting import MAIN
from fitting.emulation import EmulatedLikelihood
from fitting.results import read_fitted_rows
from fitting.study import find_emulator
from fourinarow_env import InputError

SETTINGS = fitting.Settings(particles=256, population_sweeps=200, population_doublings=0, final_repeats=10)
NO_TREE = vars(agents.Cognitive(stop_probability=1))
DEEP_AND_WIDE = vars(agents.Cognitive(pruning_threshold=7, stop_probability=0.004, drop_rate=0.1))
# Few free parameters make a fit fast. These two select the mode.
SEARCH_MODEL = MAIN.fix(**{name: NO_TREE[name] for name in MAIN.parameter_names[2:]})
DROP_MODEL = MAIN.fix(**{name: value for name, value in NO_TREE.items() if name not in ("drop_rate", "w_center")})


def run_fit(trials, model=MAIN, **options):
    return fitting.fit(trials, model, **{"settings": SETTINGS, "jobs": 1, "progress": False, **options})


def simulate_unit(values, index, move_count, condition=""):
    trials = simulate_player(MAIN, values, index, move_count, seed=len(condition))
    return dataclasses.replace(trials, conditions=np.full(move_count, condition, object))


def measure_units(fits, trials):
    return analysis.participant_metrics(analysis.load_study(fits, trials, progress=False))


@pytest.mark.parametrize("prior", [pytest.param(None, marks=pytest.mark.slow), "reference"])
def test_evidence_and_depth_interval_distinguish_search_from_none(prior):
    trials = fitting.Trials.join([simulate_unit(NO_TREE, 0, 100), simulate_unit(DEEP_AND_WIDE, 1, 200)])
    fits = run_fit(trials, prior=prior)
    shallow, deep = measure_units(fits, trials).itertuples()

    assert fits.engine.tolist() == ["emulator"] * 2
    assert shallow.search_evidence < 1 < 3 < deep.search_evidence
    assert shallow.planning_depth_low == 0
    assert (
        deep.planning_depth_low
        < analysis.player_metrics(MAIN.build(DEEP_AND_WIDE))["planning_depth"]
        < deep.planning_depth_high
    )


def test_maximum_likelihood_exceeds_likelihood_of_truth_and_of_every_draw():
    trials = simulate_unit(DEEP_AND_WIDE, 0, 80)
    [fit] = read_fitted_rows(run_fit(trials))
    candidates = [fit.values, DEEP_AND_WIDE, *fit.draws.select_evenly(1024)]
    likelihood = EmulatedLikelihood(find_emulator(MAIN), MAIN, trials)

    assert likelihood.compute_totals(np.array([MAIN.encode_values(values) for values in candidates])).argmax() == 0


def test_evidence_is_computed_if_only_stop_probability_is_free():
    model = SEARCH_MODEL.fix(pruning_threshold=5)
    fit = run_fit(simulate_unit(NO_TREE, 0, 100), model, prior="reference").iloc[0]

    assert fit.search_evidence < 0


def test_population_without_trees_is_not_given_depth():
    trials = fitting.Trials.join([simulate_unit(NO_TREE, index, 60) for index in range(6)])
    fits = run_fit(trials, SEARCH_MODEL, prior="population")

    assert (fits.stop_probability_high == 1).all()


@pytest.fixture(scope="module")
def condition_study(tmp_path_factory):
    """Six players whose drop rate differs between conditions, and whose `w_center` does not."""
    units = [
        simulate_unit({**NO_TREE, "drop_rate": drop_rate}, index, move_count, condition)
        for index in range(6)
        for condition, drop_rate, move_count in [("a", 0.1, 150), ("bb", 0.4, 60)]
    ]
    trials = fitting.Trials.join(units)
    directory = tmp_path_factory.mktemp("study")
    return trials, directory, run_fit(trials, DROP_MODEL, prior="population", out=directory)


def test_population_prior_keeps_condition_effect(condition_study):
    _, _, fits = condition_study
    true_rates = fits.condition.map({"a": 0.1, "bb": 0.4})

    assert fits.groupby("condition").drop_rate.mean().tolist() == pytest.approx([0.1, 0.4], abs=0.06)
    assert true_rates.between(fits.drop_rate_low, fits.drop_rate_high).sum() >= 10


@pytest.mark.slow
def test_trends_find_only_true_effect(condition_study):
    trials, _, fits = condition_study
    trends = analysis.trends(measure_units(fits, trials), ["drop_rate", "heuristic_quality"], ["a", "bb"])

    assert trends.p.drop_rate < 0.05
    assert trends.p.heuristic_quality > 0.1


def test_arviz_reads_stored_draws(condition_study):
    _, directory, fits = condition_study
    data = fitting.read_draws(directory)
    summary = arviz.summary(data, var_names=["drop_rate", "population_drop_rate"])

    assert data.posterior.drop_rate.median(["chain", "draw"]).to_numpy() == pytest.approx(fits.drop_rate, abs=0.02)
    assert summary.loc["population_drop_rate[bb]", "mean"] == pytest.approx(0.4, abs=0.06)


def test_population_study_resumes_identically(condition_study):
    trials, directory, fits = condition_study
    min(directory.glob("fits/*.json")).unlink()
    resumed_fits = run_fit(trials, DROP_MODEL, prior="population", out=directory)

    pd.testing.assert_frame_equal(resumed_fits.drop(columns="seconds"), fits.drop(columns="seconds"), check_exact=True)


@pytest.mark.slow
def test_population_does_not_depend_on_core_count(condition_study):
    trials, _, fits = condition_study
    threaded_fits = run_fit(trials, DROP_MODEL, prior="population", jobs=2)

    assert threaded_fits.draws.tolist() == fits.draws.tolist()


def test_table_has_draws_only_beside_its_study(condition_study, tmp_path):
    _, directory, fits = condition_study
    copied_path = tmp_path / "fits.csv"
    copied_path.write_bytes((directory / "fits.csv").read_bytes())

    assert [row.draws for row in read_fitted_rows(directory / "fits.csv")] == fits.draws.tolist()
    assert not any(row.has_posterior for row in read_fitted_rows(copied_path))

    edited_path = directory / "edited.csv"
    fits.drop(columns="draws").assign(w_center=5).to_csv(edited_path)
    assert not any(row.has_posterior for row in read_fitted_rows(edited_path))


def test_study_does_not_resume_with_another_engine(condition_study):
    trials, directory, _ = condition_study
    with pytest.raises(InputError, match=r"it has engine emulator \w+, not ibs"):
        run_fit(trials, DROP_MODEL, prior="population", out=directory, engine="ibs")


def test_study_that_began_with_ibs_continues_with_it(tmp_path):
    trials = fitting.Trials.join([simulate_unit(NO_TREE, index, 20) for index in range(2)])
    options = {
        "prior": "reference",
        "out": tmp_path,
        "settings": fitting.Settings(posterior_steps=1, repeats=1, final_repeats=2),
    }
    run_fit(trials, DROP_MODEL, participants=["0"], engine="ibs", **options)
    run_fit(trials, DROP_MODEL, **options)

    assert [json.loads(path.read_text())["engine"] for path in tmp_path.glob("fits/*.json")] == ["ibs"] * 2


def test_fit_falls_back_to_ibs_if_emulator_disagrees(capsys):
    emulator = find_emulator(MAIN)
    uniform_emulator = dataclasses.replace(
        emulator, weights={**emulator.weights, "point_output": 0 * emulator.weights["point_output"]}
    )
    trials = simulate_unit({**NO_TREE, "w_center": 2}, 0, 150)
    settings = dataclasses.replace(SETTINGS, posterior_steps=6, repeats=2)
    fit = run_fit(trials, DROP_MODEL, prior="reference", emulator=uniform_emulator, settings=settings).iloc[0]

    assert fit.engine == "ibs"
    assert "a slower fit by IBS follows" in capsys.readouterr().err
    assert fit.emulator_error > 0.5
    assert fit.w_center_low > 1


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("no_pruning", {"engine": "emulator"}, "no emulator is valid for the model no_pruning"),
        ("no_pruning", {"emulator": find_emulator(MAIN)}, "covers pruning_threshold only"),
        ("main", {"engine": "ibs", "emulator": find_emulator(MAIN)}, "not both"),
        ("main", {"engine": "fast"}, "engine 'fast'"),
        ("softmax", {"prior": "published"}, "is for main and its variants"),
    ],
)
def test_invalid_engine_or_prior_is_rejected(model, options, message):
    with pytest.raises(InputError, match=message):
        run_fit(simulate_unit(NO_TREE, 0, 10), model, **options)
