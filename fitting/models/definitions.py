"""The bounds and initial points of the built-in models.

`docs/models/variants.md` and `docs/models/opening_book.md` define the models.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import agents
from agents.cognitive.presets import (
    EXTENDED_PARAMETERS,
    INTERMITTENT_EXTENDED_PARAMETERS,
    INTERMITTENT_PARAMETERS,
    VARIANTS,
)
from agents.cognitive.variants import make_cognitive
from agents.controls import UTILITY_NAMES, OptRand, SquareUtilities
from agents.network.policy import get_trait_names
from agents.pretrained.players import LARGE_TRAIT_COUNT, TRAIT_COUNT
from agents.registry import AGENTS
from fitting.models.model import Model, Parameter
from fourinarow_env import Policy


def _estimate_search_cost(values: Mapping[str, float]) -> float:
    """Estimate the relative time of an evaluation. With narrow pruning, most samples need no search at any depth."""
    if "branching" in values:
        searched_fraction = 1 - 1 / max(values["branching"], 1)
    else:
        searched_fraction = 1 - 6 / (6 + values.get("pruning_threshold", math.inf) ** 2)
    if "depth" in values:
        node_count = (1 + 9 * searched_fraction) ** (0.85 * (values["depth"] - 1))
        return max(0.4 + 0.068 * searched_fraction * node_count, 0.75)
    stop_probability = 1 / values["iterations"] if "iterations" in values else values.get("stop_probability", 1)
    searched_fraction *= values.get("search_probability", 1)
    return max(0.4 + 0.068 * searched_fraction / stop_probability, 0.75)


def _make_rate_parameter(name: str) -> Parameter:
    return Parameter(name, 0, 1, plausible=(0.05, 0.5), start=0.25)


def _make_scale_parameter(name: str) -> Parameter:
    return Parameter(name, 0.25, 4, plausible=(0.6, 1.6), start=1, log=True)


# The likelihood can have several local maxima. The first initial point is near the one with narrow pruning and large
# weights, the second near the published fits, which search wide and deep, and the third near one with almost no tree.
MAIN = Model(
    "main",
    make_cognitive,
    (
        Parameter("pruning_threshold", 0.1, 10, plausible=(0.5, 8), start=1, log=True),
        Parameter("stop_probability", 0.001, 1, plausible=(0.003, 0.1), start=0.007, affordable=(0.006, 1), log=True),
        _make_rate_parameter("drop_rate"),
        Parameter("lapse_rate", 0.01, 1, plausible=(0.015, 0.2), start=0.04, log=True),
        Parameter("passive_scale", 0.25, 4, plausible=(0.35, 1.5), start=0.45, log=True),
        Parameter("w_center", -10, 10, plausible=(0, 1.5), start=1),
        Parameter("w_connected", -10, 10, plausible=(0.5, 2.5), start=1.7),
        Parameter("w_unconnected", -10, 10, plausible=(0, 1.8), start=1),
        Parameter("w_three", -10, 10, plausible=(2.5, 7.5), start=5.5),
        Parameter("w_four", -10, 30, plausible=(8, 25), start=20),
    ),
    other_starts=[
        vars(agents.Cognitive(pruning_threshold=7, stop_probability=0.02, lapse_rate=0.05)),
        {"pruning_threshold": 7, "stop_probability": 0.3, "w_unconnected": 1.3, "w_three": 6.5},
    ],
    # Two plateaus: any large `w_four` takes every win, and a narrow search plays like a shallow one at any depth.
    leaps=[
        {"w_four": 5},
        {"w_four": 10},
        {"pruning_threshold": 0.6, "stop_probability": 0.007},
        {"pruning_threshold": 1.3, "stop_probability": 0.007},
        {"pruning_threshold": 7, "stop_probability": 0.6},
    ],
    cost=_estimate_search_cost,
)
_WEIGHT_NAMES = [name for name in MAIN.parameter_names if name.startswith("w_")]


def _make_variant(
    name: str, add: Sequence[Parameter] = (), remove: Sequence[str] = (), **other_start_values: Sequence[float]
) -> Model:
    """Derive a model from `MAIN`. `other_start_values` gives an added parameter's value at each of `other_starts`."""
    model = MAIN.vary(name, policy=functools.partial(agents.make, name), add=add, remove=remove)
    other_starts = [
        {**start, **{key: values[index] for key, values in other_start_values.items()}}
        for index, start in enumerate(model.other_starts)
    ]
    return dataclasses.replace(model, other_starts=other_starts)


def _make_learner(name: str, *added_parameters: Parameter) -> Model:
    return MAIN.vary(name, policy=AGENTS[name].builder, add=added_parameters)


def _make_lesion(name: str, *added_parameters: Parameter) -> Model:
    return _make_variant(name, added_parameters).fix(**VARIANTS[name])


def _make_split_dropping_variant(name: str) -> Model:
    """Derive a model in which several drop rates replace `drop_rate`."""
    return _make_variant(name, [_make_rate_parameter(rate_name) for rate_name in VARIANTS[name]], ["drop_rate"])


def _make_mcts_model(name: str, *removed_names: str) -> Model:
    added_parameters = [
        Parameter("stop_probability", 0.001, 1, plausible=(0.003, 0.05), start=0.01, affordable=(0.008, 1), log=True),
        Parameter("exploration", 0.01, 4, plausible=(0.1, 1), start=0.3, log=True),
    ]
    model = _make_variant(name, added_parameters, ["pruning_threshold", "stop_probability", *removed_names])
    return dataclasses.replace(model, other_starts=(), leaps=())


def _make_extended_model() -> Model:
    # Wider bounds for the parameters that often reach their bounds in fits of the main model.
    overrides: dict[str, dict[str, Any]] = {
        "pruning_threshold": {"plausible": (0.3, 2.5)},
        "passive_scale": {"lower": 0.1, "plausible": (0.2, 0.7)},
        "w_four": {"upper": 60, "plausible": (15, 45)},
    }
    plausible_bias_sizes = {
        "w_near_own": 0.6,
        "w_near_opponent": 0.6,
        "w_block": 3,
        "w_edge": 0.5,
        "w_early_center": 1.5,
        "w_early_corner": 2.5,
        "w_early_left": 1,
    }
    parameters = [
        *(dataclasses.replace(parameter, **overrides.get(parameter.name, {})) for parameter in MAIN.parameters),
        _make_scale_parameter("opponent_scale"),
        *(Parameter(name, -10, 10, plausible=(-size, size)) for name, size in plausible_bias_sizes.items()),
    ]
    parameters = [dataclasses.replace(parameter, start=EXTENDED_PARAMETERS[parameter.name]) for parameter in parameters]
    return Model("extended", make_cognitive, parameters, leaps=MAIN.leaps, cost=_estimate_search_cost)


def _make_intermittent_model(
    name: str,
    parameters: Sequence[Parameter],
    start: Mapping[str, float],
    plausible_ranges: Mapping[str, tuple[float, float]],
) -> Model:
    """Return the model `name`: `parameters` and `search_probability`, with `start` and other `plausible_ranges`."""
    # A search has a mean budget of at least 20 iterations, so that only `search_probability` can remove the tree.
    stop_probability = Parameter(
        "stop_probability", 0.001, 0.05, plausible=(0.001, 0.01), affordable=(0.002, 0.05), log=True
    )
    search_probability = Parameter("search_probability", 0, 1, plausible=(0.1, 0.7))
    parameters_by_name = {
        parameter.name: parameter for parameter in (*parameters, stop_probability, search_probability)
    }
    plausible_ranges = {"pruning_threshold": (2, 10), "drop_rate": (0.15, 0.6), **plausible_ranges}
    revised_parameters = [
        dataclasses.replace(parameter, start=start[key], plausible=plausible_ranges.get(key, parameter.plausible))
        for key, parameter in parameters_by_name.items()
    ]
    leaps = [{"pruning_threshold": 0.8, "search_probability": 1}, {"search_probability": 0.05}]
    return Model(name, make_cognitive, revised_parameters, leaps=leaps, cost=_estimate_search_cost)


def make_network_model(name: str, build_network: Callable[..., Policy], trait_count: int) -> Model:
    """Return the model `name`, which fits the temperature and the `trait_count` traits of `build_network`."""
    temperature = Parameter("temperature", 0.05, 100, plausible=(0.8, 1.25), log=True)
    traits = [Parameter(trait_name, -5, 5, plausible=(-2, 2)) for trait_name in get_trait_names(trait_count)]
    return Model(name, build_network, [temperature, *traits])


_ITERATIONS = Parameter("iterations", 1, 1000, plausible=(10, 330), start=140, affordable=(1, 170), log=True)
_DEPTH = Parameter("depth", 1, 6, plausible=(1.5, 4), start=3.5, affordable=(1, 4))
_BRANCHING = Parameter("branching", 1, 10, plausible=(1.5, 8), start=2.5, log=True)
_TILE_DROP_RATE = Parameter("tile_drop_rate", 0, 1, plausible=(0.02, 0.35), start=0.1)
_STOPPING_THRESHOLD = Parameter("stopping_threshold", 1, 1000, plausible=(10, 300), start=100, log=True)
_WEIGHT_SCALE = Parameter("weight_scale", 0.1, 10, plausible=(0.6, 2.5), start=1.5, log=True)
# The book's probabilities stay below 1, at which the planner's lapses could not explain every move.
_STAY_AFTER_WIN = Parameter("stay_after_win", -0.98, 0.98, plausible=(-0.1, 0.6))
_STAY_AFTER_LOSS = Parameter("stay_after_loss", -0.98, 0.98, plausible=(-0.1, 0.6))
_RELIANCE = Parameter("reliance", 0, 0.98, plausible=(0, 0.5))
_RETENTION = Parameter("retention", 0, 1, plausible=(0.1, 0.9))

_EXTENDED = _make_extended_model()
_STAGE_PARAMETERS = (
    Parameter("attention_decay", -1, 1, plausible=(0, 0.3)),
    Parameter("w_opening_edge", -10, 10, plausible=(-1.5, 0.7)),
    Parameter("w_opening_near_own", -10, 10, plausible=(-0.8, 1.8)),
)
_INTERMITTENT = _make_intermittent_model(
    "intermittent",
    MAIN.parameters,
    INTERMITTENT_PARAMETERS,
    {
        "passive_scale": (0.25, 0.8),
        "w_connected": (1, 3.5),
        "w_unconnected": (0.5, 3),
        "w_three": (5, 10),
        "w_four": (15, 30),
    },
)
_INTERMITTENT_EXTENDED = _make_intermittent_model(
    "intermittent_extended",
    (*_EXTENDED.parameters, *_STAGE_PARAMETERS),
    INTERMITTENT_EXTENDED_PARAMETERS,
    {
        "w_unconnected": (0.7, 2.8),
        "w_three": (5, 10),
        "w_four": (30, 60),
        "opponent_scale": (0.8, 3),
        "w_near_own": (0, 1.1),
        "w_near_opponent": (-0.1, 1),
        "w_block": (-1, 5),
        "w_early_corner": (-5, 1),
    },
)

BUILTIN_MODELS = (
    MAIN,
    _make_lesion("no_center"),
    _make_lesion("no_connected"),
    _make_lesion("no_unconnected"),
    _make_lesion("no_three"),
    _make_lesion("no_four"),
    _make_lesion("no_feature_drop"),
    _make_lesion("no_active_scaling"),
    _make_lesion("no_pruning"),
    _make_lesion("no_tree"),
    _make_lesion("no_value_noise", Parameter("noise_sd", 0, 10)),
    _make_variant("fixed_iterations", [_ITERATIONS], ["stop_probability"], iterations=(50, 3)),
    _make_variant("fixed_depth", [_DEPTH], ["stop_probability"], depth=(2.5, 1.3)),
    _make_variant("fixed_branching", [_BRANCHING], ["pruning_threshold"], branching=(5.5, 5.5)),
    _make_variant("tile_dropping", [_TILE_DROP_RATE]).fix(drop_rate=0),
    _make_variant("optimal_weights", [_WEIGHT_SCALE], _WEIGHT_NAMES),
    _make_mcts_model("mcts_myopic"),
    _make_variant("orientation_weights", [_make_scale_parameter(name) for name in VARIANTS["orientation_weights"]]),
    _make_split_dropping_variant("orientation_dropping"),
    _make_split_dropping_variant("type_dropping"),
    _make_variant("opponent_scaling", [_make_scale_parameter("opponent_scale")]),
    _make_variant("triangle", [Parameter("w_triangle", -10, 10, plausible=(-0.7, 0.7))]),
    _make_variant("stopping_rule", [_STOPPING_THRESHOLD]),
    _EXTENDED,
    _INTERMITTENT,
    _INTERMITTENT_EXTENDED,
    make_network_model("human_net", functools.partial(agents.make, "human_net"), TRAIT_COUNT),
    make_network_model("human_net_large", functools.partial(agents.make, "human_net_large"), LARGE_TRAIT_COUNT),
    _make_learner("opening_book", _STAY_AFTER_WIN, _STAY_AFTER_LOSS, _RETENTION),
    _make_learner("win_stay_lose_shift", _RELIANCE),
    _make_mcts_model("mcts_random", "drop_rate", "passive_scale", *_WEIGHT_NAMES),
    Model("softmax", SquareUtilities, [Parameter(name, -5, 5, plausible=(-2, 2)) for name in UTILITY_NAMES]),
    Model("opt_rand", OptRand, [Parameter("lapse_rate", 0.01, 1)]),
    Model("chance", agents.Random, []),
)
