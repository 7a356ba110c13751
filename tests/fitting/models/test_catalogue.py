"""The built-in models, and finding them by name."""

import numpy as np
import pytest

import agents
import fitting
from agents.registry import AGENTS
from fitting.models import CATALOGUE
from fourinarow_env import History, InputError, PastGame, make_seeds, move_probabilities
from fourinarow_env.policies.learning import get_policy_after
from fourinarow_env.rules import count_legal_moves
from tests.helpers import generate_random_positions

ALL_BOARDS = generate_random_positions(12)
BOARDS = ALL_BOARDS[count_legal_moves(ALL_BOARDS) < 25]
OPENING_BOARDS = ALL_BOARDS[count_legal_moves(ALL_BOARDS) > 32]
HISTORY = History(
    PastGame(BOARDS, agents.Random().sample(BOARDS, make_seeds(index, len(BOARDS))), (-1) ** index)
    for index in range(4)
)
SMALL_SEARCH = {"stop_probability": 0.08, "iterations": 12, "depth": 2, "pruning_threshold": 3, "stopping_threshold": 9}


@pytest.mark.parametrize("name", CATALOGUE)
def test_model_builds_at_each_start_and_each_free_parameter_changes_moves(name):
    model = fitting.find_model(name)
    for start in model.get_starts():
        assert model.cost(start) > 0
        model.build(start)

    # Small weights and a small search, so that a change of parameters changes some of few moves.
    base_values = {parameter.name: parameter.from_search(-0.5) for parameter in model.free} | SMALL_SEARCH
    boards = BOARDS[:40] if name == "opt_rand" else np.concatenate([np.tile(BOARDS, (4, 1)), OPENING_BOARDS])

    def sample_moves(values):
        policy = get_policy_after(model.build(model.complete_values(values)), HISTORY)
        return move_probabilities(policy, boards, samples=1)

    base_moves = sample_moves(base_values)
    for parameter in model.free:
        bound = parameter.upper if parameter.name in ("stop_probability", "lapse_rate") else parameter.lower
        assert not np.array_equal(sample_moves({**base_values, parameter.name: bound}), base_moves), parameter.name


@pytest.mark.parametrize("name", [name for name, record in AGENTS.items() if record.kind or name in CATALOGUE])
def test_agent_has_known_kind_exactly_if_it_has_model(name):
    assert ("main" if name == "cognitive" else name) in CATALOGUE, "add a Model to BUILTIN_MODELS, or remove the kind"
    assert AGENTS[name].kind in ("main", "lesion", "modification", "extension", "control", "learner", "ours")


@pytest.mark.parametrize(("name", "message"), [("greedy", "agent that cannot be fitted"), ("cognitive", "is 'main'")])
def test_agent_name_that_is_not_a_model_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        fitting.find_model(name)


def test_model_name_can_fix_and_tie_parameters():
    model = fitting.find_model("no_tree:drop_rate=0,w_unconnected=w_connected")
    assert model.name == "no_tree:drop_rate=0,w_unconnected=w_connected"
    policy = model.build(model.start())
    assert policy.stop_probability == 1
    assert policy.drop_rate == 0
    assert policy.w_unconnected == policy.w_connected
