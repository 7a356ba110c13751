"""The quantity that a short test measures: a metric, or a free parameter of the model."""

import numpy as np

from experiments.analysis.metrics import METRIC_NAMES, measure_heuristic, measure_trees
from experiments.analysis.positions import find_positions
from fitting import Model
from fitting.models import POPULATION_PRIOR, GaussianDistribution, PriorSource, read_priors
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.errors import validate_choices
from fourinarow_env.runtime.rng import derive_seed
from fourinarow_env.runtime.threads import map_in_threads

_HEURISTIC_METRIC_NAMES = ("drop_rate", "heuristic_quality")


def validate_quantity(name: str, model: Model) -> None:
    """Raise `InputError` unless `name` is a metric or a free parameter of `model`."""
    validate_choices("metric", [name], dict.fromkeys([*METRIC_NAMES, *(parameter.name for parameter in model.free)]))


def sample_prior(model: Model, prior: PriorSource, count: int, seed: int) -> list[dict[str, float]]:
    """Return the values of every parameter of `model`, for `count` players that `seed` samples from `prior`."""
    if isinstance(prior, str) and prior == POPULATION_PRIOR:
        raise InputError(f"prior={POPULATION_PRIOR!r} needs observed moves: pass the priors.csv of a fitted study")
    distribution = GaussianDistribution.from_ranges(model.free, read_priors(prior, model).get_ranges(None))
    return [model.complete_values(values) for values in distribution.sample_parameters(count, seed)]


def measure_quantity(name: str, model: Model, players: list[dict[str, float]], search_count: int, seed: int) -> Floats:
    """Measure a quantity, on the scale on which it is correlated.

    Args:
        name: A metric or a parameter.
        model: The model.
        players: The parameter values of S players.
        search_count: The number of searches for each player, if the metric needs any.
        seed: Seed of those searches, and of their positions.

    Returns:
        `[S]` values. They are logarithmic for `tree_size`, and for a parameter that is searched on a log scale.

    Raises:
        InputError: `model` lacks the metric.
    """
    if name in model.parameter_names and name not in METRIC_NAMES:
        parameter = model.parameters[model.parameter_names.index(name)]
        values = np.array([player[name] for player in players])
        return np.log(values) if parameter.log else values
    positions = find_positions(None)

    def measure_metric(player_index: int) -> float:
        policy = model.build(players[player_index])
        if name in _HEURISTIC_METRIC_NAMES:
            return measure_heuristic(policy, positions)[name]
        player_seed = derive_seed(seed, player_index)
        boards = np.random.default_rng(player_seed).choice(positions.boards, search_count, replace=False)
        return float(measure_trees(policy, boards, 1, player_seed)[name].mean())

    values = np.array(map_in_threads(measure_metric, range(len(players))))
    if np.isnan(values).any():
        raise InputError(f"the model {model.name} has no {name}: choose another metric, or one of its parameters")
    return np.log1p(values) if name == "tree_size" else values
