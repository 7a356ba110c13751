"""The one table format and the one plot of every benchmark."""

from typing import TYPE_CHECKING

import pandas as pd

from experiments.plotting import BLUE, create_figure, format_label, set_plain_log_ticks, style_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Dimensions in inches.
_LABEL_WIDTH = 2.5
_PANEL_WIDTH = 2.8
_AXIS_HEIGHT = 1.1
_ROW_HEIGHT = 0.3

_LOG_SCALE_RATIO = 50  # a panel whose values span a larger ratio has a logarithmic axis


def summarise_measurements(measurements: pd.DataFrame) -> pd.DataFrame:
    """Summarise a benchmark's repeated measurements.

    Args:
        measurements: A row for each round, and a column for each pair of a case and a quantity.

    Returns:
        A row for each `case` and `quantity`, with the `median`, `lowest`, `highest` and `mean` of its rounds, and the
        standard `error` of that mean.
    """
    statistics = {
        "median": measurements.median(),
        "lowest": measurements.min(),
        "highest": measurements.max(),
        "mean": measurements.mean(),
        "error": measurements.sem(),
    }
    return pd.DataFrame(statistics).rename_axis(["case", "quantity"]).reset_index()


def plot_summary(summary: pd.DataFrame) -> Figure:
    """Plot the medians and ranges in `summary`, with a row for each case and a panel for each quantity."""
    cases = pd.Index(summary.case.unique())
    panels = summary.groupby("quantity", sort=False)
    width = _LABEL_WIDTH + _PANEL_WIDTH * panels.ngroups
    height = _AXIS_HEIGHT + _ROW_HEIGHT * len(cases)
    figure = create_figure(width, height)
    axes_list = figure.subplots(1, panels.ngroups, sharey=True, squeeze=False)[0]
    for axes, (quantity, panel) in zip(axes_list, panels, strict=True):
        _plot_panel(axes, panel.set_index("case").reindex(cases), str(quantity))
    return figure


def _plot_panel(axes: Axes, panel: pd.DataFrame, axis_label: str) -> None:
    row_indices = range(len(panel))
    medians = panel["median"]
    axes.hlines(row_indices, panel.lowest, panel.highest, color=BLUE, alpha=0.6)
    axes.scatter(medians, row_indices, s=22, color=BLUE, zorder=2)
    if 0 < _LOG_SCALE_RATIO * medians.min() < medians.max():
        axes.set_xscale("log")
        set_plain_log_ticks(axes.xaxis, medians.min(), medians.max())
    else:
        axes.update_datalim([(0, 0)])  # a linear axis includes 0
        axes.autoscale_view()
        axes.locator_params("x", nbins=4)
    axes.set(xlabel=axis_label, ylim=(len(panel) - 0.4, -0.6))  # the first case is at the top
    axes.set_yticks(row_indices, [format_label(case_name) for case_name in panel.index])
    style_axes(axes, show_grid=True)
