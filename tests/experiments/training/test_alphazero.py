"""AlphaZero: value targets, learning, resuming, and snapshots in torch."""

import dataclasses

import numpy as np
import pytest
import torch

import agents
from agents.network.trainable import LineNetwork
from experiments.ground_truth import examine
from experiments.training import AlphaZeroSettings, Settings, train
from experiments.training.alphazero.self_play import compute_value_targets, play_rollout
from fourinarow_env import InputError, legal_mask
from fourinarow_env.observations import encode_boards
from fourinarow_env.rules import BLACK_WON, DRAWN, IN_PLAY
from tests.helpers import generate_random_positions

SMALL_SETTINGS = AlphaZeroSettings(
    channels=16, rounds=2, boards=136, rollout_steps=20, batch_size=160, epochs=1, simulations=8, evaluation_games=2
)


def run_training(out, rollout_count, settings=SMALL_SETTINGS, **options):
    options = {"algorithm": "alphazero", "evaluate_on": "random", "device": "cpu", "progress": False, **options}
    return train(out, steps=rollout_count * settings.steps_per_rollout, settings=settings, **options)


def test_value_targets_alternate_sign_and_stop_at_game_ends_and_exploratory_moves():
    search_values = np.array([0.2, -0.4, 0.6, 0.1, 0.3, 0.8])[:, None]
    statuses = np.array([IN_PLAY, IN_PLAY, BLACK_WON, DRAWN, IN_PLAY, IN_PLAY])[:, None]
    is_exploratory = np.zeros((6, 1), bool)
    assert compute_value_targets(search_values, statuses, is_exploratory, 1)[:, 0].tolist() == [1, -1, 1, 0, -0.8, 0.8]
    is_exploratory[1] = True
    targets = compute_value_targets(search_values, statuses, is_exploratory, 0.5)
    assert targets[:, 0] == pytest.approx([0.3, -0.4, 0.8, 0.05, -0.25, 0.8])


def test_value_targets_of_a_strong_network_follow_the_exact_values():
    network = agents.make("alphazero", simulations=0)
    settings = dataclasses.replace(SMALL_SETTINGS, boards=16)
    examples = play_rollout(network, agents.GuidedMcts(network, 16), settings, np.random.default_rng(0))
    exact_values = agents.solve(examples.boards, 2000, progress=False)
    is_known = ~np.isnan(exact_values)
    assert np.corrcoef(examples.values[is_known], exact_values[is_known])[0, 1] > 0.9


@pytest.mark.slow
def test_training_from_scratch_learns_without_the_solver(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        for name in ("solve", "solve_moves", "solve_played", "Perfect"):
            patch.delattr(agents, name)
        run_training(tmp_path, 16)
    network = agents.make(tmp_path / "agent.npz", simulations=0, temperature=0)
    errors = examine({"network": network, "greedy": "greedy"}, games=0, progress=False)
    rates = errors.query("measure == 'loses_value' and subset == 'all'").set_index("agent")
    assert rates.high["network"] < rates.low["greedy"]


@pytest.mark.slow
def test_weights_depend_on_neither_interrupts_nor_threads(tmp_path):
    result = run_training(tmp_path / "whole", 2, jobs=2)
    run_training(tmp_path / "resumed", 1, jobs=1)
    run_training(tmp_path / "resumed", 2, jobs=1)
    assert (tmp_path / "whole/agent.npz").read_bytes() == (tmp_path / "resumed/agent.npz").read_bytes()
    assert result.agent.simulations == SMALL_SETTINGS.agent_simulations
    with pytest.raises(InputError, match="it has algorithm alphazero, not ppo"):
        train(tmp_path / "whole", steps=1, progress=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "cognitive"}, "plays only against itself"),
        ({"settings": Settings()}, "requires AlphaZeroSettings, not Settings"),
        ({"algorithm": "muzero"}, "muzero"),
    ],
)
def test_invalid_arguments_are_rejected(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run_training(tmp_path, 1, **options)


def test_network_loads_into_torch_with_both_heads_and_its_activations():
    network = agents.make("alphazero", simulations=0)
    boards = generate_random_positions(10)
    logits, values = network.evaluate(boards)
    module = LineNetwork.from_agent(network).requires_grad_(requires_grad=False)
    planes = torch.tensor(encode_boards(boards)).float()
    outputs = module(planes).numpy()
    activations = module.compute_activations(planes)
    last_squares = activations[f"squares_{network.weights.round_count}"].numpy()
    is_legal = legal_mask(boards)

    np.testing.assert_allclose(outputs[:, :36][is_legal], logits[is_legal], atol=1e-3)
    np.testing.assert_allclose(outputs[:, 36].clip(-1, 1), values, atol=1e-4)
    np.testing.assert_allclose(last_squares @ network.weights.readout, outputs[:, :36], atol=1e-3)
    assert activations["lines_0"].shape == (len(boards), 45, network.weights.channel_count)
