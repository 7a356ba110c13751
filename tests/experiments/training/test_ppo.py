"""PPO training: learning, reproducibility, resuming, curricula and invalid arguments."""

import dataclasses
import importlib.util
import shutil

import filelock
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import spaces
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agents
import fitting
from agents.network.trainable import LineNetwork
from experiments.evaluation import evaluate
from experiments.training import Settings, train
from experiments.training.ppo.learner import PpoLearner
from experiments.training.ppo.opponents import OpponentSchedule
from fourinarow_env import InputError, Pool, as_policy
from tests.helpers import FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY, generate_random_positions, simulate_trials

SMALL_SETTINGS = Settings(channels=8, rounds=1, boards=32, rollout_steps=24, batch_size=384, evaluation_games=20)


def run_training(out, opponent="random", rollout_count=1, **options):
    options = {"settings": SMALL_SETTINGS, "evaluate_on": "random", "device": "cpu", "progress": False, **options}
    return train(out, opponent, steps=rollout_count * SMALL_SETTINGS.steps_per_rollout, **options)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def default_run(tmp_path_factory):
    """The directory and the result of a short run with the default settings."""
    directory = tmp_path_factory.mktemp("run")
    return directory, train(directory, "random", steps=60_000, evaluate_on="random", progress=False)


def test_default_settings_learn_to_beat_random_with_each_colour(default_run):
    directory, result = default_run
    scores = evaluate(directory / "agent.npz", "random", progress=False).iloc[0]
    assert result.curve.score.iloc[0] < 0.6
    assert min(scores.as_black, scores.as_white) > 0.9


def test_saved_files_match_result(default_run):
    directory, result = default_run
    boards = generate_random_positions(3)
    assert np.array_equal(agents.make(directory / "agent.npz").log_probs(boards), result.agent.log_probs(boards))
    pd.testing.assert_frame_equal(pd.read_csv(directory / "curve.csv"), result.curve)
    assert (result.curve.steps / Settings().steps_per_rollout).tolist()[:3] == [0, 1, 4]
    assert result.curve.steps.iloc[-1] == result.steps >= 60_000
    assert (directory / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_trained_agent_has_exact_likelihood(default_run):
    _, result = default_run
    trials = simulate_trials(agents.Random(), 4)
    score = fitting.score(trials, result.agent, progress=False)
    log_probs = result.agent.log_probs(trials.boards)[np.arange(len(trials)), trials.moves]
    assert score.nll_se == 0
    assert score.nll == pytest.approx(-log_probs.mean())


@pytest.mark.slow
def test_weights_depend_on_seed_but_not_on_interrupts_or_threads(tmp_path, monkeypatch):
    opponents = ["self", "humans:0-2"]
    run_rollout = PpoLearner.run_rollout
    LineNetwork(spaces.Box(0, 1, (4, 9, 2)))(torch.zeros(4096, 4, 9, 2))  # starts torch's own thread pool
    run_training(tmp_path / "uninterrupted", opponents, 6, jobs=2)

    def interrupt_fifth_rollout(learner, state, snapshot_paths):
        statistics = run_rollout(learner, state, snapshot_paths)
        if state.rollout_count == 4:
            raise KeyboardInterrupt
        return statistics

    run_training(tmp_path / "resumed", opponents, 2, jobs=1)
    with monkeypatch.context() as patch:
        patch.setattr(PpoLearner, "run_rollout", interrupt_fifth_rollout)
        with pytest.raises(KeyboardInterrupt):
            run_training(tmp_path / "resumed", opponents, 6, jobs=1)
    run_training(tmp_path / "resumed", opponents, 6, jobs=1)
    run_training(tmp_path / "other_seed", opponents, 6, seed=1)
    weights = {path.parent.name: path.read_bytes() for path in tmp_path.glob("*/agent.npz")}
    assert weights["uninterrupted"] == weights["resumed"] != weights["other_seed"]


def test_finished_run_restores_files_without_training(tmp_path):
    options = {"minutes": 1e-6, "settings": SMALL_SETTINGS, "progress": False}
    first_result = train(tmp_path, "random", evaluate_on="random", **options)
    expected_agent = (tmp_path / "agent.npz").read_bytes()
    (tmp_path / "agent.npz").unlink()
    second_result = train(tmp_path, "random", evaluate_on="cognitive", **options)
    assert first_result.steps == second_result.steps == SMALL_SETTINGS.steps_per_rollout
    assert (tmp_path / "agent.npz").read_bytes() == expected_agent
    assert second_result.curve.opponent.tolist() == ["random", "random", "cognitive"]


@pytest.mark.parametrize(
    ("promotion_score", "expected_stages"), [(0.0, ["weak", "weak", "strong"]), (1.0, ["weak", "weak", "weak"])]
)
def test_curriculum_advances_only_at_promotion_score(tmp_path, promotion_score, expected_stages):
    requested_boards = []

    def record_and_choose_move(board, rng):
        requested_boards.append(board)
        return board.legal_moves[0]

    opponents = {"weak": "random", "strong": as_policy(record_and_choose_move)}
    settings = dataclasses.replace(SMALL_SETTINGS, promotion_score=promotion_score)
    run_training(tmp_path, opponents, 1, curriculum=True, settings=settings)
    fingerprint_call_count = len(requested_boards)
    curve = run_training(tmp_path, opponents, 2, curriculum=True, settings=settings).curve
    assert curve.training_against.tolist() == expected_stages
    has_played_strong = len(requested_boards) > 2 * fingerprint_call_count
    assert has_played_strong == (expected_stages[-1] == "strong")


def test_self_play_pool_has_current_agent_and_evenly_spaced_snapshots():
    snapshots = [agents.Cognitive(w_four=index) for index in range(30)]
    schedule = OpponentSchedule(["self", LAST_SQUARE_POLICY], is_curriculum=False)
    pool = schedule.make_pool(0, FIRST_SQUARE_POLICY, snapshots)
    assert (pool.members[0], pool.weights[0]) == (FIRST_SQUARE_POLICY, 0.25)
    assert (pool.members[-1], pool.weights[-1]) == (LAST_SQUARE_POLICY, 0.5)
    assert [member.w_four for member in pool.members[1:-1]] == [29, 25, 21, 17, 13, 9, 5, 1]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"seed": 1}, "it has seed 0"),
        ({"opponent": "cognitive"}, r"it has opponents \['bot'\]"),
        ({"opponent": {"bot": Pool([LAST_SQUARE_POLICY])}}, "its opponents played differently"),
        ({"settings": dataclasses.replace(SMALL_SETTINGS, channels=16)}, "it has channels 8"),
    ],
)
def test_different_configuration_is_rejected_without_modifying_files(tmp_path, overrides, message):
    options = {"opponent": {"bot": FIRST_SQUARE_POLICY}}
    run_training(tmp_path, **options)
    expected_files = read_files(tmp_path)
    with pytest.raises(InputError, match=message):
        run_training(tmp_path, **{**options, **overrides}, rollout_count=2)
    assert read_files(tmp_path) == expected_files


def test_unusable_directory_raises_input_error(tmp_path, default_run):
    directory, _ = default_run
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another run"):
        run_training(tmp_path)
    shutil.copy(directory / "agent.npz", tmp_path)
    with pytest.raises(InputError, match=r"contains agent\.npz, which this training run would overwrite"):
        run_training(tmp_path)
    (tmp_path / "checkpoint.npz").write_bytes((directory / "checkpoint.npz").read_bytes()[:-100])
    with pytest.raises(InputError, match=r"checkpoint\.npz is not a readable"):
        run_training(tmp_path)
    with pytest.raises(InputError, match="cannot use"):
        run_training(tmp_path / "agent.npz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "nobody"}, "unknown agent"),
        ({"opponent": []}, "at least one opponent"),
        ({"curriculum": True}, "two or more"),
        ({"evaluate_on": "humans:3"}, "a range such as"),
        ({"minutes": float("nan")}, "minutes must be"),
        ({"minutes": 0}, "minutes must be"),
        ({"device": "abacus"}, "cannot train on the device"),
    ],
)
def test_invalid_arguments_create_no_directory(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run_training(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "value"), [("channels", 1.5), ("boards", 0), ("batch_size", 500), ("discount", 2), ("evaluation_games", 3)]
)
def test_invalid_setting_error_names_parameter_and_value(name, value):
    with pytest.raises(InputError, match=f"^{name} must .*{value}$"):
        Settings(**{name: value})


def test_settings_are_stored_as_builtin_numbers():
    stored_values = Settings(channels=np.int64(8), discount=1).dump_values()
    assert repr(stored_values["channels"]) == "8"
    assert repr(stored_values["discount"]) == "1.0"


def test_missing_extra_error_gives_install_command(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install .*\[rl\]"):
        run_training(tmp_path)


def test_divergence_raises_input_error(tmp_path):
    unstable_settings = dataclasses.replace(SMALL_SETTINGS, channels=32, rounds=16, learning_rate=1)
    with pytest.raises(InputError, match="diverged"):
        run_training(tmp_path, rollout_count=9, settings=unstable_settings)


def test_tensorboard_has_statistics_of_every_rollout(default_run):
    directory, result = default_run
    events = EventAccumulator(str(directory / "tensorboard")).Reload()
    entropies = events.Scalars("train/entropy")

    assert {"train/loss", "train/approx_kl", "rollout/score"} <= set(events.Tags()["scalars"])
    assert [event.step for event in entropies] == list(range(8192, result.steps + 1, 8192))
    assert np.log(36) > entropies[0].value > entropies[-1].value > 0
    assert [event.value for event in events.Scalars("score/random")] == pytest.approx(result.curve.score.tolist())


def test_warm_start_keeps_policy_and_leakage_guard_of_network(tmp_path):
    network = agents.make("human_net")
    boards = generate_random_positions(2)
    settings = dataclasses.replace(SMALL_SETTINGS, learning_rate=0)
    agent = run_training(tmp_path, start="human_net", settings=settings).agent

    assert np.array_equal(agent.log_probs(boards), network.log_probs(boards))
    assert agents.Network.load(tmp_path / "agent.npz").weights.move_sketches == network.weights.move_sketches != ""
    with pytest.raises(InputError, match="it has start"):
        run_training(tmp_path, start=network.with_parameters(trait_1=2), settings=settings)
