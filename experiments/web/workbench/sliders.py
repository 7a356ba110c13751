"""The parameters that a request may override, with bounds within which no search is slow."""

import dataclasses
from collections.abc import Mapping

import agents
from agents.network.policy import get_trait_names
from experiments.web.workbench.parameter_descriptions import get_parameter_description
from fitting import Parameter
from fitting.models import CATALOGUE
from fourinarow_env import Policy
from fourinarow_env.runtime.errors import validate_choices, validate_number

_MAX_DEPTH = 4  # plies of `fixed_depth`


def _collect_parameters() -> dict[str, Parameter]:
    """Collect the fitting bounds by parameter name. Where models differ, `extended` has the widest."""
    parameters = {}
    for entry in (*reversed(CATALOGUE.values()), CATALOGUE["extended"]):
        for parameter in entry.model.parameters:
            parameters[parameter.name] = parameter
    parameters["depth"] = Parameter("depth", 1, _MAX_DEPTH)
    return parameters


_PARAMETERS = _collect_parameters()


def serialize_sliders(policy: Policy) -> list[dict[str, object]]:
    """Return the name, description, bounds, scale and current value of every adjustable parameter of `policy`."""
    return [
        {
            "name": name,
            "description": get_parameter_description(name),
            "lower": _PARAMETERS[name].lower,
            "upper": _PARAMETERS[name].upper,
            "is_log_scale": _PARAMETERS[name].log,
            "value": value,
        }
        for name, value in _get_adjustable_values(policy).items()
    ]


def apply_overrides(policy: Policy, overrides: Mapping[str, float]) -> Policy:
    """Replace parameters of a policy.

    Args:
        policy: The agent, which is not modified.
        overrides: New values by parameter name.

    Returns:
        A modified copy, or `policy` itself if `overrides` is empty.

    Raises:
        InputError: A parameter is not adjustable, or its value is out of bounds.
    """
    if not overrides:
        return policy
    validate_choices("slider", overrides, _get_adjustable_values(policy))
    for name, value in overrides.items():
        validate_number(name, value, _PARAMETERS[name].lower, _PARAMETERS[name].upper)
    if isinstance(policy, agents.Network | agents.LargeNetwork):
        return policy.with_parameters(**{"temperature": policy.temperature, **overrides})
    assert isinstance(policy, agents.Cognitive)  # no other policy has adjustable parameters
    return dataclasses.replace(policy, **overrides)


def _get_adjustable_values(policy: Policy) -> dict[str, float]:
    if isinstance(policy, agents.Network | agents.LargeNetwork):
        trait_names = get_trait_names(policy.weights.trait_count)
        values = {"temperature": policy.temperature, **dict.fromkeys(trait_names, 0.0)}
    elif type(policy) in (agents.Cognitive, agents.Variant):
        values = vars(policy)
    else:
        return {}
    return {name: value for name, value in values.items() if name in _PARAMETERS and value is not None}
