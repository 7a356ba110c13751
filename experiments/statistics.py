"""Confidence intervals, means over participants, correlations, and the sort order of conditions."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fitting.storage import get_natural_sort_key

Z_95 = 1.959964  # the 97.5% quantile of the standard normal distribution
UNIT_COLUMNS = ["participant", "condition"]  # the columns that identify a unit

_MIN_CORRELATION_PAIRS = 3


def compute_score_interval(score: float, game_count: int) -> tuple[float, float]:
    """Compute Wilson's 95% interval for a mean `score`, from 0 to 1, over `game_count` games.

    Drawn games make the true variance smaller than the binomial variance, so the interval is conservative.
    """
    shrinkage = Z_95**2 / game_count
    centre = score + shrinkage / 2
    margin = math.sqrt(shrinkage * score * (1 - score) + shrinkage**2 / 4)
    low = (centre - margin) / (1 + shrinkage)
    high = (centre + margin) / (1 + shrinkage)
    return max(0.0, min(score, low)), min(1.0, max(score, high))


def over_people(table: pd.DataFrame, column: str, by: str | Sequence[str] = ()) -> pd.DataFrame:
    """Average a column within each participant, and then over participants.

    Args:
        table: A table with a `participant` column.
        column: The column to average. NaN values are ignored.
        by: The columns to group by.

    Returns:
        One row per group, with the `mean` of the participants' means, its standard `error`, and the participant
        count `people`. Without `by`, the single row is labelled `column`.
    """
    group_columns = [by] if isinstance(by, str) else list(by)
    participant_means = table.groupby([*group_columns, "participant"], observed=True)[column].mean().dropna()
    groups = (
        participant_means.groupby(level=group_columns, observed=True)
        if group_columns
        else participant_means.groupby(lambda _: column)
    )
    return pd.DataFrame({"mean": groups.mean(), "error": groups.sem(), "people": groups.size()})


def sort_conditions(conditions: Iterable[str]) -> list[str]:
    """Return the distinct `conditions` in natural sort order, with embedded numbers compared by value."""
    return sorted(set(conditions), key=lambda name: (get_natural_sort_key(name, parse_decimals=True), name))


def compute_correlation(
    first_values: ArrayLike, second_values: ArrayLike, method: Literal["pearson", "spearman"] = "pearson"
) -> float:
    """Correlate `first_values` with `second_values` by `method`, over the pairs in which both are finite.

    The result is NaN if there are fewer than three such pairs, or if either variable is constant.
    """
    pairs = np.array([first_values, second_values], float)
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    if pairs.shape[1] < _MIN_CORRELATION_PAIRS or not np.ptp(pairs, axis=1).all():
        return np.nan
    if method == "spearman":
        pairs = pd.DataFrame(pairs).rank(axis="columns").to_numpy()
    return float(np.corrcoef(pairs)[0, 1])
