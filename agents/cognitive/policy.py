"""The cognitive model as a policy: its parameters, and the calls into the kernel."""

import dataclasses
import math
from typing import ClassVar

import numpy as np

from agents.cognitive.kernel.search import choose_moves
from agents.cognitive.kernel.settings import SETTINGS_DTYPE, UNUSED
from agents.cognitive.kernel.workspace import Tables, estimate_search_seconds, workspace
from agents.heuristic.parameters import SHARED_RANGES, HeuristicParameters, Ranges, fill_heuristic, validate_parameters
from fourinarow_env.rules.legality import validate_batch, validate_squares
from fourinarow_env.runtime.array_types import Boards, Bools, Ints, Seeds, Squares
from fourinarow_env.runtime.threads import run_chunks_in_parallel

MAIN_MODEL_RANGES: Ranges = {**SHARED_RANGES, "pruning_threshold": (0, math.inf)}

_MAX_KERNEL_PRUNING_THRESHOLD = 1e20  # keeps the cutoff above ILLEGAL_GAIN, so that occupied squares are always pruned


@dataclasses.dataclass(frozen=True)
class Cognitive:
    """The heuristic-search model of van Opheusden (2019). The defaults are the medians of the published fits.

    Attributes:
        pruning_threshold: A move is pruned if its value is more than this below the best move's.
        stop_probability: The probability of stopping after each iteration.
        drop_rate: The probability that a feature is ignored for one move.
        lapse_rate: The probability of a uniformly random move.
        passive_scale: The factor on the features of the player who is not to move.
        w_center: The weight of each stone's inverse distance from the centre.
        w_connected: The weight of two adjacent stones in an otherwise empty line.
        w_unconnected: The weight of two non-adjacent stones in an otherwise empty line.
        w_three: The weight of three stones in an otherwise empty line.
        w_four: The weight of a complete line.

    Raises:
        InputError: A parameter is not a number within its range.
    """

    symmetric: ClassVar[bool] = True

    pruning_threshold: float = 5.0
    stop_probability: float = 0.005
    drop_rate: float = 0.2
    lapse_rate: float = 0.02
    passive_scale: float = HeuristicParameters.passive_scale
    w_center: float = HeuristicParameters.w_center
    w_connected: float = HeuristicParameters.w_connected
    w_unconnected: float = HeuristicParameters.w_unconnected
    w_three: float = HeuristicParameters.w_three
    w_four: float = HeuristicParameters.w_four

    def __post_init__(self) -> None:
        validate_parameters(self, MAIN_MODEL_RANGES)

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Sample a move on each of `[N, 2]` `boards`, as a function of its entry in `[N]` `seeds`."""
        boards, seeds = validate_batch(boards, seeds)
        return self._run_searches(boards, seeds)

    def matches(self, boards: Boards, seeds: Seeds, moves: Squares) -> Bools:
        """Compute `sample(boards, seeds) == moves`, skipping the search wherever the move is pruned at the root."""
        moves = validate_squares("moves", moves, len(boards))
        boards, seeds = validate_batch(boards, seeds)
        return self._run_searches(boards, seeds, target_moves=moves) == moves

    def count_iterations(self, boards: Boards, seeds: Seeds) -> Ints:
        """Return the number of nodes expanded for each move of `sample(boards, seeds)`, which is 0 on a lapse."""
        boards, seeds = validate_batch(boards, seeds)
        iteration_counts = np.empty(len(boards), np.int64)
        self._run_searches(boards, seeds, iteration_counts=iteration_counts)
        return iteration_counts

    def build_tables(self) -> Tables:
        """Convert the parameters to the kernel's format, in newly allocated arrays."""
        settings = np.zeros(1, SETTINGS_DTYPE)
        settings["pruning_threshold"] = min(self.pruning_threshold, _MAX_KERNEL_PRUNING_THRESHOLD)
        settings["stop_probability"] = self.stop_probability
        settings["lapse_rate"] = self.lapse_rate
        fill_heuristic(settings["heuristic"][0], self, self.drop_rate)
        return Tables(settings, None, estimate_search_seconds(1 / self.stop_probability))

    def _run_searches(
        self, boards: Boards, seeds: Seeds, target_moves: Squares = UNUSED, iteration_counts: Ints = UNUSED
    ) -> Squares:
        """Return the move on each of the validated `boards`. `choose_moves` defines the other arguments."""
        settings, variation, seconds_per_search = workspace.get_tables(self)
        moves = np.empty(len(boards), np.int64)

        def search_chunk(start: int, stop: int) -> None:
            while True:
                start = choose_moves(
                    settings,
                    variation,
                    boards,
                    seeds,
                    target_moves,
                    UNUSED,
                    moves,
                    iteration_counts,
                    start,
                    stop,
                    *workspace.buffers,
                )
                if start == stop:
                    return
                workspace.double_capacity()

        run_chunks_in_parallel(search_chunk, len(boards), seconds_per_search)
        return moves
