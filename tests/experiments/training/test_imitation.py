"""Imitation learning: recovery of traits, reproducibility and the guard against data leakage."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agents
import fitting
from experiments.cli import app
from experiments.training import imitate
from fourinarow_env import InputError
from tests.helpers import CentralPolicy, simulate_trials


def simulate_participants(game_count, seed, centre_weights=(-1.5, 1.5) * 3):
    """Return the moves of participants p0, p1, ..., one for each of `centre_weights`."""
    return fitting.Trials.join(
        [
            simulate_trials(CentralPolicy(weight), game_count, seed + index, (f"p{index}", "x")).select(f"p{index}")
            for index, weight in enumerate(centre_weights)
        ]
    )


def compute_test_nll(trials, policy):
    return fitting.score(trials, policy, fold=1, progress=False).nll


@pytest.mark.slow
def test_fit_recovers_traits_of_unseen_participant(tmp_path):
    path = tmp_path / "network.npz"
    imitate(simulate_participants(40, 0), from_scratch=True, epochs=9, progress=False).save(path)
    trials = simulate_participants(20, 50, [1.5])
    fit = fitting.fit(trials, str(path), fold=1, prior={"trait_1": (-2, 2)}, jobs=1, progress=False).iloc[0]
    true_nll = compute_test_nll(trials, CentralPolicy(1.5))
    unfitted_nll = compute_test_nll(trials, agents.make(path))
    assert fit.test_nll - true_nll < (unfitted_nll - true_nll) / 2


def test_fine_tuning_is_independent_of_threads_and_excluded_fold(tmp_path):
    trials = simulate_participants(8, 0)
    fitting.write_trials(trials, tmp_path / "moves.csv")
    arguments = ["imitate", str(tmp_path / "moves.csv"), "--fold=1", "--epochs=2", "--jobs=2", "--out"]
    result = CliRunner().invoke(app, [*arguments, str(tmp_path / "network.npz")], catch_exceptions=False)
    assert "on fold 1" in result.stdout
    expected_network = imitate(trials[trials.folds != 1], epochs=2, jobs=1, progress=False)
    log_probs = agents.make(tmp_path / "network.npz").log_probs(trials.boards)
    assert np.array_equal(log_probs, expected_network.log_probs(trials.boards))
    assert compute_test_nll(trials, expected_network) < compute_test_nll(trials, agents.make("human_net"))
    with pytest.raises(InputError, match=r"must end in \.npz"):
        CliRunner().invoke(app, [*arguments, str(tmp_path / "network.pt")], catch_exceptions=False)


def test_network_trained_on_test_fold_is_rejected(tmp_path):
    trials = dataclasses.replace(simulate_participants(3, 0, [1, -1]), folds=None)
    path = tmp_path / "network.npz"

    def fit_network(moves, **options):
        fixed = {"temperature": 1, **{f"trait_{index}": 0 for index in range(1, 7)}}
        return fitting.fit(moves, str(path), fixed=fixed, jobs=1, progress=False, **options)

    imitate(trials, fold=1, epochs=1, progress=False).save(path)
    assert len(fit_network(trials, fold=1)) == 2
    assert len(fit_network(trials)) == 2
    assert len(fit_network(simulate_participants(3, 9, [1, -1]), fold=2)) == 2
    for options in ({"cv": True}, {"fold": 2}, {"fold": 1, "seed": 1}):
        with pytest.raises(InputError, match=r"includes moves of participant p0 in test fold \d"):
            fit_network(trials, **options)
    imitate(trials, epochs=1, progress=False).save(path)
    with pytest.raises(InputError, match="participant p1 in test fold 1"):
        fit_network(trials.select("p1"), fold=1)


@pytest.mark.parametrize("name", ["generalization", "learning", "time_pressure"])
def test_packaged_network_rejects_its_training_data_as_test_data(human_data, name):
    trials = fitting.read_trials(human_data / "lab" / f"{name}.csv")
    with pytest.raises(InputError, match="data leakage"):
        fitting.fit(trials, "human_net", cv=True)
    with pytest.raises(InputError, match="data leakage"):
        imitate(trials, fold=1)


def test_packaged_network_predicts_unseen_participants(human_data):
    trials = fitting.read_trials(human_data / "lab" / "human_vs_human.csv")
    nlls = pd.Series(-fitting.log_likelihood(agents.make("human_net"), trials).log_probs)
    assert nlls.groupby(trials.participants).mean().mean() <= 1.85
