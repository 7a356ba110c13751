"""Fine-tuning an emulator on observed moves: the policy against its trainer, trait recovery and data leakage."""

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import agents
import fitting
from agents.network.encoders import Architecture
from agents.network.large import LargeWeights
from experiments.cli import app
from experiments.training import imitate_large
from experiments.training.emulator.learner import make_initial_weights
from experiments.training.imitation import large_trainer, run
from fitting.emulation import Emulator
from fitting.study import find_emulator
from fourinarow_env import InputError
from tests.helpers import CentralPolicy, simulate_trials

TINY_ARCHITECTURE = Architecture(channel_count=8, round_count=1, point_channel_count=12, rank=6)


@pytest.fixture
def tiny_emulator(monkeypatch):
    domain = find_emulator(fitting.MAIN).domain
    emulator = Emulator(domain, make_initial_weights(TINY_ARCHITECTURE.get_weight_shapes(len(domain.free)), 0))
    monkeypatch.setattr(run, "find_emulator", lambda model: emulator)
    return emulator


def simulate_participants(centre_weights, game_count, seed=0):
    return fitting.Trials.join(
        [
            simulate_trials(CentralPolicy(weight), game_count, seed + index, (f"p{index}", "x")).select(f"p{index}")
            for index, weight in enumerate(centre_weights)
        ]
    )


def test_policy_has_log_probs_of_trainer(tiny_emulator, monkeypatch):
    monkeypatch.setattr(large_trainer, "SYMMETRY_PERMUTATIONS", np.arange(36)[None])
    monkeypatch.setattr(large_trainer, "_WARM_UP_STEPS", 1)
    trials = simulate_participants([1], 2)
    trainer = large_trainer.LargeNetworkTrainer(tiny_emulator, fitting.MAIN.start(), 2, trials, seed=0)
    network = agents.LargeNetwork.from_weights(LargeWeights(trainer.train_weights(5, show_progress=False), ""))
    traits = trainer._to_tensor(np.tile(np.float32([3, -2]), (len(trials), 1)))
    with torch.no_grad():
        expected = trainer._compute_move_log_probs(np.arange(len(trials)), traits).numpy(force=True)

    policy = network.with_parameters(trait_1=3, trait_2=-2)

    np.testing.assert_allclose(fitting.log_likelihood(policy, trials).log_probs, expected, atol=1e-4)


@pytest.mark.usefixtures("tiny_emulator")
def test_command_writes_network_that_rejects_its_training_folds(tmp_path):
    trials = simulate_participants([1, -1], 3)
    path = tmp_path / "network.npz"
    fitting.write_trials(trials, tmp_path / "moves.csv")
    arguments = ["imitate", str(tmp_path / "moves.csv"), "--large", "--fold=1", "--out", str(path)]
    CliRunner().invoke(app, arguments, catch_exceptions=False)

    assert len(fitting.find_model(str(path)).free) == 13
    assert np.isfinite(fitting.score(trials, agents.make(path, trait_12=1), fold=1, progress=False).nll)
    with pytest.raises(InputError, match=r"data leakage.*imitate --large --fold 2"):
        fitting.score(trials, agents.make(path), fold=2, progress=False)


@pytest.mark.slow
@pytest.mark.usefixtures("tiny_emulator")
def test_fit_recovers_traits_of_unseen_participant(tmp_path):
    path = tmp_path / "network.npz"
    imitate_large(simulate_participants((-1.5, 1.5) * 3, 40), epochs=15, progress=False).save(path)
    trials = simulate_participants([1.5], 20, seed=50)

    fit = fitting.fit(trials, str(path), fold=1, prior="reference", jobs=1, progress=False).iloc[0]

    true_nll = fitting.score(trials, CentralPolicy(1.5), fold=1, progress=False).nll
    unfitted_nll = fitting.score(trials, agents.make(path), fold=1, progress=False).nll
    assert fit.test_nll - true_nll < (unfitted_nll - true_nll) / 2
