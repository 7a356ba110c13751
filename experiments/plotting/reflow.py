"""Rearranging the panels of a figure for a narrow screen, on which scaling it down would make its text illegible."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

NARROW_WIDTH = 4.4  # inches; on a phone, text of 9 points is then 10 pixels high
_MAX_PAIRED_PANEL_WIDTH = 2.6  # inches; wider panels get a row each
_ROW_PADDING = 0.08  # inches
_LEGEND_CHARACTERS_PER_ROW = 52
_LEGEND_HANDLE_CHARACTERS = 7  # the width of a legend's symbol and padding


def reflow_figure(figure: Figure) -> None:
    """Resize `figure` to `NARROW_WIDTH`, and move its panels from their single grid into one or two columns."""
    old_grid = figure.axes[0].get_gridspec()
    assert old_grid is not None
    panel_width = figure.get_figwidth() / old_grid.ncols
    panel_height = figure.get_figheight() / old_grid.nrows
    column_count = 2 if panel_width <= _MAX_PAIRED_PANEL_WIDTH and len(figure.axes) > 1 else 1
    if _has_y_labels(figure.axes[0]) and not all(map(_has_y_labels, figure.axes)):
        # The panels of a row shared the labels of the first.
        column_count = 1
        for axes in figure.axes:
            axes.tick_params(labelleft=True)

    row_count = math.ceil(len(figure.axes) / column_count)
    figure.set_layout_engine("constrained", h_pad=_ROW_PADDING)
    figure.set_size_inches(NARROW_WIDTH, panel_height * row_count)
    grid = figure.add_gridspec(row_count, column_count)
    for index, axes in enumerate(figure.axes):
        axes.set_subplotspec(grid[index])
    if figure.legends:
        _wrap_legend(figure)


def _has_y_labels(axes: Axes) -> bool:
    return axes.yaxis.get_tick_params()["labelleft"]


def _wrap_legend(figure: Figure) -> None:
    """Replace the legend of `figure` by one with fewer columns, because a legend's layout is fixed on creation."""
    legend = figure.legends.pop()
    labels = [text.get_text() for text in legend.get_texts()]
    handles_by_label = dict(zip(labels, filter(None, legend.legend_handles), strict=True))
    # The legend's own copy of an error bar lacks its marker.
    for axes in figure.axes:
        axes_handles, axes_labels = axes.get_legend_handles_labels()
        handles_by_label.update(zip(axes_labels, axes_handles, strict=True))
    entry_width = _LEGEND_HANDLE_CHARACTERS + max(map(len, labels))
    column_count = max(1, _LEGEND_CHARACTERS_PER_ROW // entry_width)
    handles = [handles_by_label[label] for label in labels]
    figure.legend(handles, labels, loc="outside upper center", ncols=column_count, frameon=False)
