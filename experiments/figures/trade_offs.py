"""The figure of the trade-offs between parameters."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.plotting.matrix import plot_matrix


def plot_trade_offs(trade_offs: pd.DataFrame) -> Figure:
    """Plot `trade_offs`, from `measure_trade_offs`, as a triangular matrix, with * where an interval excludes 0."""
    marks = ((trade_offs.low > 0) | (trade_offs.high < 0)).map({True: "*", False: ""})
    table = trade_offs.assign(text=trade_offs.correlation.map("{:z.2f}".format) + marks)

    def make_matrix(column: str) -> pd.DataFrame:
        matrix = table.pivot(index="other_parameter", columns="parameter", values=column)
        ordered_matrix = matrix.loc[table.other_parameter.unique(), table.parameter.unique()]
        return ordered_matrix.rename_axis(index=None, columns=None)

    label = "Posterior rank correlation\n(*: the 95% interval excludes 0)"
    return plot_matrix(make_matrix("correlation"), make_matrix("text"), label, is_signed=True)
