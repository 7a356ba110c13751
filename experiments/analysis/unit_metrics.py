"""The metrics of each participant and condition, with credible intervals from posterior draws."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from experiments.analysis.fitted_study import Study
from experiments.analysis.metric_draws import make_interval_columns, sample_metrics
from experiments.analysis.metrics import (
    METRIC_NAMES,
    SEARCHES_PER_PLAYER,
    measure_player,
    warn_about_missing_metrics,
)
from experiments.analysis.positions import Positions, PositionSource, find_positions
from experiments.statistics import UNIT_COLUMNS
from fitting.results import DRAWS_COLUMN, FittedRow
from fourinarow_env.runtime.progress import track_progress


def participant_metrics(
    study: Study, positions: PositionSource | None = None, *, intervals: bool = True
) -> pd.DataFrame:
    """Compute the metrics of each unit.

    Args:
        study: The fits.
        positions: Boards, or a file of moves. By default, the standard positions.
        intervals: Whether to add `_low` and `_high` columns for fits that have a posterior.

    Returns:
        One row per participant and condition. For a unit with one fit per fold, the metrics are means over the fits.
        If a population has several conditions or a formula, the column `draws` has each metric's draws, for `trends`.

    Raises:
        InputError: `positions` is invalid or empty.
    """
    solved_positions = find_positions(positions, progress=study.progress)
    rows_by_unit = study.trials.get_rows_by_unit()
    has_conditions = len({unit.condition for unit in study.fits}) > 1
    records = []
    with track_progress("Metrics", len(study.fits), study.progress) as on_progress:
        for unit, fits in study.fits.items():
            response_times = pd.Series(study.trials.response_times[rows_by_unit[unit]])
            record = {
                **unit._asdict(),
                "model": study.model.name,
                "fits": len(fits),
                "moves": len(response_times),
                "response_time": response_times.mean(),
                # All units get the same seeds, so that their differences are more precise than their values.
                **_compute_mean_metrics(fits, solved_positions, study.seed),
            }
            search_evidence = pd.Series([fit.search_evidence for fit in fits]).mean()
            if not math.isnan(search_evidence):
                record["search_evidence"] = search_evidence
            has_formula = bool(fits[0].draws and fits[0].draws.design)
            is_pooled = (has_conditions or has_formula) and all(fit.is_joint for fit in fits)
            if is_pooled:
                record["pooled"] = True
            if (intervals or is_pooled) and all(fit.has_posterior for fit in fits):
                draws = sample_metrics(fits, solved_positions, seed=study.seed)
                if intervals:
                    record |= make_interval_columns(draws)
                if is_pooled:
                    record[DRAWS_COLUMN] = draws
            records.append(record)
            on_progress(1)
    table = pd.DataFrame(records)
    warn_about_missing_metrics(f"The model {study.model.name}", dict(table[list(METRIC_NAMES)].max()))
    return table


def format_metrics(metrics: pd.DataFrame) -> pd.DataFrame:
    """Format `metrics`, from `participant_metrics`, with each estimate and its interval in one cell."""
    table = metrics[[*UNIT_COLUMNS, "moves"]].copy()
    for name in METRIC_NAMES:
        values = metrics.reindex(columns=[name, f"{name}_low", f"{name}_high"])
        if values[name].notna().any():
            table[name] = [_format_estimate(*row) for row in values.itertuples(index=False)]
    return table


def _format_estimate(estimate: float, low: float, high: float) -> str:
    def format_number(value: float) -> str:
        return np.format_float_positional(round(value, 3), precision=3, fractional=False, trim="-")

    if math.isnan(low):
        return format_number(estimate)
    return f"{format_number(estimate)} ({format_number(low)} to {format_number(high)})"


def _compute_mean_metrics(fits: Sequence[FittedRow], positions: Positions, seed: int) -> dict[str, float]:
    searches_per_fit = SEARCHES_PER_PLAYER // len(fits)
    fit_metrics = [
        measure_player(fit.build_policy(), positions, searches_per_fit, seed + fit_index)
        for fit_index, fit in enumerate(fits)
    ]
    return dict(pd.DataFrame(fit_metrics).mean())
