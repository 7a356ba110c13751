import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agents
import fitting
from experiments import short_test
from experiments.analysis.positions import find_positions
from fitting.data import NO_GAME, find_participant_games, read_set_boards
from fitting.likelihood import MoveSketch, hash_training_splits
from fitting.likelihood.leakage import find_leaked_unit
from fourinarow_env import InputError, move_probabilities
from fourinarow_env.rules import count_stones
from tests.experiments.command_helpers import invoke_command

CANDIDATES = find_positions(None).boards[:60]
SMALL_DESIGN = {"candidates": CANDIDATES, "players": 64, "progress": False}
GREEDY_PLAYER = agents.Cognitive(stop_probability=1, drop_rate=0, lapse_rate=0.1)


def test_boards_for_the_lapse_rate_have_predictable_moves():
    prior = {name: (0.9 * value, 1.1 * value) for name, value in vars(agents.Cognitive(stop_probability=0.5)).items()}
    table = short_test.select_boards("lapse_rate", 3, prior=prior | {"lapse_rate": (0.02, 0.6)}, **SMALL_DESIGN)
    player = agents.Cognitive(stop_probability=0.5, lapse_rate=0)
    selected_entropies = stats.entropy(move_probabilities(player, read_set_boards(table), 200), axis=1)
    assert selected_entropies.max() < np.quantile(
        stats.entropy(move_probabilities(player, CANDIDATES, 200), axis=1), 1 / 3
    )
    assert table.expected_correlation.is_monotonic_increasing


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "depth"}, "unknown metric 'depth'; choose from tree_size, planning_depth"),
        ({"metric": "drop_rate", "model": "main:drop_rate=0.2"}, "drop_rate does not vary"),
        ({"model": "fixed_depth"}, "no emulator is valid"),
        ({"prior": "population"}, "pass the priors.csv"),
        ({"count": 61}, "only 60 distinct candidates"),
    ],
)
def test_select_boards_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        short_test.select_boards(**SMALL_DESIGN, **options)


def test_invalid_board_is_reported_with_its_line(tmp_path):
    path = tmp_path / "boards.csv"
    path.write_text(f"black,white\n{'0' * 36},{'0' * 36}\n{'11'.zfill(36)},{'0' * 36}\n")
    with pytest.raises(InputError, match=r"boards\.csv, line 3"):
        read_set_boards(path)


def test_simulated_files_are_read_together_with_one_fold_per_board(tmp_path):
    invoke_command("short-test", "simulate", "no_tree", "random", "--out", tmp_path / "a.csv")
    invoke_command("short-test", "simulate", "humans:0-1", "--out", tmp_path / "b.csv")
    trials = fitting.read_trials([tmp_path / "a.csv", tmp_path / "b.csv"])
    table = fitting.trials_frame(trials)
    assert table.participant.unique().tolist() == ["no_tree", "random", "human_0", "human_1"]
    assert table.groupby(["participant", "fold"]).size().tolist() == [10] * 20
    assert table.groupby(["black", "white"]).fold.nunique().tolist() == [1] * 50
    assert set(find_participant_games(trials).game_indices) == {NO_GAME}


def test_simulated_moves_do_not_depend_on_other_players():
    together = short_test.simulate_moves({"a": agents.Random(), "b": agents.Random()})
    assert short_test.simulate_moves({"b": agents.Random()}).moves.tolist() == together.moves[50:].tolist()
    assert (together.moves[:50] != together.moves[50:]).mean() > 0.8


def test_new_participants_on_the_same_boards_are_not_leakage():
    late_boards = find_positions(None).boards[count_stones(find_positions(None).boards) >= 20][:50]
    table = fitting.trials_frame(
        dataclasses.replace(short_test.simulate_moves({"a": agents.Random()}), boards=late_boards)
    )
    training_trials = short_test.simulate_moves(dict.fromkeys("abcde", GREEDY_PLAYER), table)
    new_trials = short_test.simulate_moves(dict.fromkeys("fg", GREEDY_PLAYER), table)
    split_hashes = hash_training_splits(training_trials, np.zeros(len(training_trials), np.bool_))
    stored_hashes = " ".join([MoveSketch.from_trials(training_trials).to_text(), *split_hashes])
    assert (new_trials.moves == training_trials.moves[:100]).mean() > 1 / 3
    assert find_leaked_unit(stored_hashes, new_trials, new_trials.folds == 1) is None
    assert find_leaked_unit(stored_hashes, training_trials, training_trials.folds == 1) == ("a", "")


def test_summary_agrees_with_fisher_intervals():
    true_values, noise = np.random.default_rng(0).normal(size=(2, 200))
    recovery = pd.DataFrame({"design": "a", "true": true_values, "fitted": true_values + noise})
    [summary] = short_test.summarise_recovery(recovery).itertuples()
    pearson = stats.pearsonr(recovery.true, recovery.fitted)
    assert summary.pearson == pytest.approx(pearson.statistic)
    assert (summary.pearson_low, summary.pearson_high) == pytest.approx(pearson.confidence_interval(), abs=0.02)
    assert summary.spearman == pytest.approx(stats.spearmanr(recovery.true, recovery.fitted).statistic)
    assert summary.spearman_low < summary.spearman < summary.spearman_high


@pytest.mark.slow
def test_designed_boards_recover_a_parameter_of_the_model_itself(tmp_path):
    options = ["--metric", "drop_rate", "--prior", "reference", "--model", "main:stop_probability=1"]
    invoke_command("short-test", "design", *options, "--games", 100, "--out", tmp_path / "boards.csv")
    recovery = short_test.measure_recovery(
        tmp_path / "boards.csv",
        "drop_rate",
        prior="reference",
        model="main:stop_probability=1",
        players=16,
        game_moves=[5],
    )
    correlations = short_test.summarise_recovery(recovery).set_index("design").pearson
    assert correlations["50 set boards"] > max(0.6, correlations["5 moves from games"])
