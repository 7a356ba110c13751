import numpy as np
import pytest

import fitting
from fitting.emulation import MovePredictor
from fitting.study import find_emulator
from tests.fitting.emulation.test_mixture import TRIALS, predict_log_probs


def test_predictions_equal_a_mixture_of_single_predictions():
    model = fitting.find_model("intermittent_extended")
    emulator = find_emulator(model)
    trials = TRIALS[:14]
    values = model.decode_points(np.random.default_rng(0).standard_normal((3, len(model.free))))
    probabilities = MovePredictor(emulator, values).predict_moves(trials.boards)
    expected_log_probs = predict_log_probs(emulator, trials, {name: array[1] for name, array in values.items()})
    assert np.log(probabilities[range(14), trials.moves, 1]) == pytest.approx(expected_log_probs, abs=0.001)
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
