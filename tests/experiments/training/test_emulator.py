"""Training an emulator for a user's model, whose exact probabilities are the reference."""

import numpy as np
import pytest
import torch
from scipy.special import rel_entr

import fitting
from agents.network.encoders import Architecture
from agents.pretrained.package_data import DATA_DIRECTORY
from experiments.training import train_emulator
from experiments.training.emulator import run, settings
from experiments.training.emulator.batches import sample_points
from experiments.training.muon import BatchedMuon
from fourinarow_env import InputError
from tests.fitting.fit_helpers import SAMPLED_MODEL, TRIALS
from tests.helpers import CENTRAL_MODEL, CentralPolicy

TINY_ARCHITECTURE = Architecture(channel_count=8, round_count=1, point_channel_count=12, rank=6)
TINY_SIZE = settings.TrainingSize(TINY_ARCHITECTURE, shard_count=1, sets_per_shard=16, pass_count=2)


@pytest.fixture(autouse=True)
def tiny_size(monkeypatch):
    monkeypatch.setitem(settings.SIZES, "small", TINY_SIZE)
    monkeypatch.setattr(run, "_REPLAY_INTERVAL", 2)


def train_model(directory, batch_count, model=SAMPLED_MODEL, **options):
    return train_emulator(model, directory, batches=batch_count, **{"jobs": 1, "progress": False, **options})


@pytest.mark.slow
def test_emulator_of_custom_model_gives_exact_posterior(tmp_path):
    emulator = train_model(tmp_path, 140)
    predictions = emulator.predict_moves(TRIALS.boards, {"centre_weight": 0.8, "right_weight": -0.2})
    expected_probabilities = np.exp(CentralPolicy(0.8, -0.2).log_probs(TRIALS.boards))
    options = {"prior": "reference", "participants": ["a"], "progress": False}
    fit = fitting.fit(TRIALS, SAMPLED_MODEL, emulator=tmp_path / "emulator.npz", **options).iloc[0]
    exact_fit = fitting.fit(TRIALS, CENTRAL_MODEL, **options).iloc[0]

    assert rel_entr(expected_probabilities, predictions).sum(axis=1).mean() < 0.01
    assert fit.engine == "emulator"
    for column in ("centre_weight_low", "centre_weight_high", "right_weight_low", "right_weight_high"):
        assert fit[column] == pytest.approx(exact_fit[column], abs=0.08)


@pytest.mark.slow
def test_interrupted_run_resumes_to_same_weights_on_more_cores(tmp_path, monkeypatch):
    expected = train_model(tmp_path / "uninterrupted", 7)
    save_checkpoint = run.TrainingRun._save_checkpoint

    def save_and_interrupt(training_run):
        save_checkpoint(training_run)
        if training_run.next_index == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(run, "_CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(run.TrainingRun, "_save_checkpoint", save_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train_model(tmp_path / "interrupted", 7)

    assert train_model(tmp_path / "interrupted", 7, jobs=2).digest == expected.digest


@pytest.mark.slow
def test_run_does_not_resume_with_other_configuration(tmp_path):
    train_model(tmp_path, 1)
    with pytest.raises(InputError, match="seed 0, not 1"):
        train_model(tmp_path, 1, seed=1)
    with pytest.raises(InputError, match="its model differs"):
        train_model(tmp_path, 1, SAMPLED_MODEL.fix(right_weight=0))


def test_start_provides_weights_of_shared_parameters(tmp_path):
    start = train_model(tmp_path / "start", 1, SAMPLED_MODEL.fix(centre_weight=1))
    emulator = train_model(tmp_path / "next", 1, start=tmp_path / "start" / "emulator.npz")
    expected = [np.zeros(TINY_ARCHITECTURE.point_channel_count), start.weights["point_embedding"][0]]

    np.testing.assert_allclose(emulator.weights["point_embedding"], expected, atol=0.002)


def test_start_of_other_size_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"start has .*rank=64.*size requires .*rank=6\)"):
        train_model(tmp_path, 1, start=DATA_DIRECTORY / "emulator_main.npz")


def test_batched_muon_matches_torch_muon():
    generator = torch.Generator().manual_seed(0)
    initial_matrices = [torch.randn(shape, generator=generator) for shape in [(4, 12), (12, 4), (4, 12)]]
    matrices, expected_matrices = ([matrix.clone() for matrix in initial_matrices] for _ in range(2))
    optimiser = BatchedMuon(matrices, 0.5, weight_decay=0.1)
    reference_optimiser = torch.optim.Muon(expected_matrices, 0.5, weight_decay=0.1)
    for _ in range(3):
        for matrix, expected_matrix in zip(matrices, expected_matrices, strict=True):
            matrix.grad = torch.randn(matrix.shape, generator=generator)
            expected_matrix.grad = matrix.grad.clone()
        optimiser.step()
        reference_optimiser.step()

    # The reference rounds to bfloat16. Each step changes a weight by about 0.2.
    torch.testing.assert_close(matrices, expected_matrices, atol=0.03, rtol=0)


def test_training_points_include_no_tree_at_narrow_and_wide_thresholds():
    values = fitting.MAIN.decode_points(sample_points(fitting.MAIN, 2000, np.random.default_rng(0)))
    thresholds = values["pruning_threshold"][np.isclose(values["stop_probability"], 1)]

    assert (thresholds < 1).sum() > 50
    assert (thresholds > 3).sum() > 50


def test_existing_emulator_is_not_overwritten(tmp_path):
    (tmp_path / "emulator.npz").write_text("user data")
    with pytest.raises(InputError, match="would overwrite"):
        train_model(tmp_path, 1)
