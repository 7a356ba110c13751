"""Grouping the rows of a batch by an integer label."""

from collections.abc import Iterator

import numpy as np

from fourinarow_env.runtime.array_types import Ints


def group_rows_by_label(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """Group row indices by label.

    Args:
        labels: `[N]` small non-negative integers.

    Yields:
        Each label that occurs, in ascending order, with the ascending indices of its rows.
    """
    sorted_rows = np.argsort(labels, kind="stable")
    start = 0
    for label, stop in enumerate(np.bincount(labels).cumsum().tolist()):
        if stop > start:
            yield label, sorted_rows[start:stop]
        start = stop
