"""Arguments beyond the documented limits raise `InputError`, and the parsers survive fuzzing."""

import pytest

import agents
import fitting
from experiments.web.experiment.schema import read_config
from fourinarow_env import InputError, move_probabilities, play_games
from tests.experiments.command_helpers import invoke_command
from tests.fuzzing import assert_parses_or_rejects, generate_mutations
from tests.helpers import simulate_trials

HUGE_COUNT = 10**20
CONFIG = 'title = "a"\nseed = 1\n[[block]]\ntask = "games"\ngames = 3\nminutes = 5\ntime_limits = [5]\n'
SPECS = ["cognitive:drop_rate=0.3,lapse_rate=0", "mcts:simulations=5", "absent/agent.npz:temperature=1"]
FRAGMENTS = [*'=,:."[]{}\n\0', "", "-1", "nan", "1e999", "None", "9" * 400, "9" * 5000, "0x" + "f" * 900, "[" * 600]


@pytest.fixture(autouse=True)
def create_moves_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitting.write_trials(simulate_trials(agents.Random(), 1), tmp_path / "moves.csv")


@pytest.mark.parametrize(
    "command",
    [
        "evaluate random random --games",
        "evaluate random random --jobs",
        "simulate random random --out out.csv --games",
        "tournament random greedy --out out --games",
        "play random --games",
        "score moves.csv --agent random --repeats",
        "score moves.csv --agent random --max-misses",
        "recover --out out --players",
        "recover --out out --moves",
        "train --out out --steps",
        "train --out out --minutes",
        "imitate moves.csv --out out.npz --epochs",
        "emulate --out out --batches",
    ],
)
def test_huge_count_option_is_rejected(command):
    with pytest.raises(InputError, match=r"at most|from 1 to"):
        invoke_command(*command.split(), HUGE_COUNT)


@pytest.mark.parametrize(
    "call",
    [
        lambda count: play_games(agents.Random(), agents.Random(), count),
        lambda count: move_probabilities(agents.Cognitive(), [(0, 0)], count),
        lambda count: fitting.Settings(repeats=count),
        lambda count: agents.Cognitive(drop_rate=count),
    ],
)
@pytest.mark.parametrize("exponent", [20, 5000])
def test_huge_argument_is_rejected(call, exponent):
    with pytest.raises(InputError):
        call(10**exponent)


@pytest.mark.parametrize("path", ["a" * 256, "a/" * 500 + "a"], ids=["component", "path"])
@pytest.mark.parametrize("command", ["simulate random random", "fit moves.csv --model chance", "convert moves.csv"])
def test_long_output_path_is_rejected(command, path):
    with pytest.raises(InputError, match="the limit is"):
        invoke_command(*command.split(), "--out", path)


def test_longest_filename_is_written(tmp_path):
    invoke_command("convert", "moves.csv", "--out", "a" * 255)
    assert (tmp_path / ("a" * 255)).is_file()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title = " + "[" * 5000, "nested more than 10"),
        ("a." * 500 + "a = 1", "nested more than 10"),
        ("seed = " + "9" * 5000, "integer exceeds"),
        ("seed = 0x" + "f" * 5000, "'seed' exceeds"),
        ('title = "\\u0000"', "null character"),
        ("#" * 100_001, "the limit is 100,000"),
        ('[[block]]\ntask = "choices"\n' * 201, "at most 200 blocks"),
    ],
    ids=lambda value: value[:12],
)
def test_config_beyond_limit_is_rejected(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=rf"study\.toml: .*{message}"):
        read_config(tmp_path / "study.toml")


def test_config_parser_survives_fuzzing(tmp_path):
    def parse_config(text):
        (tmp_path / "study.toml").write_text(text)
        read_config(tmp_path / "study.toml")

    assert_parses_or_rejects(parse_config, generate_mutations([CONFIG], FRAGMENTS, 200))


def test_spec_parser_survives_fuzzing():
    assert_parses_or_rejects(agents.from_spec, generate_mutations(SPECS, FRAGMENTS, 300))
