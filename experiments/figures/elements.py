"""Panel grids and plot elements that several figures use."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from numpy.typing import ArrayLike

from experiments.plotting import BLUE, GREY, create_figure, format_label, set_plain_log_ticks, style_axes
from experiments.statistics import over_people, sort_conditions
from fourinarow_env.runtime.array_types import Floats

DEFAULT_COLUMN_COUNT = 5
_LEGEND_HEIGHT = 0.4  # inches
_MAX_TICK_INTERVALS = 6
_MIN_PARTICIPANTS_PER_POINT = 3  # on a curve, unless no point has that many
_MAX_UNROTATED_LABEL_LENGTH = 20  # the total number of characters that fit under a panel
_MIN_LOG_AXIS_RATIO = 1.5  # of the limits, so that a single value has distinct tick labels around it
_JITTER_WIDTH = 0.45
_PARTICIPANT_MARKER_AREAS = (12, 36)  # square points, with many participants and with few
_TOTAL_MARKER_AREA = 900
_GOLDEN_RATIO_CONJUGATE = 0.618  # its multiples modulo 1 are evenly spread, so jitter needs no random numbers


def create_panels(
    panel_count: int, max_column_count: int = DEFAULT_COLUMN_COUNT, size: tuple[float, float] = (2.5, 2.4)
) -> tuple[Figure, list[Axes]]:
    """Create a figure with a grid of panels.

    Args:
        panel_count: The number of panels.
        max_column_count: The maximum number of panels in a row.
        size: The width and height of one panel, in inches.

    Returns:
        The figure, and its panels in row-major order.
    """
    panel_width, panel_height = size
    column_count = min(panel_count, max_column_count)
    row_count = math.ceil(panel_count / max_column_count)
    figure = create_figure(panel_width * column_count, _LEGEND_HEIGHT + panel_height * row_count)
    return figure, add_panels(figure, panel_count, column_count)


def add_panels(figure: FigureBase, panel_count: int, column_count: int) -> list[Axes]:
    """Add `panel_count` styled panels to `figure`, in rows of `column_count`, and return them."""
    grid = figure.add_gridspec(math.ceil(panel_count / column_count), column_count)
    axes_list = [figure.add_subplot(grid[index]) for index in range(panel_count)]
    for axes in axes_list:
        style_axes(axes)
        axes.locator_params(nbins=_MAX_TICK_INTERVALS)
    return axes_list


def draw_curve(axes: Axes, table: pd.DataFrame, column: str, colour: str, label: str, x_column: str = "stones") -> None:
    """Draw the mean over participants as a curve, in a band of one standard error. Without values, draw nothing.

    Args:
        axes: The axes to draw on.
        table: A table with a `participant` column.
        column: The column to average.
        colour: The colour of the curve and of the band.
        label: The legend label. The curve labelled "chance" is dashed.
        x_column: The column on the horizontal axis.
    """
    summary = over_people(table, column, x_column)
    if summary.empty:
        return
    summary = summary[summary.people >= min(_MIN_PARTICIPANTS_PER_POINT, summary.people.max())]
    means = summary["mean"]
    line_style = "--" if label == "chance" else "-"
    marker = "o" if len(means) == 1 else ""  # a line through one point is invisible
    axes.plot(summary.index, means, color=colour, label=label, linestyle=line_style, marker=marker)
    axes.fill_between(summary.index, means - summary.error, means + summary.error, color=colour, alpha=0.2, linewidth=0)


def draw_error_bars(
    axes: Axes, x_values: ArrayLike, table: pd.DataFrame, column: str, colour: str, label: str | None = None
) -> None:
    """Draw a column as connected points with error bars. Without values, draw nothing.

    Args:
        axes: The axes to draw on.
        x_values: The horizontal coordinate of each row of `table`.
        table: A table with `column` and `<column>_error`.
        column: The column to draw.
        colour: The colour of the points and bars.
        label: The legend label, if any.
    """
    if table[column].isna().all():
        return
    errors = table[f"{column}_error"]
    axes.errorbar(x_values, table[column], errors, color=colour, label=label, marker="o", markersize=4, linewidth=1.2)


def draw_by_condition(axes: Axes, table: pd.DataFrame, column: str, conditions: Sequence[str] | None = None) -> None:
    """Draw a point for each participant in each condition, and each condition's mean with its standard error.

    With one participant, the mean is omitted.

    Args:
        axes: The axes to draw on. If the vertical scale is logarithmic, the mean is geometric.
        table: A table with `participant` and `condition` columns.
        column: The column to draw.
        conditions: The conditions, in order. By default, all of them in natural sort order.
    """
    conditions = list(conditions or sort_conditions(table.condition))
    condition_indices = table.condition.map({name: index for index, name in enumerate(conditions)})
    set_category_ticks(axes, conditions)
    if table.participant.nunique() == 1:
        draw_participants(axes, condition_indices, table[column])
        return
    draw_participants(axes, condition_indices + make_jitter(len(table)), table[column])

    if axes.get_yscale() == "log":
        log_table = table.assign(**{column: np.log(table[column])})
        bars = _compute_error_bars(log_table, column, conditions).apply(np.exp)
    else:
        bars = _compute_error_bars(table, column, conditions)
    bar_lengths = [bars.centre - bars.low, bars.high - bars.centre]
    line_style = "-" if len(bars) > 1 else ""
    axes.errorbar(
        range(len(bars)),
        bars.centre,
        bar_lengths,
        color="black",
        marker="D",
        markersize=4.5,
        linestyle=line_style,
        linewidth=1.2,
        label="mean ± standard error",
    )


def draw_participants(axes: Axes, x_values: ArrayLike, y_values: ArrayLike) -> None:
    """Draw a point for each participant at `x_values` and `y_values`. The fewer the points, the larger they are."""
    area = np.clip(_TOTAL_MARKER_AREA / np.size(x_values), *_PARTICIPANT_MARKER_AREAS)
    axes.scatter(x_values, y_values, s=area, c=BLUE, alpha=0.75, linewidths=0, label="participant")


def make_jitter(count: int) -> Floats:
    """Return `count` evenly spread horizontal offsets for the points of one category."""
    return _JITTER_WIDTH * (np.arange(count) * _GOLDEN_RATIO_CONJUGATE % 1 - 0.5)


def assign_quantile_bins(values: pd.Series[float], bin_count: int) -> pd.Series[float]:
    """Number the bin of each of `values` from 1 to `bin_count`, so that the bins have similar sizes."""
    return (bin_count * values.rank(pct=True)).apply(np.ceil)


def set_category_ticks(axes: Axes, categories: Sequence[str]) -> None:
    """Label the horizontal positions 0, 1, ... of `axes` with `categories`."""
    labels = [format_label(name) for name in categories]
    if len(labels) * max(map(len, labels)) > _MAX_UNROTATED_LABEL_LENGTH:
        axes.set_xticks(range(len(labels)), labels, rotation=40, horizontalalignment="right")
    else:
        axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-0.6, len(labels) - 0.4)


def label_log_axis(axes: Axes) -> None:
    """Label the logarithmic vertical axis of `axes` with plain numbers. Call it after drawing the data."""
    low, high = axes.get_ylim()
    padding_factor = math.sqrt(max(1, _MIN_LOG_AXIS_RATIO * low / high))
    limits = axes.set_ylim(low / padding_factor, high * padding_factor)
    set_plain_log_ticks(axes.yaxis, *limits)


def draw_identity_line(axes: Axes) -> None:
    """Draw the line y = x behind the data on `axes`."""
    centre = float(np.mean(axes.get_xlim()))
    axes.axline((centre, centre), slope=1, color=GREY, linewidth=0.8, zorder=0)


def add_legend(figure: FigureBase, *axes_list: Axes) -> None:
    """Add a legend above the panels of `figure`, with one entry for each distinct label in `axes_list`."""
    handles_by_label: dict[str, Artist] = {}
    for axes in axes_list:
        handles, labels = axes.get_legend_handles_labels()
        handles_by_label.update(zip(labels, handles, strict=True))
    if handles_by_label:
        figure.legend(handles_by_label.values(), handles_by_label, loc="outside upper center", ncols=6, frameon=False)


def _compute_error_bars(table: pd.DataFrame, column: str, conditions: list[str]) -> pd.DataFrame:
    """Return each condition's mean as `centre`, with `low` and `high` one standard error from it."""
    summary = over_people(table, column, "condition").reindex(conditions)
    means = summary["mean"]
    errors = summary.error.fillna(0)
    return pd.DataFrame({"centre": means, "low": means - errors, "high": means + errors})
