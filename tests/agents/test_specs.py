"""Building agents from text specifications."""

import sys

import pytest

import agents
from agents.user_code import make_policy_builder
from fourinarow_env import Board, InputError, choose_move

USER_MODULE_SOURCE = """
import agents

def play_legal_move(board, rng=None, index=0):
    return board.legal_moves[index]

def make_planner(depth=1.0):
    return agents.make("cognitive", stop_probability=1 / depth)

Planner = agents.Cognitive
random_policy = agents.make("random")
integer_constant = 3
"""


@pytest.fixture(autouse=True)
def _user_module(tmp_path, monkeypatch):
    (tmp_path / "spec_bots.py").write_text(USER_MODULE_SOURCE)
    (tmp_path / "json.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("spec_bots", None)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("random", agents.Random()),
        ("cognitive:drop_rate=0.3, w_four=-2", agents.Cognitive(drop_rate=0.3, w_four=-2)),
        ("cognitive:pruning_threshold=inf", agents.Cognitive(pruning_threshold=float("inf"))),
        ("spec_bots:random_policy", agents.Random()),
        ("spec_bots:make_planner:depth=4", agents.Cognitive(stop_probability=0.25)),
        ("spec_bots.py:Planner:lapse_rate=0", agents.Cognitive(lapse_rate=0)),
    ],
)
def test_from_spec_builds_expected_agent(spec, expected):
    assert agents.from_spec(spec) == expected


def test_move_function_receives_default_or_specified_parameters():
    assert choose_move(agents.from_spec("spec_bots:play_legal_move"), Board()) == 0
    assert choose_move(agents.from_spec("spec_bots:play_legal_move:index=5"), Board()) == 5


def test_agent_file_path_may_contain_equals_sign(tmp_path):
    (tmp_path / "lr=0.1").mkdir()
    agents.make("ppo").save(tmp_path / "lr=0.1" / "agent.npz")
    assert agents.from_spec("lr=0.1/agent.npz").temperature == 1
    assert agents.from_spec("lr=0.1/agent.npz:temperature=0").temperature == 0


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cognitiv", "unknown agent 'cognitiv'; choose from cognitive, random"),
        ("intermitent", "choose from intermittent, "),
        ("spec_bots.py", "spec_bots.py:ATTRIBUTE"),
        ("weights.pt", "agents.from_torch"),
        ("cognitive:plies=3", "unknown cognitive parameter 'plies'"),
        ("cognitive:drop_rate=2", "drop_rate must be between 0 and 1"),
        ("cognitive:drop_rate=high", "drop_rate must be a number"),
        ("cognitive:drop_rate", "cannot parse 'drop_rate'"),
        ("cognitive:drop_rate=0,3", "cannot parse '3'"),
        ("cognitive:drop_rate=0,drop_rate=1", "duplicate parameter 'drop_rate'"),
        ("drop_rate=0", "cannot parse the agent"),
        ("absent_module:bot", "cannot import 'absent_module'"),
        ("absent.npz", "absent.npz: No such file"),
        ("model.zip", "can run code"),
        ("runs/first", "must end in .npz"),
        ("ppo:depth=2", "choose from temperature"),
        ("human_0:plies=2", "choose from pruning_threshold"),
        ("absent.py:bot", "no such file"),
        ("json.py:bot", "rename the file"),
        ("spec_bots:absent", "has no attribute 'absent'"),
        ("spec_bots:integer_constant", "neither a policy"),
        ("spec_bots:random_policy:n=1", "takes no parameters"),
        ("spec_bots:play_legal_move:m=1", "unexpected keyword argument 'm'"),
    ],
)
def test_invalid_spec_raises_input_error(spec, message):
    with pytest.raises(InputError, match=message):
        agents.from_spec(spec)


def test_make_does_not_import_user_modules():
    with pytest.raises(InputError, match=r"unknown agent .* agents\.from_spec"):
        agents.make("spec_bots:random_policy")
    assert "spec_bots" not in sys.modules


def test_policy_builder_accepts_undefined_annotations():
    def play_legal_move(board: Unimported, rng: Unimported, index: int = 0):  # noqa: F821
        return board.legal_moves[index]

    assert choose_move(make_policy_builder(play_legal_move)(index=2), Board()) == 2
    with pytest.raises(InputError, match=r"cannot call play_legal_move.*'depth'"):
        make_policy_builder(play_legal_move)(depth=2)
