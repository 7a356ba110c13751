"""The small study that the tests of inference and of `fit` share."""

import dataclasses

from scipy import optimize

import fitting
from tests.helpers import CENTRAL_MODEL, CentralPolicy, SampleOnlyPolicy, simulate_trials

TRIALS = simulate_trials(CentralPolicy(centre_weight=0.8, right_weight=-0.2), games=16)
FAST_SETTINGS = fitting.Settings(
    scouting_evaluations=16, approach_evaluations=100, bads_evaluations=30, repeats=6, final_repeats=20
)


def build_sampled_policy(centre_weight, right_weight=0.0):
    return SampleOnlyPolicy(CentralPolicy(centre_weight, right_weight))


SAMPLED_MODEL = dataclasses.replace(CENTRAL_MODEL, policy=build_sampled_policy)


def run_fit(model=CENTRAL_MODEL, trials=TRIALS, **options):
    return fitting.fit(trials, model, **{"jobs": 1, "progress": False, "settings": FAST_SETTINGS, **options})


def compute_exact_nll(weights, trials):
    return fitting.log_likelihood(CentralPolicy(*weights), trials).nll


def minimise_with_scipy(trials):
    return optimize.minimize(compute_exact_nll, [1, 0], args=(trials,))
