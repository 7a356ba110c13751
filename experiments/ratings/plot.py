"""Plotting ratings with their intervals."""

from typing import TYPE_CHECKING

import pandas as pd

from experiments.plotting import (
    CATEGORY_COLOURS,
    GREY,
    create_figure,
    format_label,
    style_axes,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_LABELLED_PLAYERS = 100


def draw_ratings(table: pd.DataFrame) -> Figure:
    """Plot the rating and interval of each player in `table`. With over 100 players, ranks replace the names."""
    has_labels = len(table) <= _MAX_LABELLED_PLAYERS
    figure = create_figure(width=7.5, height=1.3 + 0.2 * len(table) if has_labels else 5)
    axes = figure.subplots()
    ranks = table.index + 1
    colours = [
        GREY if is_anchor else _get_group_colour(group)
        for group, is_anchor in zip(table.group, table.anchor, strict=True)
    ]
    axes.hlines(ranks, table.low, table.high, colors=colours, linewidth=1.5 if has_labels else 0.6, alpha=0.6)
    axes.scatter(table.elo, ranks, s=22 if has_labels else 4, c=colours, zorder=2)
    if has_labels:
        axes.set_yticks(ranks, [format_label(name) for name in table.agent])
    else:
        axes.set_ylabel("Rank")
    axes.set_xlabel(_format_axis_label(table))
    axes.set_ylim(len(table) + 0.7, 0.3)
    style_axes(axes, show_grid=True)
    return figure


def _get_group_colour(group: int) -> str:
    """Return the colour of `group`, which counts from 1."""
    return CATEGORY_COLOURS[(group - 1) % len(CATEGORY_COLOURS)]


def _format_axis_label(table: pd.DataFrame) -> str:
    clauses = ["Elo rating, with 95% interval"]
    if table.anchor.any():
        clauses.append("grey players are anchors")
    if table.group.nunique() > 1:
        clauses.append("compare only within a colour")
    return "; ".join(clauses)
