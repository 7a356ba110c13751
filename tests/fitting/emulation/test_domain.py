"""An emulator is used for a model only if every one of its policies is within the emulator's domain."""

import dataclasses

import pytest

import agents
import fitting
from fitting import MAIN
from fitting.emulation import Domain
from fourinarow_env import InputError

DOMAIN = Domain.from_model(MAIN)


def replace_parameter(name, **fields):
    parameters = [
        dataclasses.replace(parameter, **fields) if parameter.name == name else parameter
        for parameter in MAIN.parameters
    ]
    return dataclasses.replace(MAIN, parameters=parameters)


def build_with_slightly_less_noise(**parameters):
    return agents.make("cognitive", noise_sd=0.97, **parameters)


def build_with_halved_lapse_rate(lapse_rate, **parameters):
    return agents.Cognitive(lapse_rate=lapse_rate / 2, **parameters)


@pytest.mark.parametrize(
    "model",
    [
        *map(fitting.find_model, ["no_center", "no_three", "no_four", "no_feature_drop", "no_active_scaling"]),
        MAIN.fix(w_unconnected="w_connected", stop_probability=1),
        MAIN.vary("renamed", policy=agents.Cognitive),
        replace_parameter("w_four", upper=26, plausible=(1, 20)),
    ],
    ids=lambda model: model.name,
)
def test_restriction_of_main_is_inside_domain(model):
    assert DOMAIN.find_violation(model) is None


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (fitting.find_model("no_pruning"), "pruning_threshold only from 0.1 to 10"),
        (MAIN.fix(lapse_rate=0.001), "lapse_rate only from"),
        (MAIN.fix(w_three="w_four"), "w_three only from"),
        (replace_parameter("w_four", upper=31), "w_four only from"),
        (fitting.find_model("fixed_depth"), "parameters of main"),
        (dataclasses.replace(MAIN, policy=build_with_slightly_less_noise), "different hash"),
    ],
)
def test_model_outside_domain_is_rejected(model, message):
    assert message in DOMAIN.find_violation(model)


def test_domain_with_fixed_parameter_requires_that_value():
    domain = Domain.from_model(MAIN.fix(drop_rate=0.2))

    assert domain.find_violation(MAIN.fix(drop_rate=0.2, w_center=0)) is None
    assert "requires drop_rate=0.2" in domain.find_violation(MAIN)


def test_lapses_are_exact_only_if_parameter_is_lapse_probability():
    assert DOMAIN.has_lapses
    assert not Domain.from_model(MAIN.vary("halved", policy=build_with_halved_lapse_rate)).has_lapses


@pytest.mark.parametrize(("name", "message"), [("opening_book", "earlier games"), ("chance", "no free parameter")])
def test_model_that_cannot_be_emulated_is_rejected(name, message):
    with pytest.raises(InputError, match=message):
        Domain.from_model(fitting.find_model(name))
