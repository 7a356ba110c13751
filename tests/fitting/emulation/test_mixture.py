"""Models that are mixtures over a packaged emulator."""

import dataclasses

import numpy as np
import pytest

import agents
import fitting
from fitting import MAIN, Parameter
from fitting.emulation import Domain, EmulatedLikelihood
from fitting.inference.sampling.corrected_likelihood import CorrectedLikelihood
from fitting.inference.sampling.no_search import can_disable_search
from fitting.inference.sampling.unit_fit import UnitFit
from fitting.models.priors import read_priors
from fitting.study import find_emulator
from fourinarow_env import InputError
from fourinarow_env.rules import count_stones
from tests.helpers import simulate_trials

INTERMITTENT = fitting.find_model("intermittent")
INTERMITTENT_EXTENDED = fitting.find_model("intermittent_extended")
TRIALS = simulate_trials(agents.make("intermittent_extended", stop_probability=0.1), games=4, seed=3)


def predict_log_probs(emulator, trials, values):
    """Follow `docs/models/intermittent.md` one move at a time, with only `Emulator.predict_moves`."""
    log_probs = []
    for board, stone_count, move in zip(trials.boards, count_stones(trials.boards), trials.moves, strict=True):
        move_values = {parameter.name: values[parameter.name] for parameter in emulator.domain.parameters}
        if "attention_decay" in values and stone_count <= 3:
            move_values["drop_rate"] = np.clip(values["drop_rate"] - values["attention_decay"], 0, 1)
            move_values["w_edge"] = values["w_opening_edge"]
            move_values["w_near_own"] = values["w_opening_near_own"]
        if "attention_decay" in values and stone_count >= 10:
            move_values["drop_rate"] = np.clip(values["drop_rate"] + values["attention_decay"], 0, 1)
        searched = emulator.predict_moves(board[None], move_values)[0, move]
        unsearched = emulator.predict_moves(board[None], {**move_values, "stop_probability": 1})[0, move]
        log_probs.append(np.log(unsearched + values["search_probability"] * (searched - unsearched)))
    return log_probs


@pytest.mark.parametrize(
    "model",
    [INTERMITTENT, INTERMITTENT_EXTENDED, INTERMITTENT_EXTENDED.fix(search_probability=0, w_opening_edge="w_edge")],
    ids=["intermittent", "intermittent_extended", "no tree"],
)
def test_likelihood_of_each_unit_equals_mixture_of_predictions(model):
    emulator = find_emulator(model)
    unit_trials = [TRIALS[:14], TRIALS[-9:]]
    points = np.random.default_rng(0).standard_normal((40, 2, len(model.free)))
    expected_log_probs = []
    for trials, point in zip(unit_trials, points[-1], strict=True):
        values = {name: float(value) for name, value in model.decode_points(point).items()}
        expected_log_probs += predict_log_probs(emulator, trials, values)

    log_probs = EmulatedLikelihood(emulator, model, *unit_trials).compute_log_probs(points)

    assert {3, 4, 9, 10} <= {stone_count for trials in unit_trials for stone_count in count_stones(trials.boards)}
    assert log_probs[:, -1] == pytest.approx(expected_log_probs, abs=0.001)


def build_with_squared_probability(search_probability=1, **parameters):
    return agents.Variant(search_probability=search_probability**2, **parameters)


def build_with_required_probability(search_probability, **parameters):
    return agents.Variant(search_probability=search_probability, **parameters)


@pytest.mark.parametrize(
    ("emulated_model", "model", "message"),
    [
        (MAIN, dataclasses.replace(INTERMITTENT, policy=build_with_squared_probability), "pass search_probability"),
        (MAIN, dataclasses.replace(INTERMITTENT, policy=build_with_required_probability), "different hash"),
        (MAIN, MAIN.vary("edge", add=[Parameter("w_opening_edge", -1, 1)]), "cover w_edge"),
        (MAIN.fix(stop_probability=0.04), INTERMITTENT.fix(stop_probability=0.04), "stop_probability from 1 to 1"),
        (fitting.find_model("extended"), INTERMITTENT_EXTENDED.fix(w_opening_edge=11), "cover w_edge from 11"),
    ],
)
def test_model_that_is_not_mixture_over_domain_is_rejected(emulated_model, model, message):
    assert message in Domain.from_model(emulated_model).find_violation(model)


def test_emulator_does_not_ignore_mixture_parameter():
    with pytest.raises(InputError, match="no input for search_probability"):
        find_emulator(INTERMITTENT).predict_moves(TRIALS.boards, INTERMITTENT.start())


@pytest.mark.slow
def test_search_evidence_distinguishes_intermittent_search_from_none():
    parameters = {**vars(agents.Cognitive(stop_probability=0.02, drop_rate=0.1, w_three=1)), "search_probability": 0.6}
    model = INTERMITTENT.fix(**{name: value for name, value in parameters.items() if name != "search_probability"})
    emulator = find_emulator(model)

    def estimate_evidence(search_probability, seed):
        policy = model.build({**parameters, "search_probability": search_probability})
        trials = simulate_trials(policy, games=16, seed=seed)
        return UnitFit(CorrectedLikelihood(emulator, model, trials), 64, seed=0).estimate_search_evidence()

    assert can_disable_search(model)
    assert not can_disable_search(model.fix(search_probability=0.5))
    assert estimate_evidence(0.6, seed=0) > 2.3
    # Without search, only the expectation of a log Bayes factor is negative.
    assert np.mean([estimate_evidence(0, seed) for seed in range(4)]) < 0


@pytest.mark.parametrize("prior_name", ["reference", "published"])
def test_named_prior_spans_search_probability(prior_name):
    assert read_priors(prior_name, INTERMITTENT_EXTENDED).get_ranges(None)["search_probability"] == (0, 1)
