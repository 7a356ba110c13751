"""The figure of a learning trajectory."""

from typing import TYPE_CHECKING

import pandas as pd

from experiments.figures.elements import add_panels, draw_error_bars
from experiments.plotting import BLUE, ORANGE, create_figure, set_title, style_axes
from experiments.trajectory.planning import METRICS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LABELS = {
    "elo": "Elo rating",
    "loses_value": "Moves that lose value",
    "value_accuracy": "Accuracy of the value head",
    "entropy": "Policy entropy (nats)",
    "human_nll": "NLL of people's moves (nats)",
    "planning_depth": "Planning depth (plies)",
    "tree_size": "Tree size (iterations)",
    "drop_rate": "Drop rate",
    "heuristic_quality": "Heuristic quality",
}


def plot_trajectory(snapshots: pd.DataFrame, people: pd.DataFrame) -> Figure:
    """Plot each measure of `snapshots` against training steps, and each fitted metric beside that of `people`."""
    figure = create_figure(13, 6)
    upper_figure, lower_figure = figure.subfigures(2, squeeze=False).flat
    upper_figure.suptitle("The agent, with 95% intervals", fontsize=11)
    names = [name for name in _LABELS if name in snapshots and name not in METRICS]
    for name, axes in zip(names, add_panels(upper_figure, len(names), len(names)), strict=True):
        _draw_measure(axes, snapshots, name)

    lower_figure.suptitle(
        "The cognitive model's fit to the agent, with 90% intervals, and to people, with standard errors", fontsize=11
    )
    for name, pair_figure in zip(METRICS, lower_figure.subfigures(1, len(METRICS), squeeze=False).flat, strict=True):
        agent_axes, people_axes = pair_figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
        _draw_measure(agent_axes, snapshots, name)
        set_title(agent_axes, "Agent")
        session_numbers = range(1, len(people) + 1)
        draw_error_bars(people_axes, session_numbers, people, name, ORANGE)
        set_title(people_axes, "People")
        people_axes.set(xlabel="Session", xticks=session_numbers)
        style_axes(people_axes, show_grid=True)
    return figure


def _draw_measure(axes: Axes, snapshots: pd.DataFrame, name: str) -> None:
    from matplotlib.ticker import EngFormatter

    axes.plot(snapshots.steps, snapshots[name], color=BLUE, marker="o", markersize=3)
    lows = snapshots[f"{name}_low"]
    highs = snapshots[f"{name}_high"]
    axes.fill_between(snapshots.steps, lows, highs, color=BLUE, alpha=0.2, linewidth=0)
    axes.set(xscale="log", xlabel="Training steps", ylabel=_LABELS[name])
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    style_axes(axes, show_grid=True)
