"""The plot of a learning curve."""

from typing import TYPE_CHECKING

import pandas as pd

from experiments.plotting import create_figure, format_label, set_title, style_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_learning_curve(curve: pd.DataFrame) -> Figure:
    """Plot the score against each opponent, with its interval, from a `curve` with the columns of `curve.csv`."""
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = create_figure(7, 4.2)
    axes = figure.subplots()
    lines = []
    labels = []
    for opponent, points in curve.groupby("opponent", sort=False):
        [line] = axes.plot(points.steps, points.score, marker="o", markersize=3, clip_on=False)
        axes.fill_between(points.steps, points.low, points.high, color=line.get_color(), alpha=0.2, linewidth=0)
        lines.append(line)
        labels.append(f"{format_label(opponent)}: {points.score.iloc[-1]:.1%}")
    last_point = curve.iloc[-1]
    set_title(
        axes, f"After {last_point.minutes:.1f} minutes, training against {format_label(last_point.training_against)}"
    )
    axes.set(xlabel="Training steps", ylabel="Score (win 1, draw ½), with 95% interval", ylim=(0, 1))
    axes.set_xlim(0, max(last_point.steps, 1))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    style_axes(axes, show_grid=True)
    axes.legend(lines, labels, title="Against", loc="best" if last_point.score < 0.5 else "lower right")
    return figure
