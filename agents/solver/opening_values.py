"""The packaged results of the search on every board with few stones, where it is most expensive."""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.archives import read_archive, write_archive
from agents.pretrained.package_data import DATA_DIRECTORY
from fourinarow_env import Board

MAX_OPENING_STONE_COUNT = 3

_FORMAT = 1
_KIND = "fourinarow opening values"


class OpeningValue(NamedTuple):
    """The result of solving one board without a node budget.

    Attributes:
        value: 1, 0 or -1 for the player to move.
        node_count: The number of nodes that the search visited.
    """

    value: float
    node_count: int

    def get_value(self, node_budget: float) -> float:
        """Return what the search returns under `node_budget`: the value, or NaN if the budget is insufficient."""
        return self.value if self.node_count <= node_budget else math.nan


@functools.cache
def load_opening_values() -> dict[Board, OpeningValue]:
    """Return the result for each canonical board with at most `MAX_OPENING_STONE_COUNT` stones."""
    arrays = read_archive(DATA_DIRECTORY / "opening_values.npz", _KIND, _FORMAT)
    boards = map(Board._make, arrays["boards"].tolist())
    results = map(OpeningValue, arrays["values"].tolist(), arrays["node_counts"].tolist(), strict=True)
    return dict(zip(boards, results, strict=True))


def save_opening_values(results: Mapping[Board, OpeningValue], path: Path) -> None:
    """Write `results`, which maps canonical boards to their results, to the `.npz` file at `path`."""
    values, node_counts = np.array(list(results.values()), np.int64).T
    arrays = {"boards": np.array(list(results), np.int64), "values": values, "node_counts": node_counts}
    write_archive(arrays, path, _KIND, _FORMAT, compress=True)
