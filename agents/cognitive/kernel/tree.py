"""The search tree: selection, and backpropagation of values and bounds.

Only expanded nodes exist; node n is the one that iteration n expanded. Siblings are expanded best first, so the lower
of two indices is also the "earlier child" that wins a tie. A node's unpruned children are of three kinds:

- open: expanded and undetermined, of which the best two are tracked;
- determined: of which only the best value is tracked;
- unexpanded: of which only the best is tracked.

Values and bounds are those of the player to move at the node, so a parent negates its children's.

The next leaf is usually close to the previous one. So, as in Korf and Chickering's recursive best-first minimax, each
node on the selected path has a window (alpha, beta) of values within which no ancestor's choice changes.
Backpropagation stops at the first node that stays in its window, and selection resumes there. The values above it are
stale until a later backpropagation reaches them.
"""

from collections.abc import Callable
from typing import Annotated, cast

import numpy as np

from fourinarow_env.runtime.array_types import Records
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.simd import select

NULL_INDEX = 0  # terminates every list of children
ROOT_INDEX = 1
# Node indices are unsigned, so that numba omits its check for negative indices.
to_node_index = cast(Callable[[int], int], np.uint32)

# Values are encoded as integers with the same order as their floats, because integers compare without branches.
WIN_VALUE = 10_000.0
ENCODED_WIN_VALUE = int(np.float32(WIN_VALUE).view(np.int32))
MIN_VALUE = 1 - 2**31  # the encoded maximum over an empty set of children
MAX_VALUE = -MIN_VALUE
MAX_WIN_SCORE = 35  # in a node's bounds, a win at ply k scores this minus k

# An open child's sort key has its value to the parent in the high 32 bits, and the complement of its index in the low
# 32 bits. The best child has the highest key.
VALUE_SHIFT = 32
_INDEX_MASK = 2**32 - 1
NO_KEY = MIN_VALUE << VALUE_SHIFT
_STALE_KEY = NO_KEY - 1  # marks a `second_best_key` that must be recomputed


class Node:
    """An expanded node, which fills one cache line. The int32 values are encoded by `encode_value`."""

    best_key: Annotated[int, np.int64]  # sort key of the best open child, or NO_KEY
    second_best_key: Annotated[int, np.int64]
    value: Annotated[int, np.int32]
    best_determined_value: Annotated[int, np.int32]
    best_unexpanded_value: Annotated[int, np.int32]
    alpha: Annotated[int, np.int32]
    beta: Annotated[int, np.int32]
    next_candidate: Annotated[float, np.float32]  # the best unexpanded child
    base_value: Annotated[float, np.float32]  # a child's value is this plus its candidate
    cutoff: Annotated[float, np.float32]  # lower candidates are pruned
    parent_index: Annotated[int, np.uint32]
    last_child_index: Annotated[int, np.uint32]
    previous_sibling_index: Annotated[int, np.uint32]  # in order of expansion
    lower_bound: Annotated[int, np.int8]  # on the game's outcome; see MAX_WIN_SCORE
    upper_bound: Annotated[int, np.int8]
    ply: Annotated[int, np.uint8]
    square: Annotated[int, np.uint8]  # the move from the parent


NODE_DTYPE = make_record_dtype(Node)


@inlined
def encode_value(value: float) -> int:
    """Map `value`, rounded to float32, to an integer in the int32 range, preserving order and negation."""
    bits = int(np.int64(np.float32(value).view(np.int32)))
    return bits if bits >= 0 else -(2**31) - bits


@inlined
def decode_value(encoded_value: int) -> float:
    """Return the float that `encode_value` maps to `encoded_value`."""
    bits = encoded_value if encoded_value >= 0 else -(2**31) - encoded_value
    return float(np.int32(bits).view(np.float32))


@inlined
def is_determined(node: Node) -> bool:
    """Return whether the game's outcome from `node` is proved."""
    return node.lower_bound == node.upper_bound


@inlined
def _compute_sort_key(node: Node, node_index: int) -> int:
    """Return the sort key of `node`, which is stored at `node_index`, or NO_KEY if it is determined."""
    value_to_parent = -int(np.int64(node.value))
    return select(is_determined(node), NO_KEY, (value_to_parent << VALUE_SHIFT) | (_INDEX_MASK - node_index))


@inlined
def select_node(nodes: Records, node_index: int) -> int:
    """Descend from `nodes[node_index]`, on the selected path, to the parent of the next leaf, and return its index."""
    node: Node = nodes[node_index]
    while node.best_key >> VALUE_SHIFT >= node.best_unexpanded_value:
        if node.second_best_key == _STALE_KEY:
            node.second_best_key = _find_second_best_key(nodes, node)
        node_index = to_node_index(~node.best_key)
        child: Node = nodes[node_index]
        child.alpha = -node.beta
        child.beta = -max(node.second_best_key >> VALUE_SHIFT, max(node.best_unexpanded_value, node.alpha))
        node = child
    return node_index


@inlined
def _find_second_best_key(nodes: Records, parent: Node) -> int:
    """Return the sort key of the second-best open child of `parent` in `nodes`, or NO_KEY."""
    second_best_key = NO_KEY
    child_index = parent.last_child_index
    while child_index != NULL_INDEX:
        sort_key = _compute_sort_key(nodes[child_index], child_index)
        second_best_key = max(second_best_key, sort_key if sort_key != parent.best_key else NO_KEY)
        child_index = nodes[child_index].previous_sibling_index
    return second_best_key


@inlined
def backpropagate_value(nodes: Records, node_index: int, must_reach_root: bool) -> int:
    """Update the ancestors of a node, until one stays in its window and its bounds are unchanged.

    Args:
        nodes: The tree, updated in place.
        node_index: A node on the selected path.
        must_reach_root: Whether to update every ancestor regardless.

    Returns:
        The index of the last node updated, at which selection resumes.
    """
    has_new_bounds = True
    while node_index != ROOT_INDEX:
        child: Node = nodes[node_index]
        parent: Node = nodes[child.parent_index]
        sort_key = _compute_sort_key(child, node_index)
        determined_value = -child.value if is_determined(child) else MIN_VALUE
        parent.best_determined_value = max(parent.best_determined_value, determined_value)
        parent.best_key = max(sort_key, parent.second_best_key)
        parent.second_best_key = parent.second_best_key if sort_key > parent.second_best_key else _STALE_KEY
        previous_value = parent.value
        best_open_value = parent.best_key >> VALUE_SHIFT
        parent.value = max(best_open_value, max(parent.best_determined_value, parent.best_unexpanded_value))
        has_new_bounds = has_new_bounds and _tighten_bounds(nodes, parent, child)
        node_index = child.parent_index
        # Bitwise operators avoid branches.
        is_in_window = (parent.alpha < parent.value) & (parent.value < parent.beta) | (parent.value == previous_value)
        if is_in_window & ~(has_new_bounds | must_reach_root):
            break
    return node_index


@inlined
def _tighten_bounds(nodes: Records, parent: Node, child: Node) -> bool:
    """Update the bounds of `parent` from those of `child`, and return whether they changed."""
    lower_bound = max(parent.lower_bound, -child.upper_bound)
    upper_bound = parent.upper_bound
    # An unexpanded child could still be the fastest remaining win, in which case the upper bound cannot decrease.
    if parent.best_unexpanded_value == MIN_VALUE:
        upper_bound = lower_bound
        sibling_index = parent.last_child_index
        while sibling_index != NULL_INDEX:
            upper_bound = max(upper_bound, -nodes[sibling_index].lower_bound)
            sibling_index = nodes[sibling_index].previous_sibling_index
    has_changed = (lower_bound != parent.lower_bound) | (upper_bound != parent.upper_bound)
    parent.lower_bound = lower_bound
    parent.upper_bound = upper_bound
    return has_changed


@inlined
def find_best_expanded_child(nodes: Records) -> int:
    """Return the index in `nodes` of the root's best child, or NULL_INDEX if that child is unexpanded."""
    root: Node = nodes[ROOT_INDEX]
    best_index = to_node_index(NULL_INDEX)
    child_index = root.last_child_index
    while child_index != NULL_INDEX:
        child: Node = nodes[child_index]
        is_best = -child.upper_bound == root.lower_bound if is_determined(root) else -child.value == root.value
        if is_best:
            best_index = child_index
        child_index = child.previous_sibling_index
    return best_index
