"""The memory that the kernel uses: a model's cached tables, and each thread's buffers for a search tree."""

import functools
import threading
from typing import NamedTuple, Protocol

from agents.cognitive.kernel.expansion import EXPANSION_DTYPE
from agents.cognitive.kernel.settings import Variation
from agents.cognitive.kernel.shapes import COVERAGE_DTYPE
from agents.cognitive.kernel.tree import NODE_DTYPE
from agents.heuristic.parameters import allocate_weights
from fourinarow_env.runtime.array_types import Records
from fourinarow_env.runtime.records import allocate_aligned_records

_INITIAL_NODE_CAPACITY = 4096
_SETUP_SECONDS = 5e-7
_SECONDS_PER_ITERATION = 1e-7


class Tables(NamedTuple):
    """A model's parameters in the kernel's format.

    Attributes:
        settings: `[1]` `Settings` record or, with a `variation`, one for each stage.
        variation: The variant's additional parameters, or None.
        seconds_per_search: An estimate, for dividing a batch between threads.
    """

    settings: Records
    variation: Variation | None
    seconds_per_search: float


class Buffers(NamedTuple):
    """The kernel's scratch records, in the order of its last four arguments.

    Attributes:
        weights: `[1]` `SearchWeights` record.
        nodes: `Node` records.
        expansions: An `Expansion` record for each node.
        coverages: A `Coverage` record for each node. Inside `Expansion`, it would slow the main model by 5%.
    """

    weights: Records
    nodes: Records
    expansions: Records
    coverages: Records


class SearchModel(Protocol):
    """A hashable model that the kernel can run."""

    def build_tables(self) -> Tables:
        """Convert the parameters to the kernel's format."""

    def __hash__(self) -> int: ...


def estimate_search_seconds(iteration_count: float) -> float:
    """Estimate the duration of a search with `iteration_count` iterations."""
    return _SETUP_SECONDS + _SECONDS_PER_ITERATION * iteration_count


@functools.lru_cache(maxsize=256)
def _get_cached_tables(model: SearchModel) -> Tables:
    return model.build_tables()


class _Workspace(threading.local):
    """One thread's `buffers`, which successive searches reuse."""

    _last_model_tables: tuple[SearchModel, Tables] | None = None

    def __init__(self) -> None:
        self._allocate_buffers(_INITIAL_NODE_CAPACITY)

    def get_tables(self, model: SearchModel) -> Tables:
        """Return the tables of `model`, which must not be modified."""
        # Hashing the model for the shared cache would be a quarter of the cost of a call for one move.
        if self._last_model_tables is None or self._last_model_tables[0] is not model:
            self._last_model_tables = (model, _get_cached_tables(model))
        return self._last_model_tables[1]

    def double_capacity(self) -> None:
        """Replace the buffers by ones with twice as many nodes, discarding their contents."""
        self._allocate_buffers(2 * len(self.buffers.nodes))

    def _allocate_buffers(self, node_capacity: int) -> None:
        weights = allocate_weights()
        nodes = allocate_aligned_records(node_capacity, NODE_DTYPE)
        expansions = allocate_aligned_records(node_capacity, EXPANSION_DTYPE)
        coverages = allocate_aligned_records(node_capacity, COVERAGE_DTYPE)
        self.buffers = Buffers(weights, nodes, expansions, coverages)


workspace = _Workspace()
