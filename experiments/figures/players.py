"""Figures of each participant's parameters and metrics."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from experiments.figures.elements import (
    add_legend,
    create_panels,
    draw_by_condition,
    draw_participants,
    label_log_axis,
    set_category_ticks,
)
from experiments.plotting import BLUE, CATEGORY_COLOURS, GREY, format_label, set_title
from experiments.statistics import compute_correlation
from fitting import Model
from fitting.models import Draws, GaussianDistribution

_PRIOR_SPACING = 0.2  # between the intervals of one unit
METRIC_LABELS = {  # the label of each metric column
    "tree_size": "Tree size (iterations)",
    "planning_depth": "Planning depth",
    "search_effect": "Search effect",
    "drop_rate": "Drop rate",
    "heuristic_quality": "Heuristic quality",
    "response_time": "Response time (s)",
    "elo": "Elo rating",
}


def plot_parameters_by_condition(parameters: pd.DataFrame, model: Model) -> Figure:
    """Plot each free parameter of `model` by condition, from a table of `parameters` with one row per unit."""
    figure, axes_list = create_panels(len(model.free))
    for axes, parameter in zip(axes_list, model.free, strict=True):
        is_log_scale = parameter.log and (parameters[parameter.name] > 0).all()
        if is_log_scale:
            axes.set_yscale("log")
        draw_by_condition(axes, parameters, parameter.name)
        if is_log_scale:
            label_log_axis(axes)
        set_title(axes, format_label(parameter.name))
    add_legend(figure, *axes_list)
    return figure


def plot_parameter_intervals(posteriors: Sequence[Draws | GaussianDistribution], model: Model) -> Figure:
    """Plot the median and credible interval of the parameters of `model` in `posteriors`, sorted by median."""
    medians = [posterior.get_median() for posterior in posteriors]
    intervals = [posterior.get_intervals() for posterior in posteriors]
    parameters = [parameter for parameter in model.parameters if parameter.name in medians[0]]
    ranks = range(len(posteriors))
    figure, axes_list = create_panels(len(parameters))
    for axes, parameter in zip(axes_list, parameters, strict=True):
        estimates = sorted(
            (median[parameter.name], *interval[parameter.name])
            for median, interval in zip(medians, intervals, strict=True)
        )
        sorted_medians, lower_bounds, upper_bounds = zip(*estimates, strict=True)
        _draw_intervals(axes, ranks, sorted_medians, lower_bounds, upper_bounds)
        axes.set_xticks([])
        if parameter.log:
            axes.set_yscale("log")
            label_log_axis(axes)
        set_title(axes, format_label(parameter.name))
    figure.supxlabel("Participants, in order of their medians", fontsize=10)
    add_legend(figure, *axes_list)
    return figure


def plot_metrics_by_condition(metrics: pd.DataFrame, conditions: Sequence[str] | None = None) -> Figure:
    """Plot each metric by condition.

    Args:
        metrics: The result of `participant_metrics`. If it has an `elo` column, a second row of panels plots each
            other metric against the rating.
        conditions: The conditions, in order. By default, all of them in natural sort order.

    Returns:
        The figure.
    """
    columns = [name for name in METRIC_LABELS if name in metrics and metrics[name].notna().any()]
    scatter_columns = [name for name in columns if name != "elo"] if "elo" in columns else []
    figure, axes_list = create_panels(len(columns) + len(scatter_columns), len(columns), size=(2.4, 2.7))
    for axes, column in zip(axes_list[: len(columns)], columns, strict=True):
        draw_by_condition(axes, metrics, column, conditions)
        set_title(axes, METRIC_LABELS[column])
    for axes, column in zip(axes_list[len(columns) :], scatter_columns, strict=True):
        draw_participants(axes, metrics.elo, metrics[column])
        correlation = compute_correlation(metrics.elo, metrics[column], "spearman")
        set_title(axes, f"{METRIC_LABELS[column]}\nrank r = {correlation:.2f}")
        axes.set_xlabel(METRIC_LABELS["elo"])
    add_legend(figure, *axes_list)
    return figure


def plot_search_evidence(metrics: pd.DataFrame, threshold: float) -> Figure:
    """Plot three metrics and their intervals against `search_evidence` in `metrics`, with a line at `threshold`."""
    columns = [name for name in ("planning_depth", "tree_size", "search_effect") if name in metrics]
    figure, axes_list = create_panels(len(columns), size=(3.6, 2.8))
    for axes, column in zip(axes_list, columns, strict=True):
        evidence = metrics.search_evidence
        axes.axvline(threshold, color=GREY, linestyle="--", linewidth=1, label="strong evidence")
        lows = metrics.get(f"{column}_low", metrics[column])
        highs = metrics.get(f"{column}_high", metrics[column])
        _draw_intervals(axes, evidence, metrics[column], lows, highs)
        axes.set_xlabel("Log Bayes factor for search")
        if column == "tree_size":
            axes.set_yscale("log")
            label_log_axis(axes)
        set_title(axes, METRIC_LABELS[column])
    add_legend(figure, *axes_list)
    return figure


def plot_depth_by_prior(table: pd.DataFrame) -> Figure:
    """Plot each unit's planning depth and its interval under each `prior` in `table`."""
    figure, [axes] = create_panels(1, size=(9, 3.2))
    unit_indices, labels = pd.factorize((table.participant + " " + table.condition).str.strip())
    prior_names = table.prior.unique()
    for prior_index, (prior_name, colour) in enumerate(zip(prior_names, CATEGORY_COLOURS, strict=False)):
        is_selected = (table.prior == prior_name).to_numpy()
        rows = table[is_selected]
        positions = unit_indices[is_selected] + _PRIOR_SPACING * (prior_index - (len(prior_names) - 1) / 2)
        axes.vlines(positions, rows.planning_depth_low, rows.planning_depth_high, colour, linewidth=1.6)
        axes.scatter(positions, rows.planning_depth, s=24, color=colour, label=prior_name, zorder=2)
    set_category_ticks(axes, list(labels))
    axes.set_xlabel("Participant")
    axes.set_ylabel(METRIC_LABELS["planning_depth"])
    add_legend(figure, axes)
    return figure


def _draw_intervals(axes: Axes, x_values: ArrayLike, estimates: ArrayLike, lows: ArrayLike, highs: ArrayLike) -> None:
    axes.vlines(x_values, lows, highs, BLUE, alpha=0.6, linewidth=1.2, label="90% interval")
    draw_participants(axes, x_values, estimates)
