"""Drawing a matrix as a heat map with its values."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from experiments.plotting import create_figure, format_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WHITE_TEXT_THRESHOLD = 0.6  # above this magnitude, black text has too little contrast
_MARGINS = (2.8, 1.6)  # inches, for the labels and the colour bar


def plot_matrix(
    values: pd.DataFrame, texts: pd.DataFrame, label: str, *, is_signed: bool, cell_size: float = 0.5
) -> Figure:
    """Plot a matrix, with the names of its index and columns as axis labels.

    Args:
        values: Numbers of magnitude at most 1. A NaN cell is blank.
        texts: The text of each cell, with the same shape.
        label: The label of the colour bar.
        is_signed: Whether the scale starts at -1, instead of 0.
        cell_size: The width and height of a cell, in inches.

    Returns:
        The figure.
    """
    row_count, column_count = values.shape
    figure = create_figure(_MARGINS[0] + cell_size * column_count, _MARGINS[1] + cell_size * row_count)
    axes = figure.add_subplot()
    colour_map = "RdBu_r" if is_signed else "Blues"
    image = axes.imshow(values.to_numpy(float), cmap=colour_map, vmin=-1 if is_signed else 0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(values.to_numpy(float)):
        if not np.isnan(value):
            colour = "white" if abs(value) > _WHITE_TEXT_THRESHOLD else "black"
            axes.text(column, row, str(texts.iloc[row, column]), ha="center", va="center", color=colour, fontsize=8)
    column_labels = list(map(format_label, values.columns))
    axes.set_xticks(range(column_count), column_labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(row_count), list(map(format_label, values.index)))
    axes.set(xlabel=values.columns.name or "", ylabel=values.index.name or "")
    axes.tick_params(length=0, labelsize=9)
    axes.spines[:].set_visible(False)
    figure.colorbar(image, label=label, shrink=0.7)
    return figure
