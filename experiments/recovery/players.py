"""Sampling the true parameters of simulated players, and simulating their moves."""

import dataclasses
import math
from pathlib import Path

import numpy as np

import fitting
from agents import Cognitive
from agents.pretrained.players import PLAYER_COUNT, make_human
from experiments.simulation import simulate
from fitting.data import ParticipantCondition
from fitting.models import HUMANS_PRIOR, PUBLISHED_PRIOR, REFERENCE_PRIOR, GaussianDistribution, read_priors
from fitting.results import read_fitted_rows
from fitting.storage import Source
from fourinarow_env import InputError, Policy
from fourinarow_env.runtime.rng import derive_seed

ParameterValues = dict[str, float]

_MIN_MOVES_PER_GAME = 3  # of one player: White's, if Black wins with four moves
_MAX_TOTAL_MOVE_COUNT = 10_000_000


def sample_true_parameters(
    model: fitting.Model, population: Source | None, player_count: int, seed: int
) -> list[ParameterValues]:
    """Sample the parameters of simulated players. None depends on `player_count`, so a recovery can be extended.

    Args:
        model: The model, before the recovery's `fixed` values are applied.
        population: As for `recover`.
        player_count: The number of players.
        seed: Seed of the recovery.

    Returns:
        The values of each player, by parameter name.
    """
    population_seed = derive_seed(seed, "population")
    if isinstance(population, str | Path) and str(population) in (HUMANS_PRIOR, PUBLISHED_PRIOR, REFERENCE_PRIOR):
        prior = GaussianDistribution.from_ranges(model.free, read_priors(str(population), model).get_ranges(None))
        return [model.complete_values(values) for values in prior.sample_parameters(player_count, population_seed)]

    rng = np.random.default_rng(population_seed)
    if population is not None:
        candidates = _read_population(population, model)
    elif model is fitting.MAIN:
        candidates = [vars(make_human(index)) for index in range(PLAYER_COUNT)]
    else:
        return [_sample_plausible_values(model, rng) for _ in range(player_count)]
    permutation = rng.permutation(len(candidates))
    return [candidates[permutation[index % len(candidates)]] for index in range(player_count)]


def simulate_player(
    model: fitting.Model, true_values: ParameterValues, player_index: int, move_count: int, seed: int
) -> fitting.Trials:
    """Simulate one unit: a player's first moves in games against the default cognitive model.

    Args:
        model: The model of the player.
        true_values: Its parameter values.
        player_index: The index of the player, which becomes the participant id.
        move_count: The number of moves, which the condition names.
        seed: Seed of the recovery.

    Returns:
        The player's moves, without folds.
    """
    unit = ParticipantCondition(str(player_index), f"{move_count} simulated moves")
    return simulate_unit(
        model.build(true_values), unit, move_count, derive_seed(seed, "games", player_index, move_count)
    )


def simulate_unit(policy: Policy, unit: ParticipantCondition, move_count: int, seed: int) -> fitting.Trials:
    """Return the first `move_count` moves of `policy` against the default cognitive model, labelled as `unit`."""
    game_count = math.ceil(move_count / _MIN_MOVES_PER_GAME)
    names = (unit.participant, "opponent")
    simulation = simulate(policy, Cognitive(), game_count, names=names, seed=seed, progress=False)
    trials = simulation.trials.select(unit.participant)[:move_count]
    return dataclasses.replace(trials, conditions=np.full(move_count, unit.condition, object), folds=None)


def validate_total_move_count(total_move_count: int) -> None:
    """Raise `InputError` unless `total_move_count`, over all players and sample sizes, is within the limits."""
    if not 0 < total_move_count <= _MAX_TOTAL_MOVE_COUNT:
        raise InputError(
            f"players times the sum of moves must be from 1 to {_MAX_TOTAL_MOVE_COUNT:,}, got {total_move_count:,}"
        )


def _read_population(population: Source, model: fitting.Model) -> list[ParameterValues]:
    rows = read_fitted_rows(population, model)
    for row in rows:
        with row.add_row_context():
            row.build_policy()  # validates the values
    return [row.values for row in rows]


def _sample_plausible_values(model: fitting.Model, rng: np.random.Generator) -> ParameterValues:
    """Sample each free parameter uniformly from its plausible range, which is -1 to 1 in search coordinates."""
    values = {parameter.name: parameter.from_search(rng.uniform(-1, 1)) for parameter in model.free}
    return model.complete_values(values)
