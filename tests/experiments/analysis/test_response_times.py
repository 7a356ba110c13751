import dataclasses

import pytest

import agents
import fitting
from agents.cognitive import read_searches
from experiments import analysis
from tests.experiments.analysis.helpers import FITS, PLAYERS, TRIALS, load_study


@pytest.mark.parametrize("true_predictor", ["tree_size", "entropy"])
def test_simulated_response_times_correlate_best_with_their_true_predictor(true_predictor):
    trials = TRIALS.select("deep")
    model = dataclasses.replace(PLAYERS["deep"], stop_probability=0.01)
    if true_predictor == "entropy":
        times = fitting.entropy(model, trials.boards, 40).values.clip(0.05)
    else:
        early_stopping_model = agents.Variant(**vars(model), stopping_threshold=50)
        times = read_searches(early_stopping_model, trials.boards, seed=9).iterations.mean(axis=1)
    study = load_study(FITS[:1].assign(stop_probability=0.01), dataclasses.replace(trials, response_times=times))
    predictions = analysis.predict_response_times(study)
    correlations = analysis.response_time_correlations(predictions)[["tree_size", "entropy"]].iloc[0]
    assert correlations.idxmax() == true_predictor
    assert correlations.max() > 0.85
    assert predictions[true_predictor].mean() == pytest.approx(times.mean())
