"""The figure of a Turing test, after figures 2.20, 2.21 and 2.24 of the thesis."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import binom

from experiments.analysis.clustered_estimates import estimate_mean
from experiments.analysis.turing import TuringTest
from experiments.figures.elements import assign_quantile_bins, create_panels
from experiments.plotting import BLUE, GREEN, GREY, ORANGE

_RULE_STYLES = {  # colour, label
    "majority": (BLUE, "majority"),
    "weighted": (ORANGE, "weighted by confidence"),
    "most_confident": (GREEN, "five most confident"),
}
_QUANTILE_BIN_COUNT = 6
_MAX_HISTOGRAM_BIN_COUNT = 40
_RULE_OFFSET = 0.3  # moves; keeps the error bars of the voting rules apart


def plot_turing_test(test: TuringTest) -> Figure:
    """Plot the accuracy in `test` by confidence, by observer, by segment and by the segment's length."""
    figure, (confidence_axes, length_axes, observer_axes, segment_axes) = create_panels(4, 2, (3.6, 2.7))
    _draw_confidence(confidence_axes, test.judgements)
    _draw_voting_rules(length_axes, test)
    _draw_accuracy_histogram(observer_axes, test.observers, "Observers")
    _draw_accuracy_histogram(segment_axes, test.segments, "Segments")
    observer_axes.legend(frameon=False, fontsize=8)
    return figure


def _draw_confidence(axes: Axes, judgements: pd.DataFrame) -> None:
    for _, rows in judgements.groupby(assign_quantile_bins(judgements.confidence, _QUANTILE_BIN_COUNT)):
        accuracy = estimate_mean(rows.correct, (rows.observer, rows.segment))
        axes.errorbar(rows.confidence.mean(), accuracy.estimate, accuracy.error, color=BLUE, marker="o", markersize=4)
    axes.axhline(0.5, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlabel="Confidence", ylabel="Accuracy (± standard error)")


def _draw_voting_rules(axes: Axes, test: TuringTest) -> None:
    estimates = test.summary.set_index("quantity").estimate
    bins = test.segments.groupby(assign_quantile_bins(test.segments.length, _QUANTILE_BIN_COUNT))
    lengths = np.arange(test.segments.length.max() + 1)
    for rule_index, (rule, (colour, label)) in enumerate(_RULE_STYLES.items()):
        x_values = bins.length.mean() + _RULE_OFFSET * (rule_index - 1)
        axes.errorbar(x_values, bins[rule].mean(), bins[rule].sem(), fmt="o", color=colour, markersize=3, linewidth=0.8)
        axes.plot(lengths, expit(lengths * estimates[f"{rule}_information"]), color=colour, label=label)
    axes.axhline(0.5, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlabel="Moves in the segment", ylabel="Accuracy of the vote (± s.e.)")
    axes.legend(frameon=False, fontsize=8, loc="lower right")


def _draw_accuracy_histogram(axes: Axes, groups: pd.DataFrame, group_label: str) -> None:
    """Draw the accuracies of `groups`, and their expected histogram if every judgement had the same accuracy."""
    max_count = groups.judgements.max()
    counts_per_bin = np.ceil(max_count / _MAX_HISTOGRAM_BIN_COUNT)
    edges = (np.arange(0, max_count + counts_per_bin + 1, counts_per_bin) - 0.5) / max_count
    accuracy = np.average(groups.accuracy, weights=groups.judgements)
    judgement_counts = groups.judgements.to_numpy()[:, None]
    cumulative_counts = binom.cdf(edges * judgement_counts, judgement_counts, accuracy).sum(axis=0)
    axes.hist(groups.accuracy, edges.tolist(), color=BLUE, alpha=0.6, label="observed")
    axes.plot((edges[1:] + edges[:-1]) / 2, np.diff(cumulative_counts), color="black", linewidth=1, label="binomial")
    axes.set(xlabel="Accuracy", ylabel=group_label)
