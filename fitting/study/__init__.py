"""Fitting and scoring every participant and fold of a study."""

from fitting.study.engines import AUTOMATIC_ENGINE, EmulatorSource, find_emulator
from fitting.study.planning import list_labels, select_conditions
from fitting.study.priors import MIN_POPULATION_SIZE
from fitting.study.run import FailedFitsError, fit
from fitting.study.scoring import score_fits

__all__ = [
    "AUTOMATIC_ENGINE",
    "MIN_POPULATION_SIZE",
    "EmulatorSource",
    "FailedFitsError",
    "find_emulator",
    "fit",
    "list_labels",
    "score_fits",
    "select_conditions",
]
