import re
from pathlib import Path

import pytest

from experiments.devtools.benchmarks.web import LONG_GAMES_BLOCK
from experiments.web.experiment.config import load_experiment
from experiments.web.experiment.schema import read_config
from fourinarow_env import InputError

EMPTY_BITBOARD = "0" * 36


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title = ", "toml: Invalid value"),
        ('title = "x"', "at least one"),
        ("tilte = 1", "unknown setting 'tilte'"),
        ("[block]\ntask = 1", "block must be"),
        ('[[block]]\ntask = "chess"', "block 1: unknown task 'chess'"),
        ('[[block]]\ntask = "games"', "block 1: task 'games' requires the key 'games' or 'minutes'"),
        (f'{LONG_GAMES_BLOCK}[[block]]\ntask = "games"\ngames = "3"', "block 2: games must be an integer"),
        (f"{LONG_GAMES_BLOCK}trials = 3", "unknown setting 'trials'"),
        (f"{LONG_GAMES_BLOCK}time_limits = [0]", r"block 1: time_limits\[0\] must be at least 0.5, not 0"),
        (f"max_participants = 2\n{LONG_GAMES_BLOCK}", "toml: unknown setting 'max_participants' with value 2"),
        (f"most_participants = 0\n{LONG_GAMES_BLOCK}", "toml: most_participants must be at least 1, not 0"),
        (f"{LONG_GAMES_BLOCK}thinking = 1", "block 1: thinking must be true or false, not 1"),
        ("[[block]]", "block 1: task is missing"),
        (f'{LONG_GAMES_BLOCK}opponent = "perfect"', "can take minutes per move"),
        (f'{LONG_GAMES_BLOCK}opponent = "opt_rand"', "can take minutes per move"),
        (f'{LONG_GAMES_BLOCK}opponent = "nobody"', "unknown agent 'nobody'"),
        (
            '[[block]]\ntask = "choices"\npositions = "bad.csv"',
            r"bad\.csv, line 2: both options.*\n.*line 3: illegal move",
        ),
        ('[[block]]\ntask = "evaluations"\npositions = "bad.csv"\ntrials = 3', "only 2 positions for 3 trials"),
        ('[[block]]\ntask = "consent"', "block 1: instructions is missing"),
        (f'completion_url = "ftp://a"\n{LONG_GAMES_BLOCK}', "completion_url must be an absolute HTTP"),
        (f'completion_url = "http://localhost/{{PID}}"\n{LONG_GAMES_BLOCK}', "placeholder 'PID'"),
        (f'link_parameters = ["Group"]\n{LONG_GAMES_BLOCK}', "'Group' repeats a column of participants.csv"),
        (f'{LONG_GAMES_BLOCK}groups = ["a"]', r"block 1 has the group 'a', but groups = \[\]"),
        (f'groups = ["a", "b"]\n{LONG_GAMES_BLOCK}groups = ["a"]', "group 'b' has no block"),
        (f'{LONG_GAMES_BLOCK}counterbalance = "a"', "'a' is the only label"),
        (f'{LONG_GAMES_BLOCK}counterbalance = "a"\n{LONG_GAMES_BLOCK}' * 2, "must be consecutive"),
        (f"{LONG_GAMES_BLOCK}bonus = 1", "needs its currency"),
        (f"{LONG_GAMES_BLOCK}bonus = 1\npractice = true", "cannot have bonus"),
        ('[[block]]\ntask = "paired_games"\ngames = 1\ntime_limits = [120]', "partner_timeout must be at least"),
        ('[[block]]\ntask = "puzzles"\nlengths = [9]', "unknown puzzle length 9; choose from 2, 3, 4, 5"),
        ('[[block]]\ntask = "instructions"\npage = [{text = "", board = "X"}]', r"page\[0\].board is invalid"),
        (
            '[[block]]\ntask = "quiz"\nquestion = [{text = "", options = ["a", "b"], answer = "c"}]',
            r"question\[0\] has the answer 'c'",
        ),
        (
            '[[block]]\ntask = "questionnaire"\nquestion = [{name = "a", kind = "scale", text = ""}]',
            "requires at least 2 options",
        ),
    ],
)
def test_invalid_config_raises_input_error(config_path, text, message):
    config_path.write_text(text)
    rows = [f"{EMPTY_BITBOARD},{EMPTY_BITBOARD},{options}" for options in ("4,4", "4,40")]
    config_path.with_name("bad.csv").write_text("\n".join(["black,white,option_1,option_2", *rows]))
    with pytest.raises(InputError, match=message):
        load_experiment(config_path)


@pytest.mark.parametrize(("minutes", "expected"), [("5", "e42b77272fa4320d"), ("5.0", "d44e7fc71e41294f")])
def test_fingerprint_matches_format_1(config_path, minutes, expected):
    config_path.write_text(f'[[block]]\ntask = "games"\nminutes = {minutes}\ntime_limits = [5]\nthinking = false')
    assert load_experiment(config_path).compute_fingerprint().startswith(expected)


@pytest.mark.parametrize("setting", ["practice = true", "time_limits = [5]", "display_seconds = 2"])
def test_fingerprint_depends_on_the_design_and_not_on_wording(config_path, setting):
    fingerprints = []
    for line in ("", 'instructions = "Other words"', setting):
        config_path.write_text(f'[[block]]\ntask = "memory"\ntrials = 1\n{line}')
        fingerprints.append(load_experiment(config_path).compute_fingerprint())
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


@pytest.mark.parametrize("page_name", ["guides/experiments.md", "guides/recruiting.md", "reference/tasks.md"])
def test_documented_examples_are_valid(config_path, page_name):
    documentation = (Path(__file__).parents[4] / "docs" / page_name).read_text()
    examples = re.findall(r"```toml\n(.*?)```", documentation, re.DOTALL)
    assert examples
    for example in examples:
        config_path.write_text(example)
        assert len(read_config(config_path).blocks) == example.count("[[block]]")
