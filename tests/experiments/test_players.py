"""Resolving the specs of agents and groups."""

import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from experiments.players import find_opponent, label_agents
from fourinarow_env import InputError
from tests.helpers import CENTRAL_MODEL, CentralPolicy, simulate_trials


def test_humans_spec_selects_fitted_players():
    assert find_opponent("humans").members == tuple(agents.make(f"human_{index}") for index in range(40))
    assert find_opponent("humans:3-4").members == (agents.make("human_3"), agents.make("human_4"))
    assert len(set(agents.humans().members)) == 40


def test_spec_overrides_parameter_of_fitted_player():
    assert vars(agents.from_spec("human_3:lapse_rate=0")) == {**vars(agents.make("human_3")), "lapse_rate": 0}


def test_fitted_player_predicts_its_participant_better_than_next_player_does(human_data):
    trials = fitting.read_trials(human_data / "lab" / "human_vs_human.csv")

    def compute_nll(participant_index, player_index):
        policy = agents.make(f"human_{player_index}")
        return fitting.log_likelihood(policy, trials.select([participant_index]), repeats=5).nll

    nll_differences = [compute_nll(index, index + 1) - compute_nll(index, index) for index in range(0, 40, 4)]
    assert np.mean(nll_differences) > 0.05


@pytest.fixture
def fits_table():
    rows = [("ann", 1, 0.1), ("ann", 2, 0.2), ("bob", None, 0.3)]
    return pd.DataFrame(
        {"participant": participant, "fold": fold, **vars(agents.Cognitive(drop_rate=drop_rate))}
        for participant, fold, drop_rate in rows
    )


def test_fits_table_gives_participants_equal_weight(tmp_path, fits_table):
    fits_table.to_csv(tmp_path / "fits.csv", sep=";", decimal=",", index=False)
    pool = find_opponent(tmp_path / "fits.csv")
    assert [member.drop_rate for member in pool.members] == [0.1, 0.2, 0.3]
    assert pool.weights == (0.25, 0.25, 0.5)


def test_invalid_parameter_in_fits_table_is_reported_with_line_number(tmp_path, fits_table):
    fits_table.assign(drop_rate=[0, 2, 0]).to_csv(tmp_path / "fits.csv")
    with pytest.raises(InputError, match=r"fits\.csv, line 3: drop_rate must be between"):
        find_opponent(tmp_path / "fits.csv")


def test_study_of_custom_model_is_read_as_pool(tmp_path):
    trials = simulate_trials(CentralPolicy(), 2)
    fixed = {"centre_weight": 2, "right_weight": 0}
    fitting.fit(trials, CENTRAL_MODEL, out=tmp_path, fixed=fixed, jobs=1, progress=False)
    assert fitting.read_pool(tmp_path, CENTRAL_MODEL).members == (CentralPolicy(2, 0),) * 2


def test_empty_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="neither fits nor trained agents"):
        find_opponent(tmp_path)


def test_directory_of_networks_is_pool_unless_it_has_checkpoint(tmp_path):
    for filename in ("a.npz", "b.npz"):
        agents.make("ppo").save(tmp_path / filename)
    assert len(find_opponent(tmp_path)) == 2
    (tmp_path / "checkpoint.npz").touch()
    with pytest.raises(InputError, match="is a training run"):
        find_opponent(tmp_path)


def test_opponents_with_equal_string_representations_get_unique_labels():
    assert len(label_agents([agents.humans([0]), agents.humans([1]), agents.humans([2])])) == 3
