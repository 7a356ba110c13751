"""The change in each metric between conditions (thesis, sections 3.5 and 3.6)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr

from experiments.analysis.metrics import METRIC_NAMES
from fitting.models import Draws
from fitting.results import DRAWS_COLUMN
from fitting.storage import order_labels, parse_label_numbers
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices
from fourinarow_env.runtime.log import logger


def trends(
    metrics: pd.DataFrame, columns: Sequence[str] = METRIC_NAMES, order: Sequence[str] | None = None
) -> pd.DataFrame:
    """Estimate each metric's mean change from one condition to the next, with a t-test over participants' slopes.

    Estimates from one population share their errors, so a t-test on them would find effects that do not exist. For
    those, the slopes are computed in each posterior draw and combined by Rubin's rules.

    Args:
        metrics: A table with `participant` and `condition` columns, such as that of `participant_metrics`.
        columns: The metrics to analyse.
        order: The conditions, in order. It is required unless their labels differ in just one number, as "5 s" and
            "10 s" do.

    Returns:
        One row per metric: the mean `slope`, its standard `error`, the participant count `people`, and the
        two-sided `p` value.

    Raises:
        InputError: `metrics` lacks one of `columns`, a condition in `order`, or the draws of its pooled estimates,
            or `order` is required.
    """
    conditions = metrics.condition.astype(str).fillna("")
    order = list(map(str, order or _infer_order(conditions)))
    validate_choices("condition", order, conditions.unique().tolist())
    validate_choices("column", columns, metrics.columns.tolist())
    condition_indices = conditions.map({name: index for index, name in enumerate(order)})
    rows = {
        column: _test_slopes(
            _fit_slopes(condition_indices, _get_plausible_values(metrics, column), metrics.participant)
        )
        for column in columns
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["slope", "error", "people", "p"], dtype=float)


def _infer_order(conditions: pd.Series[str]) -> list[str]:
    labels = order_labels(conditions)
    if len(labels) > 1 and not parse_label_numbers(labels):
        raise InputError(f"the conditions have no order that their labels imply. Pass one, such as order={labels}")
    return labels


def _get_plausible_values(metrics: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return one column for each posterior draw of a pooled metric, and otherwise the single column of estimates."""
    is_pooled = "pooled" in metrics and metrics.pooled.any() and column in METRIC_NAMES
    if not is_pooled:
        return metrics[[column]]
    has_draws = metrics.get(DRAWS_COLUMN, metrics.pooled).map(lambda cell: isinstance(cell, Draws))
    if not has_draws.any():
        raise InputError(
            "these metrics are pooled by a population prior, so testing them requires their draws, which a CSV file "
            "lacks. Pass the table that participant_metrics returns for the study's directory"
        )
    if not has_draws.all():
        logger.warning(f"The trend of {column} omits {(~has_draws).sum()} fits by IBS, which are not in the population")
    rows = [draws.values[column].ravel() for draws in metrics[DRAWS_COLUMN][has_draws]]
    return pd.DataFrame(rows, index=metrics.index[has_draws]).reindex(metrics.index)


def _fit_slopes(condition_indices: pd.Series[int], values: pd.DataFrame, participants: pd.Series[str]) -> pd.DataFrame:
    """Return each participant's least-squares slope on `condition_indices` of each column of `values`, ignoring NaN."""
    observed_indices = condition_indices.where(values.notna().all(axis="columns"))
    centred_indices = observed_indices - observed_indices.groupby(participants).transform("mean")
    cross_products = values.mul(centred_indices, axis="index").groupby(participants).sum()
    sums_of_squares = (centred_indices**2).groupby(participants).sum()
    return cross_products.div(sums_of_squares, axis="index").dropna()


def _test_slopes(slopes: pd.DataFrame) -> tuple[float, float, int, float]:
    """Return the mean of `[participants, draws]` `slopes`, its standard error, their count and the p value."""
    participant_count, draw_count = slopes.shape
    means = slopes.mean()
    posterior_variance = means.var() * (1 + 1 / draw_count) if draw_count > 1 else 0
    error = np.sqrt((slopes.sem() ** 2).mean() + posterior_variance)
    with np.errstate(divide="ignore", invalid="ignore"):  # identical slopes give a p value of 0 or NaN
        t_statistic = abs(np.float64(means.mean())) / error
    return means.mean(), error, participant_count, 2 * stdtr(participant_count - 1, -t_statistic)
