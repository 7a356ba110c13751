"""Plotting the recovery of parameters and of models, and reliability."""

import itertools
import math
from typing import TYPE_CHECKING

import pandas as pd

from experiments.plotting import (
    BLUE,
    CATEGORY_COLOURS,
    GREY,
    create_figure,
    format_label,
    set_plain_log_ticks,
    set_title,
    style_axes,
)
from experiments.plotting.matrix import plot_matrix
from fitting import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_PANELS_PER_ROW = 5
_PAIR_OFFSET = 0.3  # rows; keeps the marks of single pairs off the interval


def draw_recovery(model: Model, players: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Plot a recovery's `players` and `summary`: a panel per free parameter of `model`, a colour per sample size."""
    column_count = min(len(model.free), _MAX_PANELS_PER_ROW)
    row_count = math.ceil(len(model.free) / _MAX_PANELS_PER_ROW)
    figure = create_figure(width=max(2.7 * column_count, 5), height=0.9 + 3.1 * row_count)
    for panel_index, parameter in enumerate(model.free):
        axes = figure.add_subplot(row_count, column_count, panel_index + 1)
        _draw_parameter(axes, parameter.name, players, summary[summary.parameter == parameter.name])
    figure.supxlabel("True value in each simulated player; r is the rank correlation", fontsize=11)
    figure.supylabel("Fitted value", fontsize=11)
    return figure


def _draw_parameter(axes: Axes, name: str, players: pd.DataFrame, parameter_summary: pd.DataFrame) -> None:
    true_column = f"true_{name}"
    fitted_column = f"fitted_{name}"
    series = zip(parameter_summary.moves, parameter_summary.correlation, itertools.cycle(CATEGORY_COLOURS))
    for move_count, correlation, colour in series:
        label = f"{move_count:,} moves"
        if not math.isnan(correlation):
            label += f": r = {correlation:.2f}"
        rows = players[players.moves == move_count]
        axes.scatter(rows[true_column], rows[fitted_column], s=16, color=colour, label=label, alpha=0.7, linewidth=0)

    values = players[[true_column, fitted_column]].to_numpy(float)
    limits = [values.min(), values.max()]
    axes.plot(limits, limits, color=GREY, linewidth=0.8, zorder=0)
    if (parameter_summary.errors_are == "factors").all():
        axes.set(xscale="log", yscale="log")
        set_plain_log_ticks(axes.xaxis, *limits)
        set_plain_log_ticks(axes.yaxis, *limits)
    set_title(axes, format_label(name))
    axes.set_box_aspect(1)
    axes.legend(fontsize=8, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.1), handletextpad=0.1)
    style_axes(axes)


def draw_model_recovery(matrix: pd.DataFrame) -> Figure:
    """Plot a model recovery's `matrix`: the fraction of each model's players for which each model is selected."""
    names = matrix.true_model.unique()
    percentages = 100 * matrix[["selected", "low", "high"]].to_numpy(float)
    texts = [f"{selected:.0f}%\n({low:.0f} to {high:.0f})" for selected, low, high in percentages]
    table = matrix.assign(text=texts)

    def make_matrix(column: str) -> pd.DataFrame:
        cells = table.pivot(index="true_model", columns="fitted_model", values=column).loc[names, names]
        return cells.rename_axis(index="Simulated model", columns="Selected model")

    label = "Fraction of players\n(with its 95% interval)"
    return plot_matrix(make_matrix("selected"), make_matrix("text"), label, is_signed=False, cell_size=0.85)


def draw_reliability(summary: pd.DataFrame, pairs: pd.DataFrame, method: str) -> Figure:
    """Plot the `summary` of a reliability by `method`, with each of its `pairs` of parts if there are several."""
    figure = create_figure(width=5.6, height=1.1 + 0.26 * len(summary))
    axes = figure.add_subplot()
    row_indices = pd.Series(range(len(summary)), summary.quantity)
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.hlines(row_indices, summary.low, summary.high, color=BLUE)
    axes.plot(summary.correlation, row_indices, "o", color=BLUE, markersize=5, label="mean")
    for row_index in row_indices[summary.correlation.isna().to_numpy()]:
        axes.text(0.02, row_index, "undefined", color=GREY, fontsize=8, verticalalignment="center")
    if len(pairs) > len(summary):
        pair_rows = row_indices[pairs.quantity] + _PAIR_OFFSET
        axes.plot(pairs.correlation, pair_rows, "|", color=GREY, markersize=4, label="each pair")
        figure.legend(loc="outside upper right", ncols=2, frameon=False, fontsize=8)
    axes.set_yticks(row_indices, list(map(format_label, summary.quantity)))
    axes.set_ylim(len(summary) - 0.3, -0.7)
    axes.set_xlim(right=1)
    axes.set_xlabel(f"{method.replace('_', '-').capitalize()} rank correlation, with its 95% interval")
    style_axes(axes, show_grid=True)
    return figure
