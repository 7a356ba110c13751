"""The policy that plays the solver's moves, and its opening book."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from agents.archives import read_archive, write_archive
from agents.pretrained.package_data import DATA_DIRECTORY
from agents.solver.search import Solver, validate_node_budget
from agents.solver.values import map_boards
from fourinarow_env import Board
from fourinarow_env.rules.legality import validate_batch
from fourinarow_env.rules.symmetry import SYMMETRY_PERMUTATIONS, find_distinct_boards, find_symmetries
from fourinarow_env.runtime.array_types import Boards, Ints, Seeds, Squares
from fourinarow_env.runtime.rng import generate_bits_batch

BOOK_FORMAT = 1
_BOOK_KIND = "fourinarow opening book"


@dataclasses.dataclass(frozen=True)
class Perfect:
    """An optimal policy. It plays the shortest win that it finds, preserves a draw, and otherwise delays the loss.

    Attributes:
        max_nodes: The maximum number of search nodes for the value of a board, or None for no limit. With a limit, play
            can be suboptimal: on an unsolved board, the move is one that provably avoids a loss, or else the move with
            the minimum proof number for avoiding a loss.
    """

    max_nodes: int | None = None

    def __post_init__(self) -> None:
        validate_node_budget(self.max_nodes)

    def sample(self, boards: Boards, seeds: Seeds) -> Squares:
        """Return `[N]` moves for `[N, 2]` `boards`. The `[N]` `seeds` only select among symmetric moves."""
        boards, seeds = validate_batch(boards, seeds)
        unique_boards, inverse_indices = find_distinct_boards(boards)
        unique_moves = map_boards(unique_boards, lambda board, _: _find_move(board, self.max_nodes), progress=False)
        canonical_moves = np.array(unique_moves, np.int64)[inverse_indices]
        symmetry_indices = _sample_symmetries(boards, unique_boards[inverse_indices], seeds)
        return SYMMETRY_PERMUTATIONS[symmetry_indices, canonical_moves]


def _sample_symmetries(boards: Boards, canonical_boards: Boards, seeds: Seeds) -> Ints:
    """Sample the index of a symmetry that maps each board to its canonical board. A symmetric board has several."""
    symmetry_count = len(SYMMETRY_PERMUTATIONS)
    is_canonical = find_symmetries(boards, canonical_boards)
    counters = np.tile(np.arange(symmetry_count), len(seeds))
    random_bits = generate_bits_batch(np.repeat(seeds, symmetry_count), counters)
    priorities = random_bits.reshape(is_canonical.shape) | np.uint64(1)  # non-zero, to exceed the masked entries
    return (priorities * is_canonical).argmax(axis=1)


@functools.lru_cache(maxsize=1 << 15)  # early boards recur across games, and are the most expensive to solve
def _find_move(board: Board, max_nodes: int | None) -> int:
    book = load_packaged_book()
    if board in book:
        return book[board]
    solver = Solver(*board, validate_node_budget(max_nodes))
    return solver.find_best_move(solver.solve())


@functools.cache
def load_packaged_book() -> dict[Board, int]:
    """Return the precomputed move for each canonical board that is expensive to solve."""
    arrays = read_archive(DATA_DIRECTORY / "book.npz", _BOOK_KIND, BOOK_FORMAT)
    boards = map(Board._make, arrays["boards"].tolist())
    return dict(zip(boards, arrays["moves"].tolist(), strict=True))


def save_book(book: Mapping[Board, int], path: Path) -> None:
    """Write `book`, which maps canonical boards to moves, to the `.npz` file at `path`."""
    boards = np.array(list(book), np.int64).reshape(-1, 2)
    moves = np.array(list(book.values()), np.int8)
    write_archive({"boards": boards, "moves": moves}, path, _BOOK_KIND, BOOK_FORMAT)
