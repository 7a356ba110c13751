"""The complete tree of one search, for inspection."""

import collections
import dataclasses
from typing import NamedTuple

import numpy as np

from agents.cognitive.kernel.tree import MIN_VALUE, NULL_INDEX, ROOT_INDEX, WIN_VALUE, decode_value
from agents.cognitive.kernel.workspace import Buffers, workspace
from agents.cognitive.policy import Cognitive
from agents.cognitive.principal_variation import find_principal_leaf
from agents.cognitive.readouts import read_searches
from agents.heuristic.candidates import get_square
from agents.heuristic.evaluation import FEATURE_PATTERNS, PATTERN_COUNT
from fourinarow_env import Board, use_threads
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules import LINE_LENGTH, LINES, SQUARE_COUNT
from fourinarow_env.runtime.array_types import Ints, Records
from fourinarow_env.runtime.errors import validate_integer

_NO_PARENT = -1
_NOT_EXPANDED = 0


class Node(NamedTuple):
    """One position in a traced tree.

    Attributes:
        parent: The parent's index in `Trace.tree`, or -1 for the root.
        square: The move from the parent, or -1 for the root.
        ply: The distance from the root.
        value: The value to the root player at the end of the search.
        iteration: The iteration that expanded the node, or 0 if none did.
        determined: Whether the game's outcome from the node is proved.
    """

    parent: int
    square: int
    ply: int
    value: float
    iteration: int
    determined: bool


class DroppedFeature(NamedTuple):
    """A line feature that one search ignored.

    Attributes:
        kind: "connected", "unconnected", "three" or "four".
        stones: The squares that a player must occupy.
        spaces: The other squares of the line.
    """

    kind: str
    stones: tuple[int, ...]
    spaces: tuple[int, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Trace:
    """The result of `trace`.

    Attributes:
        move: The move played.
        iterations: The number of iterations.
        tree: Every unpruned move, parents first, or nothing on a lapse. `pandas.DataFrame(tree)` tabulates it.
        principal_variation: The path through the best undetermined child of each node or, if it has none, the child
            that was determined last. It starts with `move` if the root is determined, and is `[move]` on a lapse.
        visits: `[36, 36]`: the number of selected paths that had each square at ply `row + 1`.
        dropped: The dropped features on the lines that a player can still complete.
    """

    move: int
    iterations: int
    tree: list[Node]
    principal_variation: list[int]
    visits: Ints
    dropped: list[DroppedFeature]


def trace(model: Cognitive, board: Board, seed: int = 0, *, max_listed_iterations: int | None = None) -> Trace:
    """Record the search that `model.sample([board], make_seeds(seed, 1))` performs.

    Args:
        model: The cognitive model or a best-first variant.
        board: The root position.
        seed: Seed of the search.
        max_listed_iterations: If set, list children only for the principal variation and for the nodes that this
            many first iterations expanded.

    Returns:
        The tree and its summary.

    Raises:
        InputError: `model` has no search tree, or another argument is invalid.
    """
    with use_threads(1):  # so that the tree remains in this thread's workspace
        search = read_searches(model, [board], samples=1, seed=seed, plies=SQUARE_COUNT)
    move = int(search.moves[0, 0])
    iteration_count = int(search.iterations[0, 0])
    visits = search.visits[0]
    buffers = workspace.buffers
    if not iteration_count or buffers.nodes[ROOT_INDEX]["value"] == MIN_VALUE:
        return Trace(move, iteration_count, tree=[], principal_variation=[move], visits=visits, dropped=[])

    leaf_parent_index, leaf_square = find_principal_leaf(buffers.nodes)
    path_indices = _find_path_indices(buffers.nodes, leaf_parent_index)
    principal_variation = [*buffers.nodes["square"][path_indices].tolist(), leaf_square]
    listed_count = iteration_count
    if max_listed_iterations is not None:
        listed_count = validate_integer("max_listed_iterations", max_listed_iterations)
    tree = _build_tree(buffers, {*range(ROOT_INDEX, ROOT_INDEX + listed_count), *path_indices})
    dropped = _list_dropped_features(model, Board(*board), buffers.weights[0])
    return Trace(move, iteration_count, tree, principal_variation, visits, dropped)


def _find_path_indices(nodes: Records, node_index: int) -> list[int]:
    """Return the indices of the nodes from the root, exclusive, to `node_index`, inclusive."""
    path_indices = []
    while node_index != ROOT_INDEX:
        path_indices.append(int(node_index))
        node_index = nodes[node_index]["parent_index"]
    return path_indices[::-1]


def _build_tree(buffers: Buffers, listed_indices: set[int]) -> list[Node]:
    """List the root and, breadth first, the unpruned children of the kernel's nodes in `listed_indices`.

    The kernel allocates nodes only for the moves that it expands. The others are read from their parent's candidates.
    """
    slot_count = buffers.weights[0]["slots"]["empty_count"]
    tree = [_read_expanded_node(buffers.nodes, ROOT_INDEX, _NO_PARENT, NO_MOVE)]
    queue = collections.deque([(0, ROOT_INDEX)])  # pairs of an index in `tree` and an index in `buffers.nodes`
    while queue:
        tree_index, node_index = queue.popleft()
        node = buffers.nodes[node_index]
        expansion = buffers.expansions[node_index]
        child_indices = _get_child_indices(buffers.nodes, node_index)
        candidates = expansion["candidates"][:slot_count]
        for candidate in np.sort(candidates[candidates >= node["cutoff"]])[::-1]:
            square = get_square(candidate)
            if square not in child_indices:
                tree.append(_read_unexpanded_node(node, expansion["position"], candidate, tree_index))
                continue
            if child_indices[square] in listed_indices:
                queue.append((len(tree), child_indices[square]))
            tree.append(_read_expanded_node(buffers.nodes, child_indices[square], tree_index, square))
    return tree


def _read_expanded_node(nodes: Records, node_index: int, parent_tree_index: int, square: int) -> Node:
    ply, value, lower_bound, upper_bound = nodes[node_index][["ply", "value", "lower_bound", "upper_bound"]].item()
    return Node(
        parent=parent_tree_index,
        square=square,
        ply=ply,
        value=(-1) ** ply * decode_value(value),
        iteration=node_index - ROOT_INDEX + 1,
        determined=lower_bound == upper_bound,
    )


def _read_unexpanded_node(parent: np.void, parent_position: np.void, candidate: float, parent_tree_index: int) -> Node:
    square = get_square(candidate)
    parent_ply = int(parent["ply"])
    black, white = parent_position["stones"].tolist()
    stone_count = (black | white).bit_count()
    is_win = bool(int(parent_position["threats"][stone_count % 2]) >> square & 1)
    is_board_full = stone_count + 1 == SQUARE_COUNT
    if is_win:
        value = WIN_VALUE
    elif is_board_full:
        value = 0.0
    else:
        value = float(parent["base_value"] + candidate)
    return Node(
        parent=parent_tree_index,
        square=square,
        ply=parent_ply + 1,
        value=(-1) ** parent_ply * value,
        iteration=_NOT_EXPANDED,
        determined=is_win or is_board_full,
    )


def _get_child_indices(nodes: Records, parent_index: int) -> dict[int, int]:
    """Return the index of each expanded child of `nodes[parent_index]`, by square."""
    child_indices = {}
    child_index = int(nodes[parent_index]["last_child_index"])
    while child_index != NULL_INDEX:
        child_indices[int(nodes[child_index]["square"])] = child_index
        child_index = int(nodes[child_index]["previous_sibling_index"])
    return child_indices


def _list_dropped_features(model: Cognitive, board: Board, search_weights: np.void) -> list[DroppedFeature]:
    """List the features on live lines whose weight is nonzero in `model` and zero in `search_weights`."""
    model_weights = workspace.get_tables(model).settings[0]["heuristic"]["weights"]
    is_blocked = (board.black >> LINES & 1).any(axis=1) & (board.white >> LINES & 1).any(axis=1)
    is_dropped = ~is_blocked[:, None] & (model_weights != 0) & (search_weights["by_line"][:, :PATTERN_COUNT] == 0)
    kind_by_pattern = {pattern: kind for kind, patterns in FEATURE_PATTERNS.items() for pattern in patterns}
    dropped_features = []
    for line_index, pattern in np.argwhere(is_dropped).tolist():
        is_stone = (pattern >> np.arange(LINE_LENGTH) & 1) == 1
        stones = tuple(LINES[line_index, is_stone].tolist())
        spaces = tuple(LINES[line_index, ~is_stone].tolist())
        dropped_features.append(DroppedFeature(kind_by_pattern[pattern], stones, spaces))
    return dropped_features
