"""The report's sections on planning: the metrics, the evidence for search, and the effect of the prior."""

import math

import pandas as pd

from experiments import analysis
from experiments.analysis.fitted_study import Study
from experiments.analysis.metrics import METRIC_NAMES
from experiments.analysis.unit_metrics import format_metrics
from experiments.figures import players
from experiments.report.effects import build_effects_section
from experiments.report.section import Section
from experiments.statistics import UNIT_COLUMNS
from fitting.results import DRAWS_COLUMN
from fitting.storage import parse_label_numbers
from fourinarow_env import InputError

_BAYES_FACTOR_THRESHOLD = 10  # "strong" on Jeffreys' scale
_STUDY_PRIOR_LABEL = "this study"
_COMPARED_METRICS = ["planning_depth", "tree_size", "search_effect"]


def build_planning_sections(study: Study, metrics: pd.DataFrame) -> list[Section]:
    """Return the sections that present `metrics`, the result of `participant_metrics(study)`."""
    metrics = metrics.dropna(axis="columns", how="all")
    sections = [_build_metrics_section(study, metrics)]
    if metrics.condition.nunique() > 1 or DRAWS_COLUMN in metrics:
        sections.append(build_effects_section(study, metrics))
    if "search_evidence" in metrics:
        sections += [_build_evidence_section(metrics), _build_prior_section(study, metrics)]
    return sections


def _build_metrics_section(study: Study, metrics: pd.DataFrame) -> Section:
    title = "Metrics"
    columns = [name for name in METRIC_NAMES if name in metrics]
    if not columns:
        return Section(title, "None, because metrics are defined only for the cognitive model and its variants.")
    text = (
        "The metrics are measured on the standard simulated positions. Planning depth is the number of plies that the "
        "model looks beyond its own move, and the search effect is the fraction of moves that search changes."
    )
    if "planning_depth_low" in metrics:
        text += " The figure omits each participant's uncertainty, and the table under it has their 90% intervals."
        if not any(fit.posterior for fits in study.fits.values() for fit in fits):
            text += (
                " The intervals are under the reference prior, so a maximum-likelihood estimate outside its interval "
                "is a narrow peak with little posterior mass."
            )
    trends = None
    if metrics.duplicated("participant").any() and parse_label_numbers(metrics.condition):
        text += " The slope is the mean change from one condition to the next, in the order of their numbers."
        try:
            trends = analysis.trends(metrics, columns).reset_index(names="metric")
        except InputError as error:
            text += f" It is omitted, because {error}."
    figures = {"metrics": players.plot_metrics_by_condition(metrics)}
    table = format_metrics(metrics)
    return Section(title, text, figures, table=trends, collapsed_table=table)


def _build_evidence_section(metrics: pd.DataFrame) -> Section:
    evidence = metrics.search_evidence.dropna()
    threshold = math.log(_BAYES_FACTOR_THRESHOLD)
    search_count = (evidence >= threshold).sum()
    undecided_count = len(evidence) - search_count
    text = (
        f"In {search_count} of {len(evidence)} fits, the moves are at least {_BAYES_FACTOR_THRESHOLD} times as "
        "probable with search as without."
    )
    if undecided_count:
        text += (
            f" In the other {undecided_count}, the moves do not determine whether the participant searches, so the "
            "planning depth depends on the prior and on the other participants. Moves can never exclude search, "
            "because a deep search with narrow pruning almost always chooses the same move as no search."
        )
    return Section("Evidence for search", text, {"search": players.plot_search_evidence(metrics, threshold)})


def _build_prior_section(study: Study, metrics: pd.DataFrame) -> Section:
    title = "Effect of the prior"
    try:
        alternatives = analysis.compare_priors(study)
    except InputError as error:
        return Section(title, f"None, because {error}.")
    units = alternatives[UNIT_COLUMNS].drop_duplicates()
    table = pd.concat([units.merge(metrics).assign(prior=_STUDY_PRIOR_LABEL), alternatives], ignore_index=True)
    medians = table.groupby("prior", sort=False)[_COMPARED_METRICS].median()
    depths = medians.planning_depth
    text = (
        f"{len(units)} of the {len(metrics)} fits were repeated under two fixed priors, with a shorter sampler and "
        "without convergence checks. The reference prior is broad. The published prior follows the authors' fits, and "
        f"so assumes a deep, wide search. The median planning depth ranges from {depths.min():.1f} to "
        f"{depths.max():.1f} plies. Where the 90% intervals differ between the priors, the moves do not determine the "
        "depth. The table has medians over these fits."
    )
    return Section(title, text, {"priors": players.plot_depth_by_prior(table)}, table=medians.reset_index())
