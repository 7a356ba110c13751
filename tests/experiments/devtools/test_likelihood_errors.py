"""The benchmark of an emulated likelihood, for an emulator whose error is known."""

import dataclasses

import pytest

import agents
from experiments.devtools.benchmarks.likelihood_errors import measure_likelihood_errors
from experiments.recovery.players import simulate_player
from fitting import MAIN
from fitting.study import find_emulator


@pytest.mark.slow
def test_overstated_search_is_measured_and_mostly_corrected():
    values = vars(agents.Cognitive(stop_probability=0.6))
    free_names = ("stop_probability", "w_center")
    model_without_search = dataclasses.replace(
        MAIN.fix(**{name: value for name, value in values.items() if name not in free_names}),
        policy=lambda **parameters: agents.Cognitive(**{**parameters, "stop_probability": 1}),
    )
    trials = simulate_player(MAIN, values, 3, 100, seed=0)

    [errors] = measure_likelihood_errors(find_emulator(MAIN), model_without_search, trials, 0).to_dict("records")

    assert errors["search against none", "uncorrected"] > 10
    assert errors["search against none", "corrected"] < errors["search against none", "uncorrected"] / 5
