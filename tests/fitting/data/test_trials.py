import dataclasses

import numpy as np
import pytest

from agents import Random
from fitting import Trials
from fourinarow_env import InputError
from tests.helpers import simulate_trials


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_join_rejects_folds_in_only_some_parts(order):
    trials = simulate_trials(Random(), 1)
    parts = [dataclasses.replace(trials, folds=folds) for folds in (None, np.ones(len(trials), np.int64))]

    with pytest.raises(InputError, match="only 1 of the 2 parts have folds"):
        Trials.join([parts[index] for index in order])


def test_join_rejects_no_parts():
    with pytest.raises(InputError, match="at least one"):
        Trials.join([])
