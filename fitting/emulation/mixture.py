"""Models that are mixtures of an emulated model at several parameter values, and so need no emulator of their own.

`search_probability` mixes the emulated model with its no-tree lesion, and a stage parameter selects other values of an
emulated parameter by the number of stones. Both are exact, so the mixture is as accurate as the emulator.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from agents.cognitive.kernel.stages import OPENING_PARAMETER_TARGETS, STAGE_PARAMETER_NAMES, get_stage_overrides

SEARCH_PROBABILITY = "search_probability"
# The emulated parameter that each mixture parameter modifies.
MIXTURE_PARAMETER_TARGETS = {
    SEARCH_PROBABILITY: "stop_probability",
    "attention_decay": "drop_rate",
    **OPENING_PARAMETER_TARGETS,
}


class Component(NamedTuple):
    """One term of a mixture. Each field has numbers, or arrays of one shape.

    Attributes:
        weights: The probability of this term.
        values: The values of the emulated parameters.
    """

    weights: Any
    values: dict[str, Any]


def has_stages(mixture_names: Collection[str]) -> bool:
    """Return whether any of `mixture_names` makes the components depend on the stage of the game."""
    return any(name in mixture_names for name in STAGE_PARAMETER_NAMES)


def split_mixture(values: Mapping[str, Any], mixture_names: Collection[str], stage: int) -> list[Component]:
    """Express parameter sets as mixtures of those that an emulator accepts.

    Args:
        values: The value of every parameter of the model, as numbers or as arrays of one shape.
        mixture_names: The parameters that the emulator lacks, from `Domain.get_mixture_names`.
        stage: The stage of the game.

    Returns:
        The components whose weights are not all 0. Their number does not depend on `stage`.
    """
    emulated_values = {name: value for name, value in values.items() if name not in mixture_names}
    stage_values = {name: values[name] for name in mixture_names}
    if "attention_decay" in mixture_names:
        stage_values["drop_rate"] = values["drop_rate"]
    emulated_values |= get_stage_overrides(stage_values, stage)
    ones = np.ones_like(values[next(iter(values))], float)
    if SEARCH_PROBABILITY not in mixture_names:
        return [Component(ones, emulated_values)]
    search_probabilities = values[SEARCH_PROBABILITY]
    no_tree_values = {**emulated_values, "stop_probability": ones}
    components = [Component(search_probabilities, emulated_values), Component(1 - search_probabilities, no_tree_values)]
    return [component for component in components if np.any(component.weights)]
