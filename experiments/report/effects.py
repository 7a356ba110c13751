"""The report's section on the effects of conditions and covariates."""

import pandas as pd

from experiments import analysis
from experiments.analysis.fitted_study import Study
from experiments.figures.effects import plot_effects, plot_participants
from experiments.report.section import Section
from experiments.statistics import UNIT_COLUMNS
from fitting.data import ParticipantCondition
from fitting.results import DRAWS_COLUMN
from fourinarow_env import InputError

_TITLE = "Effects"
_TEXT = (
    "Each row is a population effect with its 95% interval. Where the scale is log, it is a change in the natural "
    "logarithm. In the second figure, a blue point is a participant's posterior median, which the prior shrinks "
    "towards the mean. The population's mean has its 95% interval, and is not adjusted for the other variables."
)


def build_effects_section(study: Study, metrics: pd.DataFrame) -> Section:
    """Return the section for `study`, which reuses the draws in its `metrics` from `participant_metrics`."""
    pooled_metrics = metrics.reindex(columns=[*UNIT_COLUMNS, DRAWS_COLUMN]).dropna()
    metric_draws = {ParticipantCondition(*labels): draws for *labels, draws in pooled_metrics.itertuples(index=False)}
    try:
        effects = analysis.estimate_effects(study, metric_draws)
    except InputError as error:
        return Section(_TITLE, f"None, because {error}.")
    figures = {"effects": plot_effects(effects), "effects_by_participant": plot_participants(effects)}
    return Section(_TITLE, _TEXT, figures, table=effects.table)
