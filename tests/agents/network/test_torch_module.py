"""Wrapping a torch module as a policy."""

import sys
import types

import numpy as np
import pytest
import torch

import agents
import fitting
from fourinarow_env import Board, InputError, choose_move

BOARDS = np.array([Board.from_moves([3]), Board.from_moves([3, 20])])


class ActorCritic(torch.nn.Module):
    """Prefers the square after each of the opponent's stones, given channel-first planes."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor(2.0, dtype=torch.float64))
        self.dropout = torch.nn.Dropout(0.9)

    def forward(self, planes):
        return self.dropout(self.weight * planes[:, 1].reshape(len(planes), 36).roll(1, 1)), planes.sum()


def test_policy_is_masked_softmax_of_independent_copy():
    module = ActorCritic()
    policy = agents.from_torch(module, observe=lambda planes: planes.transpose(0, 3, 1, 2), temperature=2)
    module.weight.data.zero_()
    probabilities = np.exp(policy.log_probs(BOARDS))

    assert probabilities[[0, 1], [4, 21]] == pytest.approx([np.e / (np.e + 34), np.e / (np.e + 33)])
    assert not probabilities[:, 3].any()
    assert module.training


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (ActorCritic, "instance of torch.nn.Module"),
        (ActorCritic(), "pass observe="),
        (torch.nn.Flatten(), r"\(2, 72\)"),
    ],
)
def test_unsuitable_module_is_refused(module, message):
    with pytest.raises(InputError, match=message):
        agents.from_torch(module)


def make_linear_module(*further_layers):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(72, 36), *further_layers)


@pytest.fixture
def user_module(monkeypatch):
    module = types.ModuleType("torch_bots")
    module.network = make_linear_module()
    module.agent = agents.from_torch(module.network)
    monkeypatch.setitem(sys.modules, "torch_bots", module)
    return module


def test_observe_that_expects_tensor_is_rejected():
    with pytest.raises(InputError, match=r"permute.* NumPy array"):
        agents.from_torch(ActorCritic(), observe=lambda planes: planes.permute(0, 3, 1, 2))


def test_only_module_that_returns_probabilities_causes_warning(capsys):
    agents.from_torch(make_linear_module(torch.nn.LogSoftmax(dim=1)))
    assert "used as logits" not in capsys.readouterr().err
    agents.from_torch(make_linear_module(torch.nn.Softmax(dim=1)))
    assert "used as logits" in capsys.readouterr().err


def test_error_for_unwrapped_module_names_from_torch(user_module):
    with pytest.raises(InputError, match=r"^Sequential is not a policy.*from_torch"):
        choose_move(user_module.network, Board())
    with pytest.raises(InputError, match=r"torch_bots:network is a torch module.*from_torch"):
        agents.from_spec("torch_bots:network")


def test_spec_and_model_set_temperature_of_wrapped_module(user_module):
    expected = agents.from_torch(user_module.network, temperature=0.1).log_probs(BOARDS)
    model = fitting.find_model("torch_bots:agent")

    assert np.array_equal(agents.from_spec("torch_bots:agent:temperature=0.1").log_probs(BOARDS), expected)
    assert list(model.parameter_names) == ["temperature"]
    assert np.array_equal(model.policy(temperature=0.1).log_probs(BOARDS), expected)
    with pytest.raises(InputError, match="choose from temperature"):
        agents.from_spec("torch_bots:agent:depth=2")
