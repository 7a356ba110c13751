"""The guided search as a policy: its parameters, and the loop that alternates between the trees and the evaluator."""

import dataclasses
from typing import Protocol, runtime_checkable

import numpy as np

from agents.mcts import tree
from agents.mcts.guided import search
from agents.mcts.guided.results import SearchResult, fill_results
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.legality import validate_batch
from fourinarow_env.runtime.array_types import Boards, Floats, Seeds, Squares
from fourinarow_env.runtime.errors import InputError, validate_integer, validate_number
from fourinarow_env.runtime.threads import map_in_threads

_SIMULATIONS_PER_BATCH = 1 << 13  # over all of its searches; a batch then takes about 0.1 s and 15 MB
_MAX_NOISE = 1000
_MAX_BATCH_SIZE = 1 << 16


@runtime_checkable
class Evaluator(Protocol):
    """A source of priors and values, such as a `Network` that has a value head."""

    def evaluate(self, boards: Boards) -> tuple[Floats, Floats]:
        """Evaluate positions. Several threads may call this concurrently.

        Args:
            boards: int64 `[N, 2]` bitboards.

        Returns:
            The `[N, 36]` logits of the moves, which must be finite on empty squares, and the `[N]` values from -1
            to 1 for the player to move.
        """


@dataclasses.dataclass(frozen=True)
class GuidedMcts:
    """MCTS with an evaluator in place of playouts: Gumbel selection at the root, PUCT below it, and proofs.

    Attributes:
        evaluator: The source of priors and values.
        simulations: The number of simulations per move. Each evaluates at most one position.
        noise: The scale of the Gumbel noise at the root. At 1, moves of equal value follow the prior, as self-play
            requires. The default only varies the choice between moves that are nearly tied.
        batch_size: The maximum number of boards in a call of the evaluator, one from each of as many searches. By
            default, `8192 / simulations`.

    Raises:
        InputError: `evaluator` has no `evaluate` method, or a number is out of range.
    """

    evaluator: Evaluator
    simulations: int = 200
    noise: float = 0.1
    batch_size: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.evaluator, Evaluator):
            raise InputError(f"evaluator must have a method evaluate(boards), but is {self.evaluator!r}")
        validate_integer("simulations", self.simulations, maximum=tree.MAX_SIMULATIONS)
        validate_number("noise", self.noise, 0, _MAX_NOISE)
        if self.batch_size is not None:
            validate_integer("batch_size", self.batch_size, maximum=_MAX_BATCH_SIZE)

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Sample a move on each of `[N, 2]` `boards`, as a function of its entry in `[N]` `seeds`."""
        return self.search(boards, seeds).moves

    def search(self, boards: Boards, seeds: Seeds) -> SearchResult:
        """Run the searches of `sample`, and return their read-outs.

        Args:
            boards: `[N, 2]` bitboards.
            seeds: `[N]` seeds.

        Returns:
            The move, visit counts, values and depth of each search.

        Raises:
            InputError: A board is invalid, or the evaluator's output has the wrong shape or is out of range.
        """
        boards, seeds = validate_batch(boards, seeds)
        result = SearchResult.allocate(len(boards))
        batch_size = self.batch_size or max(_SIMULATIONS_PER_BATCH // self.simulations, 1)

        def search_batch(start: int) -> None:
            rows = slice(start, start + batch_size)
            self._search_batch(boards[rows], seeds[rows], result, start)

        map_in_threads(search_batch, range(0, len(boards), batch_size))
        return result

    def _search_batch(self, boards: Boards, seeds: Seeds, result: SearchResult, start: int) -> None:
        budget = int(self.simulations)
        searches = np.empty(len(boards), search.SEARCH_DTYPE)
        nodes = np.empty((len(boards), search.get_node_capacity(budget)), tree.NODE_DTYPE)
        priors = np.empty((*nodes.shape, SQUARE_COUNT))
        search.start_searches(boards, seeds, float(self.noise), searches, nodes)
        rows = np.arange(len(boards))
        leaf_boards = boards.copy()
        pending_count = len(boards)
        while pending_count:
            logits, values = self._evaluate_boards(leaf_boards[:pending_count].copy())
            pending_count = search.advance_searches(searches, nodes, priors, budget, rows, leaf_boards, logits, values)
            if pending_count == search.INVALID_EVALUATION:
                raise InputError(f"{self.evaluator!r} returned a logit that is not finite, or a value outside -1 to 1")
        fill_results(searches, nodes, priors, result, start)

    def _evaluate_boards(self, boards: Boards) -> tuple[Floats, Floats]:
        logits, values = (np.ascontiguousarray(array, np.float64) for array in self.evaluator.evaluate(boards))
        if logits.shape != (len(boards), SQUARE_COUNT) or values.shape != (len(boards),):
            raise InputError(
                f"{self.evaluator!r} must return arrays of shapes {len(boards), SQUARE_COUNT} and ({len(boards)},), "
                f"but returned {logits.shape} and {values.shape}"
            )
        return logits, values
