"""Estimating a model's parameters from trials. An engine knows nothing of folds, directories or `fits.csv`."""

from fitting.inference.ibs_search import IBS_ENGINE, IbsSearchEngine
from fitting.inference.interface import InferenceEngine, InferenceResult, Population, Prior
from fitting.inference.sampling import EMULATOR_ENGINE, EmulatorEngine
from fitting.inference.sampling.convergence import MAX_R_HAT, MIN_ESS
from fitting.inference.sampling.corrected_likelihood import CorrectedLikelihood
from fitting.inference.sampling.hierarchy import compute_contrast_variances
from fitting.inference.sampling.no_search import disable_search
from fitting.inference.sampling.smc import temper_particles
from fitting.inference.sampling.study_likelihood import make_study_likelihood
from fitting.inference.sampling.unit_fit import UnitFit
from fitting.inference.settings import EFFORT_PRESETS, Settings, describe_settings, find_settings

__all__ = [
    "EFFORT_PRESETS",
    "EMULATOR_ENGINE",
    "IBS_ENGINE",
    "MAX_R_HAT",
    "MIN_ESS",
    "CorrectedLikelihood",
    "EmulatorEngine",
    "IbsSearchEngine",
    "InferenceEngine",
    "InferenceResult",
    "Population",
    "Prior",
    "Settings",
    "UnitFit",
    "compute_contrast_variances",
    "describe_settings",
    "disable_search",
    "find_settings",
    "make_study_likelihood",
    "temper_particles",
]
