"""How the planning metrics vary with practice, with the time limit, and with playing strength."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import pandas as pd

from experiments import analysis
from experiments.figures.players import METRIC_LABELS, plot_metrics_by_condition
from experiments.reproductions.context import ReproductionContext
from experiments.reproductions.findings import Finding, ReproductionOutput
from experiments.reproductions.staircase import rate_by_staircase
from experiments.statistics import UNIT_COLUMNS, compute_correlation
from fitting.data import Dataset

_TIME_LIMIT_CONDITIONS = ["limit_5s", "limit_10s", "limit_20s"]
_COMPUTER_OPPONENT_COUNT = 30

_PUBLISHED_SESSION_TRENDS = {
    "tree_size": "rises",
    "planning_depth": "rises, later",
    "search_effect": "",
    "drop_rate": "falls",
    "heuristic_quality": "flat",
    "response_time": "falls",
    "elo": "rises",
}
_PUBLISHED_TIME_LIMIT_TRENDS = {
    "tree_size": "rises",
    "planning_depth": "rises, later",
    "search_effect": "",
    "drop_rate": "highest at 20 s",
    "heuristic_quality": "flat",
    "response_time": "rises",
    "elo": "flat",
}
# The numbers are Pearson correlations over the learning and the time-pressure experiments together.
_PUBLISHED_ELO_CORRELATIONS = {
    "tree_size": "positive",
    "planning_depth": "0.62, both experiments",
    "drop_rate": "-0.74, both experiments",
    "scaled_heuristic_quality": "0.11, both experiments",
}
_LABELS = {**METRIC_LABELS, "scaled_heuristic_quality": "Scaled heuristic quality"}


def reproduce_expertise(context: ReproductionContext) -> ReproductionOutput:
    """Estimate each metric's trend over the sessions, and its correlation with Elo, from the data in `context`."""
    study = context.fit_main_model("learning")
    metrics = analysis.participant_metrics(study, intervals=False)
    metrics = metrics.merge(rate_by_staircase(study.trials), on=UNIT_COLUMNS)
    findings = _compute_trend_findings(metrics, _PUBLISHED_SESSION_TRENDS, "a session")
    findings += _compute_elo_findings(metrics)
    return findings, plot_metrics_by_condition(metrics)


def reproduce_time_pressure(context: ReproductionContext) -> ReproductionOutput:
    """Estimate each metric's trend over the time limits, and its correlation with Elo, from the data in `context`."""
    dataset = context.read_dataset("time_pressure")
    study = context.load_study(context.fit_models("time_pressure", dataset.trials), dataset.trials)
    metrics = analysis.participant_metrics(study, intervals=False)
    ratings = analysis.rate_participants(_merge_computer_ids(dataset))
    metrics = metrics.merge(ratings, on=UNIT_COLUMNS)
    findings = _compute_trend_findings(
        metrics, _PUBLISHED_TIME_LIMIT_TRENDS, "a doubling of the limit", _TIME_LIMIT_CONDITIONS
    )
    findings += _compute_elo_findings(metrics)
    return findings, plot_metrics_by_condition(metrics, _TIME_LIMIT_CONDITIONS)


def _merge_computer_ids(dataset: Dataset) -> Dataset:
    """Give each computer opponent a single id. The authors' website assigns it a new id for each time limit."""
    participants = dataset.moves.participants.copy()
    computer_ids = participants[dataset.is_computer_move]
    participants[dataset.is_computer_move] = [
        str(int(computer_id) % _COMPUTER_OPPONENT_COUNT) for computer_id in computer_ids
    ]
    return dataclasses.replace(dataset, moves=dataclasses.replace(dataset.moves, participants=participants))


def _compute_trend_findings(
    metrics: pd.DataFrame,
    published_trends: Mapping[str, str],
    step_description: str,
    condition_order: list[str] | None = None,
) -> list[Finding]:
    trends = analysis.trends(metrics, list(published_trends), condition_order)
    findings = []
    for column, published in published_trends.items():
        description = f"{_LABELS[column]}: change with {step_description}"
        findings.append(Finding(description, published, trends.slope[column], trends.error[column]))
    return findings


def _compute_elo_findings(metrics: pd.DataFrame) -> list[Finding]:
    findings = []
    for column, published in _PUBLISHED_ELO_CORRELATIONS.items():
        correlation = _compute_elo_correlation(metrics, column)
        error = _compute_jackknife_error(metrics, column)
        findings.append(Finding(f"{_LABELS[column]}: r with Elo", published, correlation, error))
    return findings


def _compute_elo_correlation(metrics: pd.DataFrame, column: str) -> float:
    return compute_correlation(metrics.elo, metrics[column])


def _compute_jackknife_error(metrics: pd.DataFrame, column: str) -> float:
    """Return the standard error of the correlation of `column` with Elo.

    A participant's conditions are not independent, so each jackknife sample omits all rows of one participant.
    """
    correlations = [
        _compute_elo_correlation(metrics[metrics.participant != participant], column)
        for participant in metrics.participant.unique()
    ]
    return float(np.std(correlations) * np.sqrt(len(correlations) - 1))
