"""The principal variation of a finished search, as the authors' program defines it.

At each node, the variation continues with the first of these that exists:

1. the move played, if the node is the root and is determined;
2. the move that ends the game, if the expansion of the node determined it;
3. the best undetermined child, as in selection;
4. the child that was determined last.

The search does not record the last of these. It is recovered from the node indices, which are in order of expansion.
"""

from agents.cognitive.kernel.tree import (
    MIN_VALUE,
    NO_KEY,
    NULL_INDEX,
    ROOT_INDEX,
    VALUE_SHIFT,
    Node,
    find_best_expanded_child,
    is_determined,
    to_node_index,
)
from agents.heuristic.candidates import get_square
from fourinarow_env.runtime.array_types import Records
from fourinarow_env.runtime.jit import inlined


@inlined
def find_principal_leaf(nodes: Records) -> tuple[int, int]:
    """Find the end of the principal variation, which is always an unexpanded move.

    Args:
        nodes: The `Node` records of a finished search that expanded its root.

    Returns:
        The index in `nodes` of the last expanded node on the variation, and the square of the move from it.
    """
    node_index = to_node_index(ROOT_INDEX)
    if is_determined(nodes[ROOT_INDEX]):
        child_index = find_best_expanded_child(nodes)
    else:
        child_index = _find_principal_child(nodes, node_index)
    while child_index != NULL_INDEX:
        node_index = child_index
        child_index = _find_principal_child(nodes, node_index)
    return node_index, get_square(nodes[node_index].next_candidate)


@inlined
def _find_principal_child(nodes: Records, parent_index: int) -> int:
    """Return the index of the next node after `nodes[parent_index]`, or NULL_INDEX if that child is unexpanded."""
    parent: Node = nodes[parent_index]
    if parent.best_key == NO_KEY and parent.best_unexpanded_value == MIN_VALUE:
        return _find_last_visited_child(nodes, parent_index)
    if parent.best_key >> VALUE_SHIFT >= parent.best_unexpanded_value:
        return to_node_index(~parent.best_key)
    return to_node_index(NULL_INDEX)


@inlined
def _find_last_visited_child(nodes: Records, parent_index: int) -> int:
    """Return the index of the child of `nodes[parent_index]` whose subtree has the most recent expansion."""
    last_visited_index = to_node_index(NULL_INDEX)
    max_descendant_index = to_node_index(NULL_INDEX)
    child_index = nodes[parent_index].last_child_index
    if nodes[child_index].previous_sibling_index == NULL_INDEX:
        return child_index  # narrow pruning gives long chains of single children, which need no traversal
    while child_index != NULL_INDEX:
        descendant_index = _find_max_subtree_index(nodes, child_index)
        if descendant_index > max_descendant_index:
            max_descendant_index = descendant_index
            last_visited_index = child_index
        child_index = nodes[child_index].previous_sibling_index
    return last_visited_index


@inlined
def _find_max_subtree_index(nodes: Records, subtree_index: int) -> int:
    """Return the highest index in the subtree of `nodes[subtree_index]`, by depth-first traversal."""
    node_index = subtree_index
    max_index = subtree_index
    while True:
        while nodes[node_index].last_child_index != NULL_INDEX:
            node_index = nodes[node_index].last_child_index
        max_index = max(max_index, node_index)
        while node_index != subtree_index and nodes[node_index].previous_sibling_index == NULL_INDEX:
            node_index = nodes[node_index].parent_index
        if node_index == subtree_index:
            return max_index
        node_index = nodes[node_index].previous_sibling_index
