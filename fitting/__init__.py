"""From observed moves to likelihoods and fitted parameters, for any policy."""

from fitting.data import Dataset, download, read_dataset, read_trials, trials_frame, write_trials
from fitting.data.trials import Trials
from fitting.emulation import Emulator
from fitting.inference import Settings
from fitting.likelihood import (
    Estimate,
    ImpossibleMoveError,
    Likelihood,
    Score,
    cross_entropy,
    entropy,
    kl_divergence,
    log_likelihood,
    mutual_information,
    score,
    simulator_likelihood,
)
from fitting.models import MAIN, Model, Parameter, find_model, list_models
from fitting.results.arviz_data import read_draws
from fitting.results.reader import read_pool
from fitting.results.stored_study import read_fits
from fitting.study import FailedFitsError, fit, score_fits

__all__ = [
    "MAIN",
    "Dataset",
    "Emulator",
    "Estimate",
    "FailedFitsError",
    "ImpossibleMoveError",
    "Likelihood",
    "Model",
    "Parameter",
    "Score",
    "Settings",
    "Trials",
    "cross_entropy",
    "download",
    "entropy",
    "find_model",
    "fit",
    "kl_divergence",
    "list_models",
    "log_likelihood",
    "mutual_information",
    "read_dataset",
    "read_draws",
    "read_fits",
    "read_pool",
    "read_trials",
    "score",
    "score_fits",
    "simulator_likelihood",
    "trials_frame",
    "write_trials",
]
