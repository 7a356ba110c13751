"""Figures of the effects of conditions and covariates."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from experiments.analysis.effects import LOG_SCALE, Effects
from experiments.figures.elements import (
    DEFAULT_COLUMN_COUNT,
    add_legend,
    create_panels,
    draw_participants,
    label_log_axis,
    make_jitter,
    set_category_ticks,
)
from experiments.plotting import BLUE, GREY, format_label, set_title

_PANEL_WIDTH = 2.5  # inches
_LABEL_WIDTH = 0.075  # for each character of the longest term
_MARGIN_HEIGHT = 0.8
_TERM_HEIGHT = 0.28
_MEAN_LABEL = "population mean"
_JITTER_FACTOR = 0.5  # narrower than for unjoined points, so that the lines' slopes remain comparable


def plot_effects(effects: Effects) -> Figure:
    """Plot each estimate in `effects` with its 95% interval, in one panel for each parameter or metric."""
    table = effects.table
    terms = pd.Index(table.term.unique())
    labels = [format_label(term) for term in terms]
    size = (_PANEL_WIDTH, _MARGIN_HEIGHT + _TERM_HEIGHT * len(terms))
    figure, axes_list = create_panels(table.parameter.nunique(), size=size)
    figure.set_figwidth(figure.get_figwidth() + _LABEL_WIDTH * max(map(len, labels)))
    for index, (axes, (name, rows)) in enumerate(zip(axes_list, table.groupby("parameter", sort=False), strict=True)):
        positions = terms.get_indexer(pd.Index(rows.term))
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.hlines(positions, rows.low, rows.high, BLUE, linewidth=1.8)
        axes.scatter(rows.estimate, positions, s=20, c="black", zorder=3)
        axes.set_yticks(range(len(terms)), labels)
        axes.set_ylim(len(terms) - 0.5, -0.5)
        axes.tick_params(labelleft=index % DEFAULT_COLUMN_COUNT == 0)
        axes.locator_params("x", nbins=4)
        is_log = (rows.scale == LOG_SCALE).all()
        set_title(axes, f"ln {format_label(name)}" if is_log else format_label(name))
    figure.supxlabel("Effect, with its 95% interval", fontsize="medium")
    return figure


def plot_participants(effects: Effects) -> Figure:
    """Plot each parameter or metric in `effects` against each variable, with each participant's points joined."""
    scales = effects.table.groupby("parameter", sort=False).scale.first()
    means_by_panel = effects.means.groupby(["variable", "parameter"])
    column_count = min(len(scales), DEFAULT_COLUMN_COUNT)
    names = [*scales.index, *[None] * (-len(scales) % column_count)]  # each variable starts a new row
    panels = [(variable, name) for variable in effects.covariates for name in names]
    figure, axes_list = create_panels(len(panels), column_count, size=(_PANEL_WIDTH, 2.6))
    for axes, (variable, name) in zip(axes_list, panels, strict=True):
        if name is None:
            axes.remove()
            continue
        medians = effects.medians[name]
        means = means_by_panel.get_group((variable, name))
        column = effects.covariates[variable]
        if isinstance(column.dtype, pd.CategoricalDtype):
            _draw_categories(axes, column, medians, means)
        else:
            _draw_line(axes, column, medians, means)
        if scales[name] == LOG_SCALE:
            axes.set_yscale("log")
            label_log_axis(axes)
        axes.set_xlabel(format_label(variable))
        axes.set_ylabel(format_label(name))
    add_legend(figure, *figure.axes)
    return figure


def _draw_categories(axes: Axes, column: pd.Series[str], medians: pd.Series[float], means: pd.DataFrame) -> None:
    levels = pd.Index(means.value)
    participant_indices, participants = pd.factorize(column.index.get_level_values("participant"))
    jitter = _JITTER_FACTOR * make_jitter(len(participants))[participant_indices]
    _draw_joined_participants(axes, pd.Series(levels.get_indexer(pd.Index(column)) + jitter, column.index), medians)
    bar_lengths = [means.estimate - means.low, means.high - means.estimate]
    axes.errorbar(
        range(len(levels)), means.estimate, bar_lengths, fmt="kD", markersize=4.5, zorder=4, label=_MEAN_LABEL
    )
    set_category_ticks(axes, list(levels))


def _draw_line(axes: Axes, column: pd.Series[float], medians: pd.Series[float], means: pd.DataFrame) -> None:
    _draw_joined_participants(axes, column, medians)
    grid = means.value.to_numpy(float)
    axes.plot(grid, means.estimate, color="black", zorder=4, label=_MEAN_LABEL)
    axes.fill_between(grid, means.low, means.high, color="black", alpha=0.12, linewidth=0)


def _draw_joined_participants(axes: Axes, x_values: pd.Series[float], y_values: pd.Series[float]) -> None:
    points = pd.DataFrame({"x": x_values, "y": y_values}).sort_values("x")
    lines = [np.asarray(rows) for _, rows in points.groupby(level="participant")]
    axes.add_collection(LineCollection(lines, colors=BLUE, alpha=0.3, linewidths=0.7))
    draw_participants(axes, points.x, points.y)
