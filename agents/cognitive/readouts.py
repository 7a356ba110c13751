"""Statistics of many searches: their size, depth and value, and the squares that they visited."""

import dataclasses
from typing import NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from agents.cognitive.kernel.expansion import Expansion
from agents.cognitive.kernel.search import choose_moves
from agents.cognitive.kernel.settings import UNUSED, Variation
from agents.cognitive.kernel.tree import MIN_VALUE, NULL_INDEX, ROOT_INDEX, Node, decode_value, to_node_index
from agents.cognitive.kernel.workspace import Buffers, workspace
from agents.cognitive.policy import Cognitive
from agents.cognitive.principal_variation import find_principal_leaf
from fourinarow_env.policies.protocols import can_match
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.legality import validate_boards, validate_moves
from fourinarow_env.runtime.array_types import Boards, BoardsLike, Floats, Ints, Records, Seeds, Squares
from fourinarow_env.runtime.errors import InputError, validate_integer, validate_integer_array
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.limits import MAX_SAMPLE_COUNT
from fourinarow_env.runtime.rng import make_seeds
from fourinarow_env.runtime.threads import run_chunks_in_parallel

_MAX_SEARCH_COUNT = 200_000_000  # in one call; each search needs a board and a seed in memory


@dataclasses.dataclass(frozen=True, eq=False)
class Searches:
    """The result of `read_searches`. Each array except `visits` is `[boards, samples]`.

    Attributes:
        moves: The move played. On a lapse, the other attributes are 0.
        iterations: The number of iterations.
        nodes: The size of the tree: the root and every unpruned move, expanded or not.
        depths: The number of plies in the principal variation, minus 1. The variation continues into determined nodes.
        values: The value of the best move to the player who makes it, which is ±10,000 for a decided game.
        visits: `[boards, plies, 36]`: the number of selected paths with that square at that ply, over all samples.
    """

    moves: Squares
    iterations: Ints
    nodes: Ints
    depths: Ints
    values: Floats
    visits: Ints


class _Outputs(NamedTuple):
    """The kernel's output buffers for the attributes of `Searches`, with one row per board and sample."""

    moves: Squares
    iteration_counts: Ints
    node_counts: Ints
    depths: Ints
    values: Floats
    visits: Ints  # with one row per board


def has_search_tree(policy: object) -> TypeGuard[Cognitive]:
    """Return whether `policy` builds a best-first tree.

    Fixed-depth search stores only its current path, and a subclass that overrides `sample` may not search at all.
    """
    return isinstance(policy, Cognitive) and can_match(policy) and getattr(policy, "depth", None) is None


def read_searches(
    model: Cognitive,
    boards: BoardsLike,
    samples: int = 100,
    seed: int = 0,
    *,
    options: ArrayLike | None = None,
    plies: int = 0,
) -> Searches:
    """Search each board repeatedly, and collect statistics of the trees.

    Args:
        model: The cognitive model or a best-first variant.
        boards: `[N, 2]` bitboards, or a list of `Board`.
        samples: The number of searches per board.
        seed: Seed of those searches.
        options: `[N, 2]` squares. The root then has only these two children, unpruned, and a lapse chooses either.
        plies: The number of plies for which to count `visits`.

    Returns:
        The statistics of each search.

    Raises:
        InputError: `model` has no search tree, or another argument is invalid.
    """
    boards = validate_boards(boards)
    if not has_search_tree(model):
        raise InputError(f"model must be the cognitive model or a best-first variant of it, not {model}")
    settings, variation, seconds_per_search = workspace.get_tables(model)
    samples = validate_integer("samples", samples, maximum=MAX_SAMPLE_COUNT)
    validate_integer("samples times the number of boards", samples * len(boards), 0, _MAX_SEARCH_COUNT)
    plies = min(validate_integer("plies", plies, minimum=0), SQUARE_COUNT)
    root_squares = UNUSED if options is None else _encode_options(boards, options).repeat(samples)
    repeated_boards = boards.repeat(samples, axis=0)
    seeds = make_seeds(seed, len(repeated_boards))
    outputs = _allocate_outputs(len(boards), samples, plies)

    def search_chunk(start_board_index: int, stop_board_index: int) -> None:
        start = start_board_index * samples
        stop = stop_board_index * samples
        while True:
            start = _search_and_measure(
                settings, variation, repeated_boards, seeds, root_squares, outputs, start, stop, workspace.buffers
            )
            if start == stop:
                return
            workspace.double_capacity()

    run_chunks_in_parallel(search_chunk, len(boards), samples * seconds_per_search)
    return Searches(
        moves=outputs.moves.reshape(-1, samples),
        iterations=outputs.iteration_counts.reshape(-1, samples),
        nodes=outputs.node_counts.reshape(-1, samples),
        depths=outputs.depths.reshape(-1, samples),
        values=outputs.values.reshape(-1, samples),
        visits=outputs.visits,
    )


def _allocate_outputs(board_count: int, sample_count: int, ply_count: int) -> _Outputs:
    row_count = board_count * sample_count
    return _Outputs(
        moves=np.zeros(row_count, np.int64),
        iteration_counts=np.zeros(row_count, np.int64),
        node_counts=np.zeros(row_count, np.int64),
        depths=np.zeros(row_count, np.int64),
        values=np.zeros(row_count),
        visits=np.zeros((board_count, ply_count, SQUARE_COUNT), np.int64),
    )


def _encode_options(boards: Boards, options: ArrayLike) -> Ints:
    """Validate that `options` has two distinct legal moves for each of `boards`, and return them as bitboards."""
    square_pairs = validate_integer_array("options", options, np.int64, (len(boards), 2))
    for squares in square_pairs.T:
        validate_moves("options", boards, squares)
    is_duplicate = square_pairs[:, 0] == square_pairs[:, 1]
    if is_duplicate.any():
        row = is_duplicate.argmax()
        raise InputError(f"options[{row}] must be two distinct squares, but both are square {square_pairs[row, 0]}")
    return (1 << square_pairs).sum(axis=1)


@inlined
def _count_unpruned_moves(node: Node, expansion: Expansion, slot_count: int) -> int:
    """Count the first `slot_count` candidates of `expansion` that reach the cutoff of `node`."""
    move_count = 0
    for slot in range(slot_count):
        move_count += expansion.candidates[slot] >= node.cutoff
    return move_count


@inlined
def _traverse_tree(nodes: Records, expansions: Records, slot_count: int, visits: Ints) -> int:
    """Traverse `nodes` depth first, add to `[plies, 36]` `visits`, and return the size of the tree.

    A move was on the selected path once for each expanded node in its subtree. That is the increase in the number of
    nodes entered between entering and leaving it.
    """
    node_index = to_node_index(ROOT_INDEX)
    entered_count = 0
    node_count = 1
    is_entering = True
    while True:
        node: Node = nodes[node_index]
        if 0 < node.ply <= len(visits):
            visits[node.ply - 1, node.square] += -entered_count if is_entering else entered_count
        if is_entering:
            entered_count += 1
            node_count += _count_unpruned_moves(node, expansions[node_index], slot_count)
            is_entering = node.last_child_index != NULL_INDEX
            node_index = node.last_child_index if is_entering else node_index
        elif node_index == ROOT_INDEX:
            return node_count
        else:
            is_entering = node.previous_sibling_index != NULL_INDEX
            node_index = node.previous_sibling_index if is_entering else node.parent_index


@kernel
def _search_and_measure(
    settings_array: Records,
    variation: Variation | None,
    boards: Boards,
    seeds: Seeds,
    root_squares: Ints,
    outputs: _Outputs,
    start: int,
    stop: int,
    buffers: Buffers,
) -> int:
    """Call `choose_moves` for one row at a time, and measure each tree before the next search overwrites it.

    Args:
        settings_array: The `Settings` records, as in `Tables`.
        variation: The variant's additional parameters, or None.
        boards: `[N, 2]` bitboards, in which each board is repeated for each sample.
        seeds: `[N]` seeds.
        root_squares: `[N]` bitboards of the only moves to consider, or UNUSED.
        outputs: Zeroed output buffers.
        start: The first row.
        stop: The end of the range, exclusive.
        buffers: Scratch records.

    Returns:
        `stop`, or the first row whose search may need more nodes than `buffers` has.
    """
    weights_array, nodes, expansions, coverages = buffers
    sample_count = len(boards) // max(len(outputs.visits), 1)
    root: Node = nodes[ROOT_INDEX]
    no_target_moves = root_squares[:0]  # the global UNUSED would be read-only here, and need a second compilation
    for row in range(start, stop):
        next_row = choose_moves(
            settings_array,
            variation,
            boards,
            seeds,
            no_target_moves,
            root_squares,
            outputs.moves,
            outputs.iteration_counts,
            row,
            row + 1,
            weights_array,
            nodes,
            expansions,
            coverages,
        )
        if next_row == row:
            return row
        has_tree = outputs.iteration_counts[row] > 0 and root.value != MIN_VALUE
        if has_tree:
            slot_count = weights_array[0].slots.empty_count
            visits = outputs.visits[row // sample_count]
            outputs.node_counts[row] = _traverse_tree(nodes, expansions, slot_count, visits)
            parent_index, _ = find_principal_leaf(nodes)
            outputs.depths[row] = nodes[parent_index].ply
            outputs.values[row] = decode_value(root.value)
    return stop
