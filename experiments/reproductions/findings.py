"""The output of a reproduction: the rows of `findings.csv`, and a figure."""

import math
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from experiments.statistics import over_people

PERCENT = 100


class Finding(NamedTuple):
    """One row of `findings.csv`. The field names are its column names.

    Attributes:
        finding: A description of the quantity.
        published: The published value, or an empty string if the authors report none.
        ours: The reproduced value.
        error: Its standard error.
    """

    finding: str
    published: str
    ours: float
    error: float = math.nan


ReproductionOutput = tuple[list[Finding], Figure]


def compute_mean_finding(
    description: str, published: str, table: pd.DataFrame, column: str, scale: float = 1
) -> Finding:
    """Compute the mean over participants of a column, with its standard error.

    Args:
        description: A description of the quantity.
        published: The published value.
        table: A table with a `participant` column. If it is empty, the mean is NaN.
        column: The column to average, first within each participant.
        scale: The factor by which the mean and its error are multiplied, such as `PERCENT`.

    Returns:
        The finding.
    """
    statistics = over_people(table, column).reindex([column])
    return Finding(description, published, scale * statistics["mean"].iloc[0], scale * statistics.error.iloc[0])
