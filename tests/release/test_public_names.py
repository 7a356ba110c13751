"""Every name, positional parameter order, command and option that version 0.1.0 released still works.

`public_names.txt` lists the names. `public_signatures.json` was recorded from commit e47d077. Later versions may add
to both interfaces, so the tests check inclusion and not equality. Never edit either file to make a test pass.
"""

import annotationlib
import ast
import functools
import importlib
import inspect
import json
import re
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np
import pandas as pd
import pytest
import typer

import agents
import fitting
import fourinarow_env
from fourinarow_env import Board

DIRECTORY = Path(__file__).parent
LINES = [line for line in (DIRECTORY / "public_names.txt").read_text().splitlines() if not line.startswith("#")]
SIGNATURES = json.loads((DIRECTORY / "public_signatures.json").read_text())

# A step is an attribute, an element of a sequence, or a call with string arguments.
STEP = r'\.\w+|\[\]|\((?:"[^"]+"(?:, "[^"]+")*)?\)'
EXPRESSION = re.compile(rf"(?P<root>\w+)(?P<steps>(?:{STEP})*)")
KEYWORD_CALL = re.compile(r'(?P<function>.+)\((?:(?P<argument>"[^"]+"), )?(?P<keyword>\w+)=\)')

# Arguments for the keywords that only a call can check. Any other such keyword is a float parameter of an agent.
KEYWORD_VALUES = {
    "autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP,
    "branching": 3,
    "depth": 2,
    "iterations": 5,
    "max_nodes": 100,
    "num_envs": 2,
    "opponent": agents.make("random"),
    "playouts": "heuristic",
    "render_mode": "ansi",
    "seat": "white",
    "simulations": 5,
    "solve": False,
    "stopping_threshold": 5,
    "strict": True,
}
FLOAT_VALUE = 0.25
MCTS_HEURISTIC_PREFIXES = ("w_", "drop_rate", "passive_scale")
SHALLOW = agents.Cognitive(stop_probability=0.5)
NEARLY_WON_BOARD = Board.from_moves([11, 0, 12, 8, 13, 27])


class FirstLegalPolicy:
    """Implements only `sample`, and records the methods that are called."""

    def __init__(self):
        self.calls = set()

    def sample(self, boards, seeds):
        self.calls.add("sample")
        return fourinarow_env.legal_mask(boards).argmax(axis=1)


class ExactPolicy(FirstLegalPolicy):
    def log_probs(self, boards):
        self.calls.add("log_probs")
        is_first_legal = np.arange(36) == fourinarow_env.legal_mask(boards).argmax(axis=1)[:, None]
        return np.where(is_first_legal, 0.0, -np.inf)


class MatchingPolicy(FirstLegalPolicy):
    def matches(self, boards, seeds, moves):
        self.calls.add("matches")
        return self.sample(boards, seeds) == moves


class RecordingLearner:
    def __init__(self):
        self.histories = []

    def after(self, history):
        self.histories.append(history)
        return FirstLegalPolicy()


def get_parameters(function):
    return inspect.signature(function, annotation_format=annotationlib.Format.STRING).parameters


def get_positional_names(function):
    parameters = get_parameters(function).values()
    return [parameter.name for parameter in parameters if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD]


def list_commands(command, path="fourinarow"):
    """Map each command's path to its option names and its number of positional arguments."""
    options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
    option_names = sorted(name for option in options for name in (*option.opts, *option.secondary_opts))
    commands = {path: {"options": option_names, "argument_count": len(command.params) - len(options)}}
    for name, subcommand in getattr(command, "commands", {}).items():
        commands |= list_commands(subcommand, f"{path} {name}")
    return commands


class Resolver:
    """Evaluates the expressions of `public_names.txt`, and computes each call's result once."""

    def __init__(self, directory):
        self.directory = directory
        self.results = {}

    def resolve_expression(self, expression):
        match = EXPRESSION.fullmatch(expression)
        if match is None:
            raise SyntaxError(f"unsupported expression: {expression!r}")
        path = match["root"]
        value = importlib.import_module(path)
        for step in re.findall(STEP, match["steps"]):
            path += step
            if step == "[]":
                value = value[0]
            elif step.startswith("."):
                value = self.get_attribute(value, step[1:], path)
            else:
                if path not in self.results:
                    self.results[path] = self.call(value, step, path)
                value = self.results[path]
        return value

    def get_attribute(self, owner, name, path):
        if inspect.ismodule(owner):
            if not hasattr(owner, name) or inspect.ismodule(getattr(owner, name)):
                return importlib.import_module(path)
        elif path == "fitting.Trials.boards":
            assert isinstance(self.trials, owner)
            return self.trials.boards
        elif path.startswith("experiments.analysis.Study."):
            assert isinstance(self.study, owner)
            return getattr(self.study, name)
        return getattr(owner, name)

    def call(self, function, step, path):
        """Call `function` with the smallest workload that gives a real result."""
        match path.rpartition(".")[2]:
            case "env()":
                environment = function()
                environment.reset(seed=0)
                return environment
            case 'make("FourInARow-v0")' | 'make_vec("FourInARow-v0")':
                environment = function("FourInARow-v0")
                environment.reset(seed=0)
                return environment
            case 'make("aec", "fourinarow/four_in_a_row-v0")':
                return function(*ast.literal_eval(step))
            case 'env_method("set_opponent")':
                return function("set_opponent", SHALLOW)
            case "FourInARowVecEnv()":
                return function(2)
            case "play_games()":
                return function(SHALLOW, SHALLOW, 2)
            case "from_sb3()":
                return function(self.sb3_model)
            case "to_agent()":
                return function(self.sb3_model.policy)
            case "read_searches()":
                return function(SHALLOW, [Board()], samples=2, plies=1)
            case "trace()":
                return function(agents.Cognitive(stop_probability=0.5, lapse_rate=0), Board())
            case "FailedFitsError()":
                return self.catch_failed_fits(function)
            case "find_model()":
                return function("main")
            case "score()":
                return function(self.trials, agents.make("random"), progress=False)
            case "simulator_likelihood()":
                return function(lambda stimuli, rng: stimuli, [0, 1], [0, 1], repeats=1)
            case "compare()":
                models = ["chance", fitting.Model("uniform", lambda: agents.make("random"), [])]
                return function(fitting.fit(self.trials, models, fold=1, jobs=1, progress=False))
            case "evaluate()":
                return function(SHALLOW, "random", 2, progress=False)
            case "explain()":
                return function(NEARLY_WON_BOARD, 100, progress=False)
            case "rate()":
                return function(self.resolve_expression("experiments.tournaments.tournament().games"))
            case "recover()":
                parameter = fitting.Parameter("u_0", -1, 1)
                model = fitting.Model("corner", functools.partial(agents.make, "softmax"), [parameter])
                return function(3, 5, model=model, jobs=1, progress=False)
            case "report()":
                # Rendering the figures takes seconds, and the report's own tests cover it.
                with mock.patch("matplotlib.figure.Figure.savefig"):
                    return function(self.study)
            case "simulate()":
                return function(SHALLOW, SHALLOW, 2, progress=False)
            case "tournament()":
                return function(["random", "greedy"], 2, jobs=1, progress=False)
            case "train()":
                return self.run_training(function)
        raise SyntaxError(f"no arguments are defined for the call {path!r}")

    def catch_failed_fits(self, error_type):
        model = fitting.Model("first_legal", ExactPolicy, [])
        with pytest.raises(error_type) as raised:
            fitting.fit(self.trials, model, jobs=1, progress=False)
        return raised.value

    def run_training(self, train):
        settings_type = self.resolve_expression("experiments.training.Settings")
        settings = settings_type(channels=2, rounds=0, boards=1, rollout_steps=20, batch_size=20, evaluation_games=2)
        options = {"evaluate_on": "random", "settings": settings, "device": "cpu", "jobs": 1, "progress": False}
        return train(self.directory / "training", "random", steps=20, **options)

    @functools.cached_property
    def trials(self):
        return self.resolve_expression("experiments.simulation.simulate().trials")

    @functools.cached_property
    def first_legal_trials(self):
        simulate = self.resolve_expression("experiments.simulation.simulate")
        return simulate(FirstLegalPolicy(), FirstLegalPolicy(), 1, progress=False).trials

    @functools.cached_property
    def study(self):
        fits = pd.DataFrame({"participant": ["first"], "model": ["chance"]})
        return self.resolve_expression("experiments.analysis.load_study")(
            fits, self.trials[:3], samples=2, progress=False
        )

    @functools.cached_property
    def sb3_model(self):
        algorithm = self.resolve_expression("sb3_contrib.MaskablePPO")
        policy = self.resolve_expression("agents.network.trainable.LinePolicy")
        environment = self.resolve_expression("fourinarow_env.sb3_env.FourInARowVecEnv()")
        return algorithm(policy, environment, n_steps=32, policy_kwargs={"channels": 2, "rounds": 1}, device="cpu")

    @functools.cached_property
    def history(self):
        """The history that a learner receives before its second game."""
        learner = RecordingLearner()
        self.resolve_expression("experiments.simulation.simulate")(learner, SHALLOW, 2, progress=False)
        return max(learner.histories, key=lambda history: len(history.games))


def check_keyword(resolver, function_path, argument, keyword):
    function = resolver.resolve_expression(function_path)
    parameter = get_parameters(function).get(keyword)
    if argument is None and parameter is not None:
        assert parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        return

    keywords = {keyword: KEYWORD_VALUES.get(keyword, FLOAT_VALUE)}
    if function_path.endswith(".FourInARowVecEnv"):
        function(2, **keywords)
        return
    assert argument is not None, f"{function_path} has no parameter {keyword!r}"
    name = ast.literal_eval(argument)
    if name.endswith(".npz"):
        name = resolver.directory / Path(name).name
        resolver.resolve_expression("agents.network.trainable.LinePolicy.to_agent().save")(name)
    if name == "mcts" and keyword.startswith(MCTS_HEURISTIC_PREFIXES):
        keywords["playouts"] = "heuristic"
    function(name, **keywords)


def check_policy_method(resolver, method_name):
    policy_types = {"sample": FirstLegalPolicy, "log_probs": ExactPolicy, "matches": MatchingPolicy}
    policy = policy_types[method_name]()
    assert fitting.log_likelihood(policy, resolver.first_legal_trials, repeats=1).nll == 0
    assert method_name in policy.calls


def check_symmetric_attribute(resolver):
    """Only a policy with `symmetric = True` can be scored on boards of unknown orientation."""
    frame = fitting.trials_frame(resolver.first_legal_trials)
    trials = fitting.read_trials(frame.assign(orientation="unknown"))
    policy = ExactPolicy()
    with pytest.raises(fourinarow_env.InputError):
        fitting.score(trials, policy, progress=False)
    policy.symmetric = True
    assert fitting.score(trials, policy, progress=False).nll == 0


def check_line(resolver, line):
    match line:
        case "<policy>.sample" | "<policy>.log_probs" | "<policy>.matches":
            check_policy_method(resolver, line.removeprefix("<policy>."))
        case "<policy>.symmetric":
            check_symmetric_attribute(resolver)
        case "<learner>.after" | "<history>.games":
            assert len(resolver.history.games) >= 1
        case "<history>.games[].boards" | "<history>.games[].moves":
            assert len(getattr(resolver.history.games[0], line.rpartition(".")[2])) >= 4
        case "<history>.games[].reward":
            assert resolver.history.games[0].reward in (-1, 0, 1)
        case "vars(agents.Cognitive())":
            assert list(vars(SHALLOW)) == SIGNATURES["positional_parameters"]["agents.Cognitive"]
            assert agents.Cognitive(**vars(SHALLOW)) == SHALLOW
        case _:
            if keyword_call := KEYWORD_CALL.fullmatch(line):
                check_keyword(resolver, *keyword_call.groups())
            else:
                resolver.resolve_expression(line)


@pytest.fixture(scope="module")
def resolver(tmp_path_factory):
    return Resolver(tmp_path_factory.mktemp("public_names"))


@pytest.fixture(scope="module")
def commands():
    from experiments.cli import app

    return list_commands(typer.main.get_command(app))


@pytest.mark.parametrize("line", LINES)
def test_public_name_works(resolver, line):
    check_line(resolver, line)


@pytest.mark.parametrize(
    ("line", "error_type"),
    [
        ("", SyntaxError),
        ("<policy>.unknown", SyntaxError),
        ("agents.make # comment", SyntaxError),
        ("agents.names()", SyntaxError),
        ("agents.unknown", ImportError),
        ("fitting.score().unknown", AttributeError),
        ("fitting.fit(unknown=)", AssertionError),
        ('agents.make("cognitive", unknown=)', fourinarow_env.InputError),
        ('agents.make("softmax", unknown=)', fourinarow_env.InputError),
        ('agents.make("human_net", unknown=)', fourinarow_env.InputError),
        ('gymnasium.make("FourInARow-v0", unknown=)', TypeError),
        ("fourinarow_env.sb3_env.FourInARowVecEnv(unknown=)", TypeError),
    ],
)
def test_checker_rejects_invalid_line(resolver, line, error_type):
    with pytest.raises(error_type):
        check_line(resolver, line)


@pytest.mark.parametrize("path", SIGNATURES["positional_parameters"])
def test_positional_parameters_keep_released_order(resolver, path):
    """A parameter may be renamed unless `public_names.txt` lists it as a keyword. It may not move."""
    expected = SIGNATURES["positional_parameters"][path]
    actual = get_positional_names(resolver.resolve_expression(path))
    assert len(actual) >= len(expected)
    for index, name in enumerate(expected):
        if name in actual:
            assert actual.index(name) == index, f"{name} moved in {actual}"


@pytest.mark.parametrize("path", SIGNATURES["commands"])
def test_command_keeps_released_options(commands, path):
    expected = SIGNATURES["commands"][path]
    assert set(commands[path]["options"]) >= set(expected["options"])
    assert commands[path]["argument_count"] >= expected["argument_count"]
