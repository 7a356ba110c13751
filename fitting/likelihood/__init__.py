"""The likelihood of observed responses under a given policy or simulator."""

from fitting.likelihood.accuracy import score_modal_predictions
from fitting.likelihood.estimation import ImpossibleMoveError, Likelihood, log_likelihood
from fitting.likelihood.ibs import Matcher, sample_until_matched
from fitting.likelihood.information import (
    Estimate,
    Mixture,
    cross_entropy,
    entropy,
    estimate_mean,
    kl_divergence,
    mutual_information,
)
from fitting.likelihood.leakage import hash_training_splits, validate_no_leakage
from fitting.likelihood.move_sketch import MoveSketch
from fitting.likelihood.scoring import Score, predict_moves, score
from fitting.likelihood.simulators import make_response_matcher, simulator_likelihood

__all__ = [
    "Estimate",
    "ImpossibleMoveError",
    "Likelihood",
    "Matcher",
    "Mixture",
    "MoveSketch",
    "Score",
    "cross_entropy",
    "entropy",
    "estimate_mean",
    "hash_training_splits",
    "kl_divergence",
    "log_likelihood",
    "make_response_matcher",
    "mutual_information",
    "predict_moves",
    "sample_until_matched",
    "score",
    "score_modal_predictions",
    "simulator_likelihood",
    "validate_no_leakage",
]
