"""The stored description of a model, by which a resumed study detects that the model has changed.

The keys and the inputs of the hash are part of the record format.
"""

import hashlib

import numpy as np

from agents import Random
from fitting.models.catalogue import find_builtin_model
from fitting.models.model import Model, Parameter
from fourinarow_env import make_seeds, move_probabilities, play_games
from fourinarow_env.policies.learning import History, PastGame, get_policy_after
from fourinarow_env.rules import count_stones, legal_mask

_GAME_COUNT = 16
_PARAMETER_SET_COUNT = 4
_MIN_BUILTIN_STONE_COUNT = 8  # a model that calls the solver would take minutes on boards with fewer stones


def describe_model(model: Model) -> dict[str, object]:
    """Return everything about `model` that affects a fit, by stored key."""
    return {
        "name": model.name,
        "parameters": [describe_parameter(parameter) for parameter in model.parameters],
        "fixed": dict(model.fixed),
        "starts": model.get_starts(),
        "leaps": [dict(leap) for leap in model.leaps],
        "behaviour": hash_behaviour(model),
    }


def describe_parameter(parameter: Parameter) -> dict[str, object]:
    """Return every field of `parameter` by stored key."""
    return {
        "name": parameter.name,
        "lower": parameter.lower,
        "upper": parameter.upper,
        "plausible": parameter.plausible,
        "start": parameter.start,
        "affordable": parameter.affordable,
        "log": parameter.log,
    }


def hash_behaviour(model: Model) -> str:
    """Hash the model's moves on fixed boards at fixed parameters, as a proxy for its code, which cannot be stored."""
    games = play_games(Random(), Random(), _GAME_COUNT)
    boards = games.positions()[games.moves >= 0]
    if find_builtin_model(model.name):
        boards = boards[count_stones(boards) >= _MIN_BUILTIN_STONE_COUNT]
    moves = legal_mask(boards).argmax(axis=1)
    history = History([PastGame(boards[0::2], moves[0::2], reward=1), PastGame(boards[1::2], moves[1::2], reward=-1)])
    digest = hashlib.sha256()
    for seed in range(_PARAMETER_SET_COUNT):
        coordinates = 2 * (make_seeds(seed, len(model.free)) / 2.0**64) - 1
        values = {
            parameter.name: parameter.from_search(coordinate)
            for parameter, coordinate in zip(model.free, coordinates, strict=True)
        }
        policy = get_policy_after(model.build(model.complete_values(values)), history)
        probabilities = move_probabilities(policy, boards, samples=1, seed=seed)
        digest.update(np.rint(1000 * probabilities).astype("<i2").tobytes())  # coarse, as machines round differently
    return digest.hexdigest()
