"""Plotting a board with matplotlib, with a heat map of move probabilities."""

from typing import TYPE_CHECKING

import numpy as np

from fourinarow_env.board import Board
from fourinarow_env.rules import COLUMN_COUNT, ROW_COUNT
from fourinarow_env.runtime.array_types import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MIN_LABELLED_PROBABILITY = 0.01
_WHITE_TEXT_THRESHOLD = 0.6  # fraction of the colour scale above which black text has too little contrast


def plot_board(
    axes: Axes, board: Board, probabilities: Floats | None = None, max_probability: float | None = None
) -> None:
    """Plot a board, and shade each square by its probability.

    Args:
        axes: The matplotlib axes to plot in.
        board: The position.
        probabilities: `[36]` move probabilities. With None, no square is shaded.
        max_probability: Upper limit of the colour scale, by default the largest probability. Pass the same value to
            several panels to give them one scale.
    """
    from matplotlib.patches import Circle

    if probabilities is None:
        probabilities = np.zeros(ROW_COUNT * COLUMN_COUNT)
    heat_map = np.reshape(probabilities, (ROW_COUNT, COLUMN_COUNT))
    max_probability = max_probability or heat_map.max() or 1
    axes.imshow(heat_map, cmap="Oranges", vmin=0, vmax=max_probability)
    for (row, column), stone in np.ndenumerate(board.to_array()):
        probability = heat_map[row, column]
        if stone:
            stone_colour = "black" if stone > 0 else "white"
            axes.add_patch(Circle((column, row), 0.4, facecolor=stone_colour, edgecolor="black"))
        elif probability >= _MIN_LABELLED_PROBABILITY:
            text_colour = "white" if probability > _WHITE_TEXT_THRESHOLD * max_probability else "black"
            axes.text(column, row, f"{probability:.0%}", ha="center", va="center", color=text_colour, fontsize=9)
    axes.set_xticks(np.arange(COLUMN_COUNT + 1) - 0.5)
    axes.set_yticks(np.arange(ROW_COUNT + 1) - 0.5)
    axes.tick_params(length=0, labelbottom=False, labelleft=False)
    axes.grid(color="0.6")
