"""Figures of an eye tracker's calibration and of the regression of attention, after the thesis's 3.8 and 3.10."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.analysis.gaze import Gaze
from experiments.figures.elements import create_panels
from experiments.plotting import BLUE, GREY, ORANGE, format_label, set_title
from fourinarow_env.rules import COLUMN_COUNT, ROW_COUNT

_MAX_PANEL_COUNT = 24


def plot_calibrations(gaze: Gaze) -> Figure:
    """Plot the calibrated grid of each recording in `gaze`, worst first, up to 24 recordings."""
    calibrations = sorted(gaze.calibrations.items(), key=lambda item: item[1].correlations.min())[:_MAX_PANEL_COUNT]
    figure, all_axes = create_panels(len(calibrations), 3, (3.6, 2))
    for axes, (unit, calibration) in zip(all_axes, calibrations, strict=True):
        x_values, y_values = calibration.centres.T.reshape(2, ROW_COUNT, COLUMN_COUNT)
        axes.plot(x_values, y_values, x_values.T, y_values.T, color=BLUE, linewidth=0.8)
        axes.scatter(calibration.target_points[:, 0], calibration.target_points[:, 1], s=6, color=ORANGE, zorder=3)
        axes.yaxis.set_inverted(bool(y_values[0].mean() < y_values[-1].mean()))  # the top row is at the top
        set_title(axes, f"{format_label(unit)}: offset {calibration.offset:+.2f} s")
    figure.supxlabel("Tracker x (points: targets; grid: centres)", fontsize=10)
    figure.supylabel("Tracker y", fontsize=10)
    return figure


def plot_attention(summary: pd.DataFrame) -> Figure:
    """Plot the weights of the move and of each ply in `summary`, the result of `summarise_attention`."""
    weights = summary[~summary.term.isin(["r", "intercept"])]
    figure, (axes,) = create_panels(1, size=(4.4, 2.6))
    x_values = np.arange(len(weights))
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.vlines(x_values, weights.low, weights.high, color=BLUE)
    axes.plot(x_values, weights.estimate, "o", color=BLUE, markersize=4)
    axes.set_xticks(x_values, weights.term.str.removeprefix("ply_"))
    axes.set(xlabel="The move played, and each ply of the search", ylabel="Weight, with its 95% interval")
    return figure
