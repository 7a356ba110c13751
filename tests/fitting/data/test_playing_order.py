"""The playing order is validated for each participant."""

import pytest

from agents import Random
from fitting import Trials
from fitting.data import find_participant_games, is_in_playing_order, validate_playing_order
from fourinarow_env import InputError
from tests.helpers import simulate_trials


def test_one_unordered_participant_is_rejected():
    ordered_trials = simulate_trials(Random(), 10)
    assert is_in_playing_order(ordered_trials, find_participant_games(ordered_trials))
    trials = Trials.join([ordered_trials, simulate_trials(Random(), 2, names=("c", "d")).select("c")[::-1]])
    assert not is_in_playing_order(trials, find_participant_games(trials))
    with pytest.raises(InputError, match="moves of participant c continue no recorded game"):
        validate_playing_order(trials, find_participant_games(trials))
