"""Predicting responses that were not fitted: two-alternative choices, board evaluations and response times."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from experiments import analysis
from experiments.figures import times
from experiments.figures.elements import create_panels
from experiments.plotting import BLUE, GREY, set_title
from experiments.reproductions.context import ReproductionContext
from experiments.reproductions.findings import PERCENT, Finding, ReproductionOutput, compute_mean_finding

_PREDICTOR_DESCRIPTIONS = {
    "sample": "one sample of the model",
    "model": "the model's mean",
    "oracle": "the true values",
    "others": "the other people",
}
_HISTOGRAM_BIN_COUNT = 14


@dataclasses.dataclass(frozen=True)
class _JudgementTask:
    """A task of the generalization experiment.

    Attributes:
        dataset_name: The data set with the responses.
        score_description: The quantity by which predictions are scored.
        scale: The factor by which scores are multiplied for display.
        chance_score: The score of random predictions, before scaling.
        published_scores: The published score of each predictor.
    """

    dataset_name: str
    score_description: str
    scale: float
    chance_score: float
    published_scores: dict[str, str]


_TASKS = (
    _JudgementTask(
        dataset_name="choices",
        score_description="Choices predicted, %",
        scale=PERCENT,
        chance_score=0.5,
        published_scores={
            "sample": "55.3 ± 1.0",
            "model": "58.9, later",
            "oracle": "55.3 ± 1.0",
            "others": "60.5 ± 1.4",
        },
    ),
    _JudgementTask(
        dataset_name="evaluations",
        score_description="Evaluations, r",
        scale=1,
        chance_score=0,
        published_scores={
            "sample": "0.30 ± 0.03",
            "model": "0.38, later",
            "oracle": "0.30 ± 0.03",
            "others": "0.39 ± 0.04",
        },
    ),
)


def reproduce_generalization(context: ReproductionContext) -> ReproductionOutput:
    """Predict the choices and the evaluations in `context` from fits to the same participants' games."""
    paths = [context.find_data_file(task.dataset_name) for task in _TASKS]  # a missing file fails before the slow fit
    study = context.fit_main_model("generalization")
    predictor_count = len(_PREDICTOR_DESCRIPTIONS)
    figure, all_axes = create_panels(len(_TASKS) * predictor_count, predictor_count, (2.7, 2.1))
    axes_rows = itertools.batched(all_axes, predictor_count, strict=True)
    findings = []
    for task, path, axes_row in zip(_TASKS, paths, axes_rows, strict=True):
        scores = analysis.score_judgements(analysis.predict_judgements(study, path))
        findings += _compute_score_findings(task, scores)
        _draw_score_histograms(axes_row, task, scores)
    figure.supylabel("Participants", fontsize=10)
    return findings, figure


def reproduce_response_times(context: ReproductionContext) -> ReproductionOutput:
    """Correlate the human-versus-human response times in `context` with the model's entropy and tree size."""
    predictions = analysis.predict_response_times(context.fit_main_model("human_vs_human"))
    correlations = analysis.response_time_correlations(predictions)
    findings = [
        compute_mean_finding("r of log time with log entropy", "0.405 ± 0.037", correlations, "entropy"),
        compute_mean_finding("r of log time with log tree size", "positive", correlations, "tree_size"),
    ]
    return findings, times.plot_response_times(predictions)


def _compute_score_findings(task: _JudgementTask, scores: pd.DataFrame) -> list[Finding]:
    findings = []
    for predictor, predictor_description in _PREDICTOR_DESCRIPTIONS.items():
        description = f"{task.score_description}: {predictor_description}"
        findings.append(
            compute_mean_finding(description, task.published_scores[predictor], scores, predictor, task.scale)
        )
    return findings


def _draw_score_histograms(axes_row: Sequence[Axes], task: _JudgementTask, scores: pd.DataFrame) -> None:
    """Draw a histogram of the participants' `scores` for each predictor, all with the same bins."""
    all_scores = task.scale * scores[list(_PREDICTOR_DESCRIPTIONS)].stack().dropna()
    bin_edges = np.histogram_bin_edges(all_scores, _HISTOGRAM_BIN_COUNT).tolist()
    for axes, (predictor, description) in zip(axes_row, _PREDICTOR_DESCRIPTIONS.items(), strict=True):
        axes.hist(task.scale * scores[predictor].dropna(), bin_edges, color=BLUE)
        axes.axvline(task.scale * task.chance_score, color=GREY, linestyle="--")
        axes.set_xlabel(task.score_description)
        set_title(axes, f"By {description}")
