"""Split-half and test-retest reliability of parameters and metrics, on observed moves (thesis, section 2.10).

Each half or session is a separate study. A population prior over both would shrink a participant's two estimates
towards each other, which would inflate their correlation.
"""

import dataclasses
import functools
import itertools
import os
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

import fitting
from experiments.analysis.metrics import METRIC_NAMES, measure_player, warn_about_missing_metrics
from experiments.analysis.positions import find_positions
from experiments.recovery.correlations import (
    MIN_PARTICIPANT_COUNT,
    compute_partial_correlation,
    estimate_mean_correlation,
)
from experiments.recovery.halves import assign_halves
from experiments.recovery.plot import draw_reliability
from experiments.recovery.substudies import Substudies
from experiments.statistics import sort_conditions
from fitting.data import Sources, attach_histories_if_learner
from fitting.models import POPULATION_PRIOR, PriorSource
from fitting.study import list_labels, select_conditions
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import validate_choices, validate_integer
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress

SPLIT_HALF = "split_half"
TEST_RETEST = "test_retest"

_SEARCH_COUNT = 4000  # per estimate; its metrics are then far more precise than its parameters

type _Pair = tuple[str, str]  # the names of two parts


@dataclasses.dataclass(frozen=True, eq=False)
class Reliability:
    """The result of `measure_reliability`. `docs/guides/reliability.md` describes the columns.

    Attributes:
        summary: One row per parameter or metric, with its rank correlation averaged over the pairs of parts.
        pairs: The same for each pair of parts. A part is a condition, or a half of one.
        estimates: One row per participant and part, with the fitted parameters and the metrics.
    """

    summary: pd.DataFrame
    pairs: pd.DataFrame
    estimates: pd.DataFrame


def measure_reliability(
    moves: Sources | fitting.Trials,
    method: str = SPLIT_HALF,
    *,
    model: fitting.Model | str = "main",
    conditions: Iterable[str | int] | None = None,
    fixed: Mapping[str, float | str] | None = None,
    prior: PriorSource | None = POPULATION_PRIOR,
    engine: str = "auto",
    emulator: fitting.Emulator | str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    settings: fitting.Settings | str = "default",
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Reliability:
    """Fit disjoint parts of each participant's moves separately, and correlate the estimates over participants.

    Args:
        moves: The observed moves, or anything that `read_trials` accepts.
        method: "split_half" compares two halves of the games in each condition. "test_retest" compares every pair
            of conditions.
        model: The model, or its name.
        conditions: The conditions to use, in any order. By default, all.
        fixed: As for `fit`.
        prior: As for `fit`. A population prior is estimated for each part from that part alone.
        engine: As for `fit`.
        emulator: As for `fit`.
        out: A directory for the fits, the tables and the figure, from which the same call resumes.
        settings: The settings of the fits, or the name of a preset.
        seed: Seed of the halves, the fits and the metrics.
        jobs: The number of parallel workers. By default, every core is used.
        progress: Whether to report progress.

    Returns:
        The reliability of each free parameter and metric, and the estimates from which it is computed.

    Raises:
        InputError: An argument is invalid, no two parts have 5 participants in common, or `out` cannot be used.
    """
    validate_choices("method", [method], (SPLIT_HALF, TEST_RETEST))
    seed = validate_integer("seed", seed, minimum=0)
    model = fitting.find_model(model).fix(**(fixed or {}))
    if not model.free:
        raise InputError(f"every parameter of the model {model.name} is fixed, so there is nothing to measure")
    all_trials = attach_histories_if_learner(model.build(model.start()), fitting.read_trials(moves))
    selected_trials = select_conditions(all_trials, list_labels(conditions) if conditions else None)
    parts, candidate_pairs = _split_into_parts(selected_trials, method, seed)
    pairs = _select_pairs(parts, candidate_pairs, method)
    fit = functools.partial(
        fitting.fit, prior=prior, engine=engine, emulator=emulator, settings=settings, seed=seed, jobs=jobs
    )
    substudies = Substudies(stem=method, out=out, fit=fit, progress=progress)
    substudies.prepare_directory()
    with use_threads(jobs):
        paired_names = [name for name in parts if any(name in pair for pair in pairs)]
        tables = [_estimate_part(name, parts[name], model, substudies, seed) for name in paired_names]
    reliability = summarise_reliability(pd.concat(tables, ignore_index=True), pairs, method)
    if out is not None:
        tables_by_suffix = {"": reliability.summary, "_pairs": reliability.pairs, "_estimates": reliability.estimates}
        substudies.save_results(tables_by_suffix, draw_reliability(reliability.summary, reliability.pairs, method))
    return reliability


def summarise_reliability(estimates: pd.DataFrame, pairs: list[_Pair], method: str) -> Reliability:
    """Correlate each quantity in `estimates` between the parts of each of `pairs`, which were made by `method`."""
    values = estimates.drop(columns=["participant", "part", "moves"])
    quantities = values.columns[values.nunique() > 1]  # a metric can be undefined or constant for the model
    if quantities.empty:
        raise InputError("every fit has the same estimates, so their reliability is undefined")
    wide_estimates = estimates.pivot(index="participant", columns="part")
    summary_rows = []
    pair_rows = []
    for quantity in quantities:
        summary_rows.append({"quantity": quantity, **_correlate_parts(wide_estimates, quantity, pairs, method)})
        for pair in pairs:
            labels = {"quantity": quantity, "part": pair[0], "other_part": pair[1]}
            pair_rows.append({**labels, **_correlate_parts(wide_estimates, quantity, [pair], method)})
    pairs_table = pd.DataFrame(pair_rows)
    for quantity in pairs_table.quantity[pairs_table.correlation.isna()].unique():
        logger.warning(
            f"Every participant has the same {quantity} in at least one part, as happens on a bound. "
            "Its correlations with that part are undefined, and are omitted"
        )
    return Reliability(pd.DataFrame(summary_rows), pairs_table, estimates)


def _split_into_parts(trials: fitting.Trials, method: str, seed: int) -> tuple[dict[str, fitting.Trials], list[_Pair]]:
    """Return the moves of each part by name, and the pairs of parts that `method` compares."""
    parts = {name: trials[trials.conditions == name] for name in sort_conditions(trials.conditions)}
    if method == TEST_RETEST:
        if len(parts) < 2:
            raise InputError(f"{TEST_RETEST} requires at least 2 conditions, such as sessions, got {list(parts)}")
        return parts, list(itertools.combinations(parts, 2))
    half_parts: dict[str, fitting.Trials] = {}
    pairs = []
    for condition, condition_trials in parts.items():
        prefix = f"{condition}, " if condition else ""
        pairs.append((f"{prefix}half 1", f"{prefix}half 2"))
        halves = assign_halves(condition_trials, seed)
        half_parts |= {name: condition_trials[halves == half] for half, name in enumerate(pairs[-1])}
    return half_parts, pairs


def _select_pairs(parts: Mapping[str, fitting.Trials], pairs: list[_Pair], method: str) -> list[_Pair]:
    """Return the `pairs` with enough participants in common, and warn about the others."""
    participants = {name: set(trials.participants) for name, trials in parts.items()}
    counts = {pair: len(participants[pair[0]] & participants[pair[1]]) for pair in pairs}
    if max(counts.values()) < MIN_PARTICIPANT_COUNT:
        requirement = "2 games in one condition" if method == SPLIT_HALF else "moves in the same 2 conditions"
        raise InputError(
            f"{method} requires {MIN_PARTICIPANT_COUNT} participants with {requirement}, got {max(counts.values())}"
        )
    for (name, other_name), count in counts.items():
        if count < MIN_PARTICIPANT_COUNT:
            logger.warning(f"Skipping the pair {name!r} and {other_name!r}, which has {count} participants in common")
    return [pair for pair, count in counts.items() if count >= MIN_PARTICIPANT_COUNT]


def _estimate_part(
    name: str, trials: fitting.Trials, model: fitting.Model, substudies: Substudies, seed: int
) -> pd.DataFrame:
    """Fit the part `name`, and return each participant's metrics and the free parameters of `model`."""
    fits = substudies.fit_study(name, trials, [model])
    records = []
    with track_progress("Metrics", len(fits), substudies.progress) as on_progress:
        for _, fit in fits.iterrows():
            metrics = measure_player(model.build(fit), find_positions(None), _SEARCH_COUNT, seed)
            record = {"participant": fit.participant, "part": name, "moves": fit.train_moves}
            record |= {metric_name: metrics[metric_name] for metric_name in METRIC_NAMES}
            record |= {parameter.name: fit[parameter.name] for parameter in model.free}
            records.append(record)
            on_progress(1)
    warn_about_missing_metrics(f"The model {model.name}", metrics)
    return pd.DataFrame(records)


def _correlate_parts(estimates: pd.DataFrame, quantity: str, pairs: list[_Pair], method: str) -> dict[str, float]:
    """Return the statistics of `quantity` over `pairs`, from `estimates` with one row per participant."""
    values = [estimates[quantity][list(pair)].to_numpy(float) for pair in pairs]
    move_counts = [estimates["moves"][list(pair)].to_numpy(float) for pair in pairs]
    correlation, low, high = estimate_mean_correlation(values)
    partial_correlations = [
        compute_partial_correlation(np.hstack(arrays)) for arrays in zip(values, move_counts, strict=True)
    ]
    statistics = {
        "participants": int(np.any([~np.isnan(pair).any(axis=1) for pair in values], axis=0).sum()),
        "correlation": correlation,
        "low": low,
        "high": high,
        "given_moves": pd.Series(partial_correlations).mean(),
    }
    if method == SPLIT_HALF:
        for name, value in (("full", correlation), ("full_low", low), ("full_high", high)):
            statistics[name] = _apply_spearman_brown(value)
    return statistics


def _apply_spearman_brown(correlation: float) -> float:
    """Predict the reliability of twice as many moves. A negative `correlation` gives 0."""
    positive_correlation = np.maximum(correlation, 0)
    return float(2 * positive_correlation / (1 + positive_correlation))
