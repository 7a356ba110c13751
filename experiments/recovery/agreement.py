"""Statistics of the agreement between the fitted and the true values of one parameter."""

import math

import numpy as np
import pandas as pd

from experiments.statistics import Z_95
from fitting import Parameter
from fourinarow_env.runtime.array_types import Floats

SPEARMAN_VARIANCE_FACTOR = 1.06  # the variance of Fisher's z is this over n - 3 (Fieller, Hartley and Pearson, 1957)

_MIN_GOOD_CORRELATION = 0.8
_MIN_ROUGH_CORRELATION = 0.5


def compute_agreement(parameter: Parameter, players: pd.DataFrame) -> dict[str, float | str]:
    """Compute one row of `summary.csv`.

    Args:
        parameter: The parameter or metric. Its errors are factors if it has a log scale, and differences otherwise.
        players: One row per player, with the columns `true_NAME` and `fitted_NAME`. If `NAME_low` and `NAME_high` are
            present too, the coverage of those intervals is included.

    Returns:
        The values, by column name.
    """
    true_values = players[f"true_{parameter.name}"]
    fitted_values = players[f"fitted_{parameter.name}"]
    is_log_scale = parameter.log and bool((true_values > 0).all())
    errors = np.log(fitted_values / true_values) if is_log_scale else fitted_values - true_values
    inverse_transform = math.exp if is_log_scale else float
    correlation = _compute_rank_correlation(true_values, fitted_values)
    low, high = _compute_correlation_interval(correlation, len(players))
    row: dict[str, float | str] = {
        "correlation": correlation,
        "low": low,
        "high": high,
        "error": inverse_transform(np.median(np.abs(errors))),
        "bias": inverse_transform(np.median(errors)),
        "errors_are": "factors" if is_log_scale else "differences",
        "verdict": _classify_correlation(correlation),
    }
    if f"{parameter.name}_low" in players:
        is_covered = true_values.between(players[f"{parameter.name}_low"], players[f"{parameter.name}_high"])
        row["covered"] = is_covered.mean()
    return row


def clip_rank_correlation(correlations: float | Floats, sample_size: int) -> Floats:
    """Limit `correlations` to that of one adjacent transposition of `sample_size` ranks, to keep Fisher's z finite."""
    max_correlation = 1 - 12 / (sample_size**3 - sample_size)
    return np.asarray(correlations).clip(-max_correlation, max_correlation)


def _compute_rank_correlation(true_values: pd.Series[float], fitted_values: pd.Series[float]) -> float:
    """Return Spearman's correlation: NaN if `true_values` are constant, and 0 if only `fitted_values` are."""
    if true_values.nunique() == 1:
        return math.nan
    if fitted_values.nunique() <= 1:
        return 0.0
    return true_values.corr(fitted_values, method="spearman")


def _compute_correlation_interval(correlation: float, player_count: int) -> tuple[float, float]:
    """Return the 95% interval of a rank correlation, by Fisher's transformation."""
    fisher_z = np.arctanh(clip_rank_correlation(correlation, player_count))
    margin = Z_95 * math.sqrt(SPEARMAN_VARIANCE_FACTOR / (player_count - 3))
    low = min(math.tanh(fisher_z - margin), correlation)
    high = max(math.tanh(fisher_z + margin), correlation)
    return low, high


def _classify_correlation(correlation: float) -> str:
    if math.isnan(correlation):
        return "same in every player"
    if correlation >= _MIN_GOOD_CORRELATION:
        return "good"
    if correlation >= _MIN_ROUGH_CORRELATION:
        return "rough"
    return "not identifiable"
