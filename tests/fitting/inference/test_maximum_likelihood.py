"""The maximum-likelihood search, with SciPy and known optima as references."""

import dataclasses
import logging

import numpy as np
import pytest
from scipy import stats

from agents import Cognitive
from fitting import Model, Parameter, Settings
from fitting.inference import EFFORT_PRESETS
from fitting.inference.ibs_search import maximum_likelihood
from fitting.inference.ibs_search.maximum_likelihood import maximise_likelihood
from fitting.inference.ibs_search.objective import Objective
from tests.fitting.fit_helpers import (
    FAST_SETTINGS,
    SAMPLED_MODEL,
    TRIALS,
    build_sampled_policy,
    compute_exact_nll,
    minimise_with_scipy,
    run_fit,
)
from tests.helpers import CENTRE_DISTANCES, CentralPolicy, simulate_trials


def test_exact_fit_matches_scipy_and_prints_nothing(capsys):
    root_handlers = logging.root.handlers.copy()
    fit = run_fit(participants=["a"]).iloc[0]
    expected = minimise_with_scipy(TRIALS.select("a"))
    assert [fit.centre_weight, fit.right_weight] == pytest.approx(expected.x, abs=0.01)
    assert fit.train_nll == pytest.approx(expected.fun, abs=1e-4)
    assert fit.train_nll_se == 0
    assert fit.beats_chance
    assert fit.on_bound == ""
    assert capsys.readouterr() == ("", "")
    assert logging.root.handlers == root_handlers


def test_ibs_fit_is_within_one_nat_of_exact_optimum():
    trials = TRIALS.select("a")
    fit = run_fit(SAMPLED_MODEL, trials, settings=Settings(approach_evaluations=160, bads_evaluations=60)).iloc[0]
    exact_nll = compute_exact_nll([fit.centre_weight, fit.right_weight], trials)
    assert len(trials) * (exact_nll - minimise_with_scipy(trials).fun) < 1
    assert fit.train_nll == pytest.approx(exact_nll, abs=3.5 * fit.train_nll_se)


@pytest.mark.slow
def test_parameter_of_plain_function_is_recovered():
    def choose_central_or_random_move(board, rng, centre_probability):
        moves = board.legal_moves
        if rng.random() < centre_probability:
            return min(moves, key=CENTRE_DISTANCES.__getitem__)
        return moves[rng.integers(len(moves))]

    model = Model("mixture", choose_central_or_random_move, [Parameter("centre_probability", 0, 1)])
    trials = simulate_trials(model.build({"centre_probability": 0.8}), games=6).select("a")
    settings = Settings(approach_evaluations=32, bads_evaluations=50, repeats=1, final_repeats=2)
    assert run_fit(model, trials, settings=settings).centre_probability[0] == pytest.approx(0.8, abs=0.15)


def test_multi_start_finds_better_of_two_optima():
    def build_bimodal_policy(x):  # the weight has its true value at x = 8, and under half of that at x = -8
        return build_sampled_policy(0.8 * np.exp(-((x - 8) ** 2) / 9) + 0.3 * np.exp(-((x + 8) ** 2) / 9))

    parameter = Parameter("x", -12, 12, plausible=(-2, 2), start=-8)
    model = Model("bimodal", build_bimodal_policy, [parameter], other_starts=[{"x": 7}])
    assert run_fit(model, participants=["a"]).x[0] == pytest.approx(8, abs=2)


@pytest.mark.slow
def test_successive_halving_keeps_best_of_four_optima_and_progress_sums_to_one(monkeypatch):
    def build_multimodal_policy(x):  # the weight reaches its true value only at x = 24
        heights = {-24: 0.3, -8: 0.45, 8: 0.1, 24: 0.8}
        return build_sampled_policy(sum(height * np.exp(-((x - mode) ** 2) / 9) for mode, height in heights.items()))

    parameter = Parameter("x", -30, 30, plausible=(-2, 2), start=-24)
    model = Model("multimodal", build_multimodal_policy, [parameter], other_starts=[{"x": -7}, {"x": 23}, {"x": 8}])
    trials = simulate_trials(CentralPolicy(centre_weight=0.8), games=40)
    increments = []
    monkeypatch.setattr(maximum_likelihood, "_MAX_MULTI_START_MOVES", len(trials) // 2)
    assert maximise_likelihood(model, trials, FAST_SETTINGS, 0, increments.append)["x"] == pytest.approx(24, abs=2)
    assert sum(increments) == pytest.approx(1)


@pytest.mark.slow
def test_perturbation_crosses_plateau():
    def build_plateau_policy(x):  # constant from the start to x = 3, with the true weight at x = 8
        return build_sampled_policy(0.3 + 0.5 * np.exp(-((x - 8) ** 2) / 4))

    model = Model("plateau", build_plateau_policy, [Parameter("x", -12, 12, plausible=(-1, 1), start=-8)])
    trials = simulate_trials(CentralPolicy(centre_weight=0.8), games=16)
    assert maximise_likelihood(model, trials, FAST_SETTINGS, 0)["x"] < 0
    perturbed_model = dataclasses.replace(model, leaps=[{"x": -3}, {"x": 7}])
    assert maximise_likelihood(perturbed_model, trials, FAST_SETTINGS, 0)["x"] == pytest.approx(8, abs=1.5)


def test_common_random_numbers_reduce_variance_of_difference_without_bias():
    trials = TRIALS[:60]
    objective = Objective(SAMPLED_MODEL, trials, seed=0)
    weights = (0.7, 0.8)
    points = [objective.encode_point({"centre_weight": weight, "right_weight": -0.2}) for weight in weights]
    objective.allocate_repeats(points[0], mean_repeats=4)
    estimates = np.array([objective.estimate_log_probs(np.array([points]))[0].sum(axis=1) for _ in range(200)])
    expected = np.array([-len(trials) * compute_exact_nll([weight, -0.2], trials) for weight in weights])
    differences = estimates @ [1, -1]
    assert estimates[:, 0].mean() == pytest.approx(expected[0], abs=3.5 * stats.sem(estimates[:, 0]))
    assert differences.mean() == pytest.approx(expected @ [1, -1], abs=3.5 * stats.sem(differences))
    assert np.var(differences) < 0.7 * estimates.var(axis=0).sum()


def test_effort_name_selects_preset():
    by_name, by_preset, by_other_settings = (
        run_fit(SAMPLED_MODEL, TRIALS[:30].select("a"), settings=settings).centre_weight[0]
        for settings in ("quick", EFFORT_PRESETS["quick"], FAST_SETTINGS)
    )
    assert by_name == by_preset != by_other_settings


def test_cognitive_model_parameters_are_recovered():
    player = Cognitive(stop_probability=0.3, pruning_threshold=2, drop_rate=0.1, lapse_rate=0.1, w_center=2.0)
    fixed = {name: value for name, value in vars(player).items() if name not in ("w_center", "drop_rate")}
    fit = run_fit("main", simulate_trials(player, games=200), participants=["a"], fixed=fixed).iloc[0]
    assert fit.w_center == pytest.approx(2, abs=0.4)
    assert fit.drop_rate == pytest.approx(0.1, abs=0.08)
    assert fit[list(fixed)].to_dict() == fixed


def test_uniform_cost_does_not_reduce_evaluation_budget():
    trials = TRIALS[:30].select("a")
    expected = run_fit(SAMPLED_MODEL, trials).iloc[0]
    actual = run_fit(dataclasses.replace(SAMPLED_MODEL, cost=lambda values: 8), trials).iloc[0]
    assert actual.centre_weight == expected.centre_weight
    assert actual.right_weight == expected.right_weight


@pytest.mark.parametrize(("true_weight", "costly_evaluations"), [(0.3, 0), (0.3, 40), (1.0, 0)])
@pytest.mark.slow
def test_values_outside_affordable_range_are_evaluated_last_and_kept_if_better(true_weight, costly_evaluations):
    evaluated_weights = []

    def record_and_build_policy(centre_weight):
        evaluated_weights.append(centre_weight)
        return build_sampled_policy(centre_weight)

    model = Model("restricted", record_and_build_policy, [Parameter("centre_weight", 0.1, 2, affordable=(0.9, 2))])
    settings = dataclasses.replace(FAST_SETTINGS, costly_evaluations=costly_evaluations)
    trials = simulate_trials(CentralPolicy(true_weight), games=12)
    increments = []
    estimates = maximise_likelihood(model, trials, settings, 0, increments.append)
    assert estimates["centre_weight"] == pytest.approx(true_weight, abs=0.2)
    assert min(evaluated_weights[:100]) >= 0.9 - 1e-9
    assert sum(increments) == pytest.approx(1)
