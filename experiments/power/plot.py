"""The figure of power against the numbers of participants and moves."""

import itertools
from typing import TYPE_CHECKING

import pandas as pd

from experiments.plotting import CATEGORY_COLOURS, GREY, create_figure, style_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CONVENTIONAL_POWER = 0.8


def plot_power(table: pd.DataFrame) -> Figure:
    """Plot the `table` of `estimate_power`: a curve for each number of moves, and any simulated power as a bar."""
    figure = create_figure(5.6, 3.8)
    axes = figure.add_subplot()
    style_axes(axes)
    axes.axhline(_CONVENTIONAL_POWER, color=GREY, linestyle="--", linewidth=0.8)
    for (move_count, rows), colour in zip(table.groupby("moves"), itertools.cycle(CATEGORY_COLOURS)):
        axes.plot(rows.participants, rows.power, color=colour, marker="o", markersize=4, label=f"{move_count:,}")
        if "simulated_power" in rows:
            bar_lengths = [rows.simulated_power - rows.low, rows.high - rows.simulated_power]
            axes.errorbar(rows.participants, rows.simulated_power, bar_lengths, fmt="s", color=colour, mfc="white")
    axes.set_xscale("log")
    participant_counts = table.participants.unique()
    axes.set_xticks(participant_counts, [f"{count:,}" for count in participant_counts])
    axes.minorticks_off()
    axes.set(xlabel="Participants", ylabel="Power", ylim=(0, 1.02))
    figure.legend(title="Moves in each\ncondition", loc="outside right center", frameon=False)
    return figure
