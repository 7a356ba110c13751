"""The commands, end to end in a separate process."""

import re

import pandas as pd
import pytest

import fitting
from tests.experiments.command_helpers import invoke_command


@pytest.mark.slow
def test_custom_policy_is_simulated_scored_and_fitted(cli, working_directory):
    agent_spec = "lab:play_left_biased:bias=0.8"
    assert "Saved" in cli(f"simulate {agent_spec} cognitive --games 4 --names me you --out games.csv").stdout
    score_output = cli(f"score games.csv --agent {agent_spec} --participant me --repeats 3").stdout
    nll, chance_nll = map(float, re.search(r"NLL +([\d.]+).*chance ([\d.]+)", score_output).groups())
    assert nll < chance_nll - 1

    fit_command = "fit games.csv --out study --model lab:model --fix bias=0.8 --fold 1 --jobs 2"
    assert "No better than chance: 1 of 2" in cli(fit_command).stdout
    fits = pd.read_csv(working_directory / "study/fits.csv")
    assert fits[["participant", "model", "fold", "bias", "beats_chance"]].to_numpy().tolist() == [
        ["me", "left_biased", 1, 0.8, True],
        ["you", "left_biased", 1, 0.8, False],
    ]
    assert "0 pending, 2 already saved" in cli(fit_command).stderr

    cli("fit games.csv --out study --model lab:model --fix bias=0.8 --participant me")
    score_output = cli("score games.csv --fits study --model lab:model --repeats 1").stdout
    assert re.findall("Mean over (.*)", score_output) == [
        "1 fits of left_biased, each on all its moves",
        "2 fits of left_biased, each on its held-out fold",
    ]


def test_bitmask_file_is_converted_fitted_and_compared(cli, working_directory):
    assert "Saved" in cli("convert moves.csv --to bitmask --out masks.txt").stdout
    with (working_directory / "masks.txt").open("a") as file:
        file.write("1\t0\tWhite\t1\t\t1\tfirst\n")
    fit_command = "fit masks.txt --model chance --model softmax:u_0=u_1 --fold 1 --jobs 1 --out study"
    fit_command += "".join(f" --fix u_{square}=0" for square in (1, 2, 3, 4, 9, 10, 11, 12))
    assert "illegal move: square 0 is occupied" in cli(fit_command).stderr

    result = cli(f"{fit_command} --skip-invalid")
    assert re.search(r"Skipped masks.txt, line \d+(.|\n)*bit order is unknown", result.stderr)
    assert "fourinarow compare study" in result.stdout
    assert re.search(r"(?m)^softmax:u_0=u_1 +other +2 ", cli("compare study --reference chance").stdout)
    assert (working_directory / "study/comparison.png").exists()


def test_models_lists_parameters_relative_to_main(cli):
    assert re.search(r"fixed_branching .*\n +as main, -pruning_threshold \+branching", cli("models").stdout)


@pytest.mark.slow
def test_trained_agent_is_evaluated_scored_and_fitted(cli):
    result = cli("train --out run --opponent human_0 --opponent self --steps 1 --set boards=32 --evaluate-on random")
    assert re.search(r"random +1000", result.stdout)
    result = cli("evaluate run/agent.npz lab:play_left_biased run/snapshots --games 20")
    assert re.search(r"run/snapshots +20 ", result.stdout)
    assert "± 0.0000 nats" in cli("score moves.csv --agent run/agent.npz:temperature=2").stdout
    assert "Saved" in cli("simulate run/agent.npz ppo --games 2 --out games.csv").stdout
    assert "Saved" in cli("fit games.csv --out study --model lab:model --fix bias=0.1 --jobs 1").stdout


def test_tournament_reports_illegal_move_and_rate_reproduces_its_ratings(cli, working_directory):
    result = cli("tournament random lab:play_illegal_move greedy lab:play_left_biased --field --games 6 --out results")
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert re.search("lab:play_illegal_move was withdrawn: .*illegal move", result.stderr)
    assert "Saved 12 games" in result.stdout

    assert "exists" in cli("rate results/games.pgn --out results").stderr
    cli("rate results/games.pgn --out rerated")
    expected_ratings = (working_directory / "results/ratings.csv").read_text()
    assert (working_directory / "rerated/ratings.csv").read_text() == expected_ratings


def test_play_records_games_that_rate_reads(cli, working_directory):
    first_game_input = "0\n0\nleft\n1 2\n99\n1\n2\n3\n"  # includes four invalid moves
    second_game_input = "0\n1\n2\n"
    stdin_text = first_game_input + second_game_input + "q\n"
    result = cli("play lab:play_last_square --games 3 --record played.csv --name =ann", stdin_text)
    assert result.returncode == 0
    assert result.stdout.count("Try again") == 4
    assert re.findall("You win|lab:play_last_square wins", result.stdout) == ["You win", "lab:play_last_square wins"]
    assert (working_directory / "played.csv").read_text().splitlines()[1:] == [
        "'=ann,lab:play_last_square,black,0,0 35 1 34 2 33 3",
        "lab:play_last_square,'=ann,black,0,35 0 34 1 33 2 32",
    ]

    all_squares_input = "".join(f"{square}\n" for square in range(36)) * 9
    output = cli("play --games 3 --seed 0 --record played.csv --name =ann", all_squares_input).stdout
    levels = [(int(rank) + 4) // 5 for rank in re.findall(r"against ladder_(\d+)", output)]  # five agents per level
    reward_by_message = {"You win": 1, "A draw": 0, "wins": -1}
    rewards = [reward_by_message[message] for message in re.findall("You win|A draw|wins", output)]
    assert levels == [3, 3 + rewards[0], 3 + rewards[0] + rewards[1]]
    assert re.search(r"=ann( +-?\d+){3} +5 ", cli("rate played.csv --anchor --out rated").stdout)


def test_solve_prints_value_best_moves_and_principal_variation(cli):
    output = cli("solve --moves 11,0,12,35").stdout
    assert "Black (X) wins with perfect play" in output
    assert re.search(r"Best moves:.* 13", output)
    assert re.search(r"A winning line: X1[03] O(9|10|13|14) X(9|10|13|14)\n", output)


def test_solve_reports_exhausted_node_budget(cli):
    assert "raise --max-nodes" in cli("solve --max-nodes 10").stdout


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("fit absent.csv --out study", "absent.csv: No such file"),
        ("fit lab.py --out study", "lab.py is in none of the layouts.* header with participant"),
        ("fit moves.csv --out study --fix lapse_rate=7", "lapse_rate must be between 0 and 1"),
        ("score moves.csv", "either --agent or --fits"),
        ("simulate lab:play_illegal_move random --out games.csv", r"play_illegal_move\(\): illegal move"),
        ("rate lab.py --out ratings", "lab.py is in none of the layouts"),
        ("solve --moves 13,13", "square 13 is occupied"),
        ("solve " + "X" * 3 + "." * 33, "impossible board"),
        ("play --record games.pgn", "ends in .csv"),
        ("play --record moves.csv", "cannot add games to moves.csv"),
        ("train --out run --set width=3", "unknown setting 'width'"),
        ("train --out run --opponent moves.csv", "moves.csv: missing column pruning_threshold"),
        ("simulate random random --out moves.csv", "moves.csv exists"),
        ("simulate random random --out absent/games.csv", "cannot write"),
    ],
)
def test_invalid_input_prints_error_and_creates_no_files(cli, working_directory, command_line, expected_message):
    result = cli(command_line)
    assert result.returncode == 1
    assert re.match(f"Error: .*{expected_message}", result.stderr)
    assert "Traceback" not in result.stderr
    assert {path.name for path in working_directory.iterdir()} <= {"lab.py", "moves.csv", "__pycache__"}


def test_demo_recovers_parameters_and_does_not_overwrite_plot(cli, working_directory):
    (working_directory / "demo.png").write_text("existing content")
    output = cli("demo").stdout
    nll = {name: float(value) for name, value in re.findall(r"(true|recovered|chance) (\d\.\d+)", output)}
    assert nll["recovered"] == pytest.approx(nll["true"], abs=0.05)
    assert nll["recovered"] < nll["chance"] - 0.5
    rows = [line.split() for line in output.splitlines() if line.strip()]
    values_by_name = {row[0]: list(map(float, row[1:])) for row in rows if row[0] in fitting.MAIN.parameter_names}
    assert list(values_by_name) == fitting.MAIN.parameter_names
    assert sum(low <= true_value <= high for true_value, _, low, high in values_by_name.values()) >= 8
    assert (working_directory / "demo.png").read_text() == "existing content"
    assert (working_directory / "demo-2.png").read_bytes().startswith(b"\x89PNG")


def test_convert_without_an_output_path_only_checks(working_directory):
    paths_before = set(working_directory.iterdir())
    output = invoke_command("convert", working_directory / "moves.csv")
    assert "participants: 2" in output
    assert "pass --out FILE" in output
    assert set(working_directory.iterdir()) == paths_before
