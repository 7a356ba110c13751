"""Plotting comparisons of models, after figures 2.10 and 2.11 of the thesis."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from experiments.plotting import BLUE, GREEN, GREY, ORANGE, RED, create_figure, format_label, set_title, style_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS_BY_KIND = {  # in the order of the plot's rows
    "main": "0.35",
    "lesion": RED,
    "modification": BLUE,
    "extension": GREEN,
    "learner": ORANGE,
    "ours": "#56B4E9",
    "control": GREY,
    "other": "#CC79A7",
}
# In nats. The controls differ from the main model ten times as much as its variants do, hence a symlog axis.
_SYMLOG_THRESHOLD = 0.1
_MAX_LINEAR_DIFFERENCE = 5 * _SYMLOG_THRESHOLD
_SYMLOG_TICKS = (-1, -0.3, -0.1, -0.05, 0, 0.05, 0.1, 0.3, 1)
_SPARSE_SYMLOG_TICKS = (-1, -0.1, 0, 0.1, 1)
_MAX_PANELS_PER_ROW = 5


def draw_comparison(table: pd.DataFrame, reference: str) -> Figure:
    """Plot the log-likelihood of each model in a comparison's `table`, and its gain over the model `reference`."""
    from matplotlib.patches import Patch

    kind_order = list(_COLOURS_BY_KIND)
    table = table.sort_values("kind", key=lambda kinds: kinds.map(kind_order.index), kind="stable")
    table = table.replace([np.inf, -np.inf], np.nan)
    colours = table.kind.map(_COLOURS_BY_KIND).tolist()
    figure = create_figure(width=10.5, height=1.7 + 0.26 * len(table))
    likelihood_axes, gain_axes = figure.subplots(1, 2, sharey=True)
    _draw_likelihoods(likelihood_axes, table, colours)
    _draw_gains(gain_axes, table, colours, reference)
    handles = [Patch(color=_COLOURS_BY_KIND[kind], label=kind) for kind in table.kind.unique()]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles), frameon=False)
    return figure


def draw_comparison_by_condition(table: pd.DataFrame, reference: str) -> Figure:
    """Plot each model's gain over `reference`, with one panel for each condition in `table` and one shared scale."""
    table = table[table.model != reference].replace([np.inf, -np.inf], np.nan)
    models = table.groupby("model").difference.mean().sort_values().index
    groups = table.groupby("condition", sort=False)
    column_count = min(len(groups), _MAX_PANELS_PER_ROW)
    row_count = math.ceil(len(groups) / column_count)
    figure = create_figure(width=1.8 + 2 * column_count, height=0.4 + row_count * (0.8 + 0.22 * len(models)))
    all_axes = figure.subplots(row_count, column_count, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (condition, rows) in zip(all_axes, groups, strict=False):
        rows = rows.set_index("model").reindex(models)
        _draw_intervals(axes, rows, rows.kind.fillna("other").map(_COLOURS_BY_KIND).tolist())
        axes.tick_params(labelbottom=True)
        set_title(axes, format_label(condition))
    for axes in all_axes[len(groups) :]:
        axes.set_visible(False)
    all_axes[0].set_yticks(np.arange(len(models)), [format_label(model) for model in models])
    all_axes[0].set_ylim(len(models) - 0.4, -0.6)
    all_axes[0].locator_params(axis="x", nbins=3)
    _compress_large_differences(all_axes[0], table, _SPARSE_SYMLOG_TICKS)
    figure.supxlabel(f"Gain over {format_label(reference)} in nats per move, with its paired 95% interval", fontsize=10)
    return figure


def _draw_likelihoods(axes: Axes, table: pd.DataFrame, colours: list[str]) -> None:
    row_indices = np.arange(len(table))
    errors = table.nll_se.fillna(0)
    axes.barh(row_indices, -table.nll, height=0.72, xerr=errors, color=colours, error_kw={"linewidth": 1})
    axes.set_yticks(row_indices, [format_label(model) for model in table.model])
    axes.set_xlabel("Held-out log-likelihood per move\n(± one standard error over participants)")
    axes.set_ylim(len(table) - 0.4, -0.6)
    style_axes(axes, show_grid=True)


def _draw_gains(axes: Axes, table: pd.DataFrame, colours: list[str], reference: str) -> None:
    _draw_intervals(axes, table, colours)
    axes.set_xlabel(f"Gain over {format_label(reference)}, with its paired 95% interval\n(right is better)")
    _compress_large_differences(axes, table, _SYMLOG_TICKS)


def _draw_intervals(axes: Axes, table: pd.DataFrame, colours: list[str]) -> None:
    row_indices = np.arange(len(table))
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.hlines(row_indices, -table.high, -table.low, colors=colours)
    axes.scatter(-table.difference, row_indices, s=22, c=colours, zorder=2)
    style_axes(axes, show_grid=True)


def _compress_large_differences(axes: Axes, table: pd.DataFrame, candidate_ticks: tuple[float, ...]) -> None:
    if table.difference.abs().max() > _MAX_LINEAR_DIFFERENCE:
        left_limit, right_limit = axes.get_xlim()
        axes.set_xscale("symlog", linthresh=_SYMLOG_THRESHOLD, linscale=1.5)
        ticks = [tick for tick in candidate_ticks if left_limit <= tick <= right_limit]
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
