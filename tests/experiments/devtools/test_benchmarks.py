"""The benchmarks' counting and reporting. No assertion depends on the speed of the machine."""

import dataclasses
import shlex
import sys

import gymnasium
import numpy as np
import pandas as pd
import pytest

from agents import Cognitive, Random, make
from experiments.devtools.benchmarks import kernel
from experiments.devtools.benchmarks.batched import record_actions, time_batched, time_overhead
from experiments.devtools.benchmarks.commands import time_commands, time_workflows
from experiments.devtools.benchmarks.environment import time_environment
from experiments.devtools.benchmarks.fits import compare_efforts
from experiments.devtools.benchmarks.kernel import time_kernel, time_standard_cases
from experiments.devtools.benchmarks.reading import time_reading
from experiments.devtools.benchmarks.report import summarise_measurements
from experiments.devtools.benchmarks.search import time_mcts, time_solver
from experiments.devtools.benchmarks.timing import compare_rates
from fitting import Settings, log_likelihood, read_fits
from fourinarow_env import GYM_ID, Board, InputError, legal_mask, make_seeds
from fourinarow_env.observations import encode_boards
from tests.experiments.command_helpers import invoke_command
from tests.helpers import (
    CENTRAL_MODEL,
    FIRST_SQUARE_POLICY,
    LAST_SQUARE_POLICY,
    CentralPolicy,
    SampleOnlyPolicy,
    generate_random_positions,
    simulate_trials,
)

TRIALS = simulate_trials(Random(), games=2)


def get_cases(measurements):
    assert (measurements > 0).all(axis=None)
    return measurements.columns.unique(0).tolist()


def test_ratios_are_paired_by_round_and_exclude_warm_up():
    baseline_rates = [1, 10, 20, 40]
    candidate_rates = [1000, 30, 40, 200]
    cases = {"baseline": baseline_rates.__getitem__, "candidate": candidate_rates.__getitem__}
    summary = summarise_measurements(compare_rates(cases, round_count=3, unit="moves"))
    assert summary.loc[:, :"highest"].to_numpy().tolist() == [
        ["baseline", "moves per second", 20, 10, 40],
        ["candidate", "moves per second", 40, 30, 200],
        ["candidate", "ratio to the previous case", 3, 2, 5],
    ]
    assert summary.loc[1, "mean":].tolist() == pytest.approx([90, np.std([30, 40, 200], ddof=1) / 3**0.5])


def test_reference_program_receives_parameters_and_boards():
    # The script reports `pruning_threshold` seconds for each line with two 36-character bitboards.
    script = (
        "import sys; header, *rows = sys.stdin; print(float(header.split()[0]) * sum(len(row) == 74 for row in rows))"
    )
    reference_command = shlex.join([sys.executable, "-c", script])
    [measurements] = time_kernel(TRIALS, Cognitive(pruning_threshold=4), reference_command, 1).to_dict("records")
    assert measurements["moves per second, reference"] == 0.25
    assert measurements["speedup over the reference"] == 4 * measurements["moves per second, one core"]


@pytest.mark.parametrize(
    ("template", "expected_commands"),
    [("./main", ["./main", None]), ("./{variant}", ["./cognitive", "./triangle"]), (None, [None, None])],
)
def test_variants_have_reference_only_with_placeholder(monkeypatch, template, expected_commands):
    monkeypatch.setattr(kernel, "time_kernel", lambda trials, model, command, _: pd.DataFrame({"command": [command]}))
    commands = time_standard_cases(TRIALS, template).loc[0, :]
    assert [commands["typical", "command"], commands["triangle", "command"]] == expected_commands


def test_missing_reference_program_raises_input_error():
    with pytest.raises(InputError, match="reference program"):
        time_kernel(TRIALS, Cognitive(), "no-such-program")


def test_environment_benchmark_times_both_cases():
    assert get_cases(time_environment(round_count=1)) == ["OpenSpiel mnk", "fourinarow AEC"]


def test_reading_benchmark_times_both_layouts():
    assert get_cases(time_reading(100, 1)) == ["native: pandas", "native: ours", "bitmasks: pandas", "bitmasks: ours"]


def test_record_actions_counts_only_placed_stones():
    env = gymnasium.make_vec(GYM_ID, 3, opponent=LAST_SQUARE_POLICY, seat="black")
    _, move_count = record_actions(env, FIRST_SQUARE_POLICY, step_count=6)
    assert move_count == 3 * (7 + 0 + 2)  # a game of four steps, a reset, and one more step


@pytest.mark.parametrize(("run_benchmark", "case_count"), [(time_batched, 3), (time_overhead, 2)])
@pytest.mark.slow
def test_batched_benchmarks_time_every_case(run_benchmark, case_count):
    assert len(get_cases(run_benchmark(256, round_count=1))) == case_count


def test_mcts_benchmark_times_both_cases():
    assert get_cases(time_mcts(round_count=1)) == ["OpenSpiel MCTSBot", "mcts"]


def test_solver_benchmark_times_both_cases():
    assert get_cases(time_solver(TRIALS.boards[-3:], round_count=1)) == ["one core", "all cores"]


def test_efforts_are_compared_on_training_moves(tmp_path):
    model = dataclasses.replace(
        CENTRAL_MODEL,
        policy=lambda centre_weight, right_weight: SampleOnlyPolicy(CentralPolicy(centre_weight, right_weight)),
    )
    trials = simulate_trials(CentralPolicy(centre_weight=0.8), games=5)
    efforts = {
        "low": Settings(approach_evaluations=1, repeats=1),
        "high": Settings(approach_evaluations=80, repeats=1),
    }
    measurements = compare_efforts(trials, 1, tmp_path, model=model, efforts=efforts, repeats=1000)

    training_trials = trials[(trials.participants == "a") & (trials.folds != 1)]
    exact_nlls = {}
    for name in efforts:
        fit = read_fits(tmp_path / name).iloc[0]
        policy = CentralPolicy(fit.centre_weight, fit.right_weight)
        exact_nlls[name] = len(training_trials) * log_likelihood(policy, training_trials).nll
    excess_nlls = [measurements[name, "excess NLL"].item() for name in efforts]
    assert excess_nlls == [pytest.approx(exact_nlls["low"] - exact_nlls["high"], abs=0.6), 0]


def test_commands_share_one_new_directory_per_round():
    commands = {
        "create": shlex.join(["-c", "open('file', 'x')"]),  # fails if the file exists
        "read": shlex.join(["-c", "open('file')"]),
    }
    measurements = time_commands(commands, round_count=2)
    assert get_cases(measurements) == ["create", "read"]
    assert len(measurements) == 2


def test_peak_memory_is_that_of_each_command():
    commands = {"large": shlex.join(["-c", "b'x' * 100_000_000"]), "small": "-c pass"}
    measurements = time_commands(commands, round_count=1).loc[0, :]
    assert 0.1 < measurements["large", "GB at peak"] < 0.15
    assert measurements["small", "GB at peak"] < 0.05


def test_failed_command_raises_input_error():
    with pytest.raises(InputError, match="No such command"):
        time_commands({"invalid": "-m experiments unknown"}, round_count=1)


def test_unknown_workflow_raises_input_error():
    with pytest.raises(InputError, match="leaderboard"):
        time_workflows(TRIALS, ["unknown"])


@pytest.mark.slow
def test_mctx_peer_has_the_same_network_and_rules():
    from experiments.devtools.benchmarks.mctx_search import MctxSearch, evaluate_positions

    network = make("alphazero", simulations=0)
    boards = generate_random_positions(3)
    expected_logits, expected_values = network.evaluate(boards)
    logits, values = evaluate_positions(network.weights.arrays, encode_boards(boards).reshape(-1, 36, 2).astype(float))
    is_legal = legal_mask(boards)
    np.testing.assert_allclose(logits[is_legal], expected_logits[is_legal], atol=1e-3)
    np.testing.assert_allclose(values, expected_values, atol=1e-3)

    winning_board = Board.from_moves([0, 9, 1, 10, 2, 11])
    result = MctxSearch(network, 16).search(np.array([winning_board]), make_seeds(0, 1))
    assert (result.moves[0], result.visit_counts.sum()) == (3, 16)
    assert result.values[0] == pytest.approx(1, abs=0.01)


def test_command_saves_table_and_plot(tmp_path):
    arguments = ["bench", "read", "--rows", 100, "--rounds", 1, "--out", tmp_path]
    assert "ratio to the previous case" in invoke_command(*arguments)
    table = pd.read_csv(tmp_path / "read.csv")
    assert table.columns.tolist() == ["case", "quantity", "median", "lowest", "highest", "mean", "error"]
    assert len(table) == 6
    assert (tmp_path / "read.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="--overwrite"):
        invoke_command(*arguments)
