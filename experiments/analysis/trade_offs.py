"""Which parameters the moves cannot distinguish, from their posterior correlations (thesis, section 2.11)."""

import itertools

import numpy as np
import pandas as pd

import fitting
from experiments.analysis.clustered_estimates import estimate_mean
from fitting.models import Draws
from fitting.results import FittedRow, read_fitted_rows, select_single_model
from fitting.storage import Source
from fourinarow_env import InputError

_GAUSSIAN_DRAW_COUNT = 1024
_GAUSSIAN_SEED = 0  # the samples are quasi-random, so the seed has little effect


def measure_trade_offs(study: Source, model: fitting.Model | str | None = None) -> pd.DataFrame:
    """Correlate each pair of parameters within each fit's posterior, and average over participants.

    Args:
        study: A study's directory, or the result of `fit`. The fits need a prior or an emulator.
        model: The model whose fits to use. By default `main`, or the only model in `study`.

    Returns:
        One row per pair of a `parameter` and an `other_parameter`, in the model's order: the number of `participants`,
        the mean of their rank correlations as `correlation`, and its 95% interval from `low` to `high`.

    Raises:
        InputError: `study` is invalid, a fit has no posterior, or fewer than two parameters vary.
    """
    all_rows = read_fitted_rows(study, None if model is None else fitting.find_model(model))
    rows = select_single_model(all_rows, "pass --model (in Python, model)")
    chain_correlations = pd.concat(list(map(_correlate_by_chain, rows)), keys=[row.unit.participant for row in rows])
    if chain_correlations.columns.empty:
        raise InputError("a trade-off requires 2 free parameters that vary in the posterior")
    chain_correlations = chain_correlations.rename_axis(["participant", "chain"])
    # In a joint posterior the participants share their chains, so the sampling error does not average out over them.
    is_joint = all(row.draws is not None and row.draws.is_joint for row in rows)
    cluster_names = ["participant", "chain"] if is_joint else ["participant"]
    means = chain_correlations.groupby(cluster_names).mean()
    records = []
    for pair in itertools.combinations(rows[0].model.parameter_names, 2):
        if pair not in means:
            continue
        correlations = means[pair].dropna()
        clusters = correlations.index.to_frame()
        mean = estimate_mean(correlations, [clusters[name] for name in cluster_names])
        labels = {"parameter": pair[0], "other_parameter": pair[1], "participants": clusters.participant.nunique()}
        records.append({**labels, "correlation": mean.estimate, "low": mean.low, "high": mean.high})
    return pd.DataFrame(records)


def _correlate_by_chain(row: FittedRow) -> pd.DataFrame:
    """Return a row per chain and a column per pair of parameters. A column's mean is the pair's rank correlation."""
    ranks = _sample_posterior(row).rank()
    scores = (ranks - ranks.mean()) / ranks.std(ddof=0)
    names = [name for name in row.model.parameter_names if name in scores]
    products = {pair: scores[pair[0]] * scores[pair[1]] for pair in itertools.combinations(names, 2)}
    return pd.DataFrame(products, index=scores.index).groupby(level=0).mean()


def _sample_posterior(row: FittedRow) -> pd.DataFrame:
    """Return one row per draw, indexed by chain, with a column for each parameter that varies and is not tied."""
    posterior = row.get_posterior()
    if posterior is None:
        raise InputError(f"{row.location}: the fit of {row.unit} has no posterior. Fit with --prior (in Python, prior)")
    if isinstance(posterior, Draws):
        chain_indices = np.indices(next(iter(posterior.values.values())).shape)[0].ravel()
        draws = pd.DataFrame({name: values.ravel() for name, values in posterior.values.items()}, chain_indices)
    else:
        samples = posterior.sample_parameters(_GAUSSIAN_DRAW_COUNT, _GAUSSIAN_SEED)
        draws = pd.DataFrame(samples, np.zeros(len(samples), np.int64))
    is_tied = pd.Index([values.to_numpy().tobytes() for _, values in draws.items()]).duplicated()
    return draws.loc[:, (draws.nunique() > 1) & ~is_tied]
