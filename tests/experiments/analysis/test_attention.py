import numpy as np
import pandas as pd
import pytest

import fitting
from experiments import analysis
from experiments.analysis.dwell_table import DWELL_COLUMNS
from fourinarow_env import InputError, legal_mask
from tests.experiments.analysis.helpers import PLAYERS, TRIALS, get_shared_study


@pytest.fixture(scope="module")
def dwell_table():
    trials = TRIALS.select("deep")
    visits = analysis.predict_attention(PLAYERS["deep"], trials.boards, plies=3, samples=2000, seed=7)
    noise = np.random.default_rng(0).dirichlet([1] * 36, len(trials))
    gaze = 0.4 * visits[:, 0] + 0.3 * visits[:, 2] + 0.1 * np.eye(36)[trials.moves] + 0.2 * noise
    dwell_times = 1500 * gaze + np.where(legal_mask(trials.boards), 0, 900)
    table = fitting.trials_frame(trials).join(pd.DataFrame(dwell_times, columns=DWELL_COLUMNS))
    # On a board with no visits at ply 3, normalisation would redistribute that ply's weight to the other terms.
    has_third_ply = visits[:, 2].any(axis=1)
    return table[has_third_ply]


def test_attention_regression_recovers_simulated_weights(dwell_table):
    regression = analysis.regress_attention(get_shared_study(), dwell_table, plies=3).iloc[0]
    assert regression[["ply_1", "ply_2", "ply_3", "move"]].tolist() == pytest.approx([0.4, 0, 0.3, 0.1], abs=0.06)
    assert regression.r > 0.9


def test_attention_regression_rejects_negative_dwell_times(dwell_table):
    with pytest.raises(InputError, match="row 0: a dwell time is negative"):
        analysis.regress_attention(get_shared_study(), dwell_table.assign(dwell_3=-1))
