"""The correction of an emulated likelihood.

The packaged emulator stands in for one that overstates search: it is used for a policy that never searches. The true
likelihood is then the same at every `stop_probability`, and the true evidence for search is 0.
"""

import dataclasses

import numpy as np
import pytest

import agents
import fitting
from experiments.recovery.players import simulate_player
from fitting import MAIN
from fitting.emulation import EmulatedLikelihood
from fitting.execution import open_executor
from fitting.inference import EmulatorEngine, Prior
from fitting.inference.sampling.error_model import ErrorModel
from fitting.models import make_reference_prior
from fitting.regression import Design
from fitting.study import find_emulator
from fourinarow_env.runtime.progress import ignore_progress

SEARCHING_PLAYER = vars(agents.Cognitive(stop_probability=0.6))
MODEL = dataclasses.replace(
    MAIN.fix(**{name: value for name, value in SEARCHING_PLAYER.items() if name != "stop_probability"}),
    policy=lambda **values: agents.Cognitive(**{**values, "stop_probability": 1}),
)
SETTINGS = fitting.Settings(particles=128, population_sweeps=100, population_doublings=0, repeats=16)
ENGINE = EmulatorEngine(find_emulator(MAIN), SETTINGS)


@pytest.fixture(scope="module")
def trials_by_unit():
    """Return the three of eight searching players whose moves favour search most."""
    players = [simulate_player(MAIN, SEARCHING_PLAYER, index, 100, seed=0) for index in range(8)]
    return {
        next(iter(trials.get_rows_by_unit())): trials for trials in sorted(players, key=compute_uncorrected_gain)[-3:]
    }


def compute_uncorrected_gain(trials):
    points = np.array([MODEL.encode_values({"stop_probability": value}) for value in (0.6, 1)])
    return np.subtract(*EmulatedLikelihood(ENGINE.emulator, MODEL, trials).compute_totals(points))


def test_error_model_averages_noise_and_does_not_extrapolate():
    rng = np.random.default_rng(0)
    near, far = -rng.exponential(2, (2, 150, 1)).astype(np.float32)
    model = ErrorModel(150)
    assert model.predict_errors(near) == 0

    model.add_measurements(near.repeat(200, axis=1), rng.normal(6, 4, 200), np.full(200, 16))
    assert model.predict_errors(np.hstack([near, far])) == pytest.approx([6, 0], abs=0.7)


def test_error_model_discounts_noisy_measurement_and_accepts_exact_duplicates():
    log_probs = np.zeros((150, 2), np.float32)
    noisy_model = ErrorModel(150)
    exact_model = ErrorModel(150)
    noisy_model.add_measurements(log_probs, np.full(2, 10), np.full(2, 1000))
    exact_model.add_measurements(log_probs, np.full(2, 10), np.zeros(2))

    assert (noisy_model.predict_errors(log_probs) < 1).all()
    assert exact_model.predict_errors(log_probs) == pytest.approx(10)


def test_overstated_search_gives_neither_evidence_nor_narrow_posterior(trials_by_unit):
    for trials in trials_by_unit.values():
        result = ENGINE.fit_participant(MODEL, trials, Prior(make_reference_prior(MODEL)), 0, ignore_progress)

        assert compute_uncorrected_gain(trials) > 6
        assert result.diagnostics["search_evidence"] < 1
        assert result.draws.get_intervals()["stop_probability"][1] == 1


def test_overstated_search_does_not_determine_population(trials_by_unit):
    with open_executor(None, None, use_processes=False) as executor:
        population = ENGINE.estimate_population(MODEL, trials_by_unit, Design(), 0, executor, ignore_progress)

    assert [draws.get_intervals()["stop_probability"][1] for draws in population.draws_by_unit.values()] == [1, 1, 1]
