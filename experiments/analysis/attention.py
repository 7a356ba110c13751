"""The squares that the search visits, as a predictor of participants' gaze (section 3.4 of the thesis)."""

import math
from typing import cast

import numpy as np
import pandas as pd

from agents import Cognitive
from agents.cognitive import read_searches
from experiments.analysis.clustered_estimates import estimate_mean
from experiments.analysis.dwell_table import normalise_over_squares, read_dwell_fractions
from experiments.analysis.fitted_study import Study, get_planner
from experiments.statistics import UNIT_COLUMNS, compute_correlation
from fitting.data import ParticipantCondition
from fitting.storage import Source
from fourinarow_env import legal_mask
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.array_types import Boards, BoardsLike, Floats
from fourinarow_env.runtime.errors import validate_choices, validate_integer
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

_DEFAULT_PLY_COUNT = 10
_SEARCHES_PER_SAMPLE = 25  # few searches reach the deep plies, and noise in a regressor attenuates its weight


def predict_attention(
    model: Cognitive, boards: BoardsLike, plies: int = _DEFAULT_PLY_COUNT, samples: int = 100, seed: int = 0
) -> Floats:
    """Compute the distribution of the search's visits over the squares, at each ply.

    Args:
        model: The cognitive model, or a best-first variant of it.
        boards: `[N, 2]` bitboards, or a list of `Board`.
        plies: The number of plies at which to count visits.
        samples: The number of searches per board.
        seed: Seed of the searches.

    Returns:
        `[N, plies, 36]` fractions of the visits. They are all 0 at a ply that no search reaches.

    Raises:
        InputError: An argument is invalid, or `model` has no search tree.
    """
    searches = read_searches(model, boards, samples, seed, plies=validate_integer("plies", plies))
    return normalise_over_squares(searches.visits)


def regress_attention(study: Study, dwell: Source, plies: int = _DEFAULT_PLY_COUNT) -> pd.DataFrame:
    """Regress each unit's gaze or cursor on the search's visits and on the move played, over the empty squares.

    Args:
        study: The fits.
        dwell: Moves in the native layout, with the time spent on each square in the columns `dwell_0` to `dwell_35`.
            The unit of time is arbitrary.
        plies: The number of plies whose visits are regressors.

    Returns:
        One row per unit, with the correlation `r` between fitted and observed attention, and the weights
        `intercept`, `move`, `ply_1`, `ply_2` and so on. The weight of a regressor that is always 0 is NaN.

    Raises:
        InputError: `dwell` is invalid or has a unit without a fit, or the model has no search tree.
    """
    trials, dwell_fractions = read_dwell_fractions(dwell)
    rows_by_unit = trials.get_rows_by_unit()
    validate_choices("fitted participant", map(str, rows_by_unit), list(map(str, study.fits)))
    records = []
    with track_progress("Attention", len(trials), study.progress) as on_progress:
        for unit, unit_rows in rows_by_unit.items():
            boards = trials.boards[unit_rows]
            attention = dwell_fractions[unit_rows]
            visit_fractions = _predict_unit_attention(study, unit, boards, plies)
            is_played = np.eye(SQUARE_COUNT)[trials.moves[unit_rows]]
            regressors = np.array([np.ones_like(is_played), is_played, *visit_fractions.swapaxes(0, 1)])
            is_included = legal_mask(boards) & attention.any(axis=1, keepdims=True)
            regression = _fit_regression(regressors[:, is_included].T, attention[is_included], plies)
            records.append({**unit._asdict(), **regression})
            on_progress(len(unit_rows))
    return pd.DataFrame(records)


def summarise_attention(regressions: pd.DataFrame) -> pd.DataFrame:
    """Average the regressions of attention within each participant, and then over participants.

    Args:
        regressions: The result of `regress_attention`.

    Returns:
        One row for `r` and for each weight: the `term`, the number of `participants` who have it, its mean `estimate`,
        the standard `error`, and a 95% interval from `low` to `high`.
    """
    terms = regressions.columns.drop(UNIT_COLUMNS).tolist()
    means = regressions.groupby("participant")[terms].mean()
    return pd.DataFrame(
        {"term": term, "participants": values.count(), **estimate_mean(values.dropna())._asdict()}
        for term, values in means.items()
    )


def _predict_unit_attention(study: Study, unit: ParticipantCondition, boards: Boards, ply_count: int) -> Floats:
    """Return the `[N, ply_count, 36]` mean of `predict_attention` over the fits of `unit`."""
    fits = study.fits[unit]
    search_count = math.ceil(_SEARCHES_PER_SAMPLE * study.samples / len(fits))
    unit_seed = derive_seed(study.seed, *unit)
    predictions = []
    for fit_index, fit in enumerate(fits):
        planner = cast("Cognitive", get_planner(fit.build_policy()))  # `read_searches` rejects other policies
        predictions.append(predict_attention(planner, boards, ply_count, search_count, unit_seed + fit_index))
    return np.mean(predictions, axis=0)


def _fit_regression(regressors: Floats, attention: Floats, ply_count: int) -> dict[str, float]:
    """Fit `[M]` `attention` to `[M, 2 + ply_count]` `regressors` by least squares, and return `r` and the weights."""
    names = ["intercept", "move", *(f"ply_{ply}" for ply in range(1, ply_count + 1))]
    weights = np.linalg.lstsq(regressors, attention)[0]
    identified_weights = np.where(regressors.any(axis=0), weights, np.nan)
    correlation = compute_correlation(regressors @ weights, attention)
    return {"r": correlation, **dict(zip(names, identified_weights, strict=True))}
