"""The leaderboard of models."""

import dataclasses

import pytest

import agents
import fitting
from experiments.leaderboard import run_leaderboard
from fourinarow_env import InputError
from tests.helpers import simulate_trials


@pytest.mark.slow
def test_true_model_ranks_first(tmp_path):
    true_policy = agents.make("human_net")
    pairs = [("a", "b"), ("c", "d"), ("e", "f")]
    trials = fitting.Trials.join([simulate_trials(true_policy, 3, seed, names) for seed, names in enumerate(pairs)])
    trials.folds[:] = trials.folds % 2
    settings = fitting.Settings(
        1,
        1,
        1,
        posterior_steps=1,
        population_rounds=1,
        repeats=1,
        final_repeats=2,
        particles=64,
        population_sweeps=20,
        population_doublings=0,
    )
    table = run_leaderboard(trials, tmp_path, ["human_net", "chance"], settings=settings, jobs=1, progress=False)
    assert len(table) == 5
    assert table.model[0].startswith("human_net")
    assert table.model.iloc[-1] == "chance"
    expected = fitting.score(trials, true_policy, progress=False)
    unfitted_row = table.set_index("model").loc["human_net, not fitted"]
    assert [unfitted_row.nll, unfitted_row.accuracy] == pytest.approx([expected.nll, expected.accuracy], abs=0.06)


def test_incompatible_model_is_rejected_before_any_fit(tmp_path):
    trials = dataclasses.replace(simulate_trials(agents.Random(), 3), is_oriented=False)
    with pytest.raises(InputError, match=r"^extended: .*--bit-order"):
        run_leaderboard(trials, tmp_path, ["extended"])
    assert not any(tmp_path.iterdir())
