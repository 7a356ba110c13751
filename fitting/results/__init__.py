"""Stored fits: their schemas, the study directory, and reading them back as policies."""

from fitting.results.builds import encode_parameters
from fitting.results.fitted_row import FittedRow
from fitting.results.ninarow_results import encode_ninarow_result
from fitting.results.pairing import match_fits_to_trials
from fitting.results.reader import (
    build_players,
    contains_fits,
    read_fit_collection,
    read_fitted_rows,
    read_player_fits,
    select_single_model,
)
from fitting.results.records import DRAWS_COLUMN
from fitting.results.study_moves import STUDY_MOVES_PATH

__all__ = [
    "DRAWS_COLUMN",
    "STUDY_MOVES_PATH",
    "FittedRow",
    "build_players",
    "contains_fits",
    "encode_ninarow_result",
    "encode_parameters",
    "match_fits_to_trials",
    "read_fit_collection",
    "read_fitted_rows",
    "read_player_fits",
    "select_single_model",
]
