"""Rank correlations between repeated measurements of the same participants, and the mean of several of those."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit
from scipy.stats import rankdata

from experiments.recovery.agreement import SPEARMAN_VARIANCE_FACTOR, clip_rank_correlation
from fourinarow_env.runtime.array_types import Floats

MIN_PARTICIPANT_COUNT = 5

_MIN_RESIDUAL_NORM = 1e-6  # of ranks; less is rounding error


def estimate_mean_correlation(pairs: Sequence[Floats]) -> tuple[float, float, float]:
    """Average several rank correlations whose participants overlap.

    The correlations are dependent, so the interval is from a jackknife over participants, on Fisher's scale.

    Args:
        pairs: For each correlation, `[P, 2]` measurements of the same P participants, with NaN for those who are
            missing. Correlations that are undefined are omitted.

    Returns:
        The mean correlation, and the low and the high end of its 95% interval.
    """
    complete_pairs = [np.where(np.isnan(pair).any(axis=1, keepdims=True), np.nan, pair) for pair in pairs]
    complete_pairs = [pair for pair in complete_pairs if not np.isnan(compute_partial_correlation(pair))]
    if not complete_pairs:
        return math.nan, math.nan, math.nan
    values = np.array(complete_pairs)
    values = values[:, ~np.isnan(values).all(axis=(0, 2))]
    participant_count = values.shape[1]
    correlation = float(np.mean([compute_partial_correlation(pair) for pair in values]))
    jackknife_correlations = np.mean([_compute_jackknife_correlations(pair) for pair in values], axis=0)
    jackknife_variance = (participant_count - 1) * np.arctanh(
        clip_rank_correlation(jackknife_correlations, participant_count)
    ).var()
    # The variance of independent correlations is a lower bound, which matters where the ranks agree almost perfectly.
    independent_variance = SPEARMAN_VARIANCE_FACTOR / (participant_count - 3) / len(values)
    margin = stdtrit(participant_count - 1, 0.975) * math.sqrt(max(jackknife_variance, independent_variance))
    fisher_z = math.atanh(clip_rank_correlation(correlation, participant_count))
    return correlation, min(math.tanh(fisher_z - margin), correlation), max(math.tanh(fisher_z + margin), correlation)


def compute_partial_correlation(columns: Floats) -> float:
    """Return the rank correlation of the first two of `[P, C]` `columns`, given the ranks of any others.

    Rows with NaN are omitted. The result is NaN for too few rows, or for a column without residual variance.
    """
    columns = columns[~np.isnan(columns).any(axis=1)]
    if len(columns) < MIN_PARTICIPANT_COUNT:
        return math.nan
    ranks = rankdata(columns, axis=0)
    design = np.column_stack([np.ones(len(ranks)), ranks[:, 2:]])
    residuals = ranks[:, :2] - design @ np.linalg.lstsq(design, ranks[:, :2])[0]
    norms = np.linalg.norm(residuals, axis=0)
    if norms.min() < _MIN_RESIDUAL_NORM:
        return math.nan
    return float(np.clip(residuals[:, 0] @ residuals[:, 1] / norms.prod(), -1, 1))


def _compute_jackknife_correlations(pair: Floats) -> Floats:
    """Return the `[P]` rank correlations of `[P, 2]` `pair` without each row, or 0 where a column is then constant."""
    samples = np.where(np.eye(len(pair), dtype=bool)[:, :, None], np.nan, pair)
    ranks = rankdata(samples, axis=1, nan_policy="omit")
    centred_ranks = np.nan_to_num(ranks - np.nanmean(ranks, axis=1, keepdims=True))
    norms = np.linalg.norm(centred_ranks, axis=1).prod(axis=1)
    return centred_ranks.prod(axis=2).sum(axis=1) / np.where(norms > 0, norms, np.inf)
