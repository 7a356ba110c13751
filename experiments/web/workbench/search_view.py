"""The JSON representation of one search of the cognitive model."""

from agents.cognitive import Cognitive, trace
from agents.cognitive.tracing import DroppedFeature, Node
from fourinarow_env import Board

_DISPLAYED_ITERATIONS = 40  # nodes expanded later are displayed only on the principal variation or as a first child
_ROOT_PARENT_INDEX = -1
_ROOT_SQUARE = -1


def serialize_search(model: Cognitive, board: Board, seed: int) -> dict[str, object]:
    """Run the search of `model` with `seed` on the playable `board`, and return the parts that the page displays."""
    search = trace(model, board, seed, max_listed_iterations=_DISPLAYED_ITERATIONS)
    return {
        "move": search.move,
        "iterations": search.iterations,
        "nodes": _serialize_displayed_nodes(search.tree, search.principal_variation),
        "variation": search.principal_variation,
        "dropped": [feature._asdict() for feature in search.dropped if _is_near_complete(feature, board)],
    }


def _serialize_displayed_nodes(tree: list[Node], principal_variation: list[int]) -> list[dict[str, object]]:
    """Select the principal variation, the root's children, the first expanded nodes and one child of each."""
    principal_squares = [_ROOT_SQUARE, *principal_variation]  # indexed by ply
    principal_indices = {_ROOT_PARENT_INDEX}
    displayed_parent_indices = set()
    displayed_nodes = []
    for index, node in enumerate(tree):
        is_principal = (
            node.parent in principal_indices
            and node.ply < len(principal_squares)
            and node.square == principal_squares[node.ply]
        )
        if is_principal:
            principal_indices.add(index)
        is_expanded_early = 0 < node.iteration <= _DISPLAYED_ITERATIONS
        is_parent_expanded_early = tree[node.parent].iteration <= _DISPLAYED_ITERATIONS
        is_first_child = node.parent not in displayed_parent_indices
        if is_principal or node.ply == 1 or is_expanded_early or (is_parent_expanded_early and is_first_child):
            displayed_nodes.append({**node._asdict(), "index": index, "is_principal": is_principal})
            displayed_parent_indices.add(node.parent)
    return displayed_nodes


def _is_near_complete(feature: DroppedFeature, board: Board) -> bool:
    """Return whether a player has `feature` or lacks one stone of it.

    A search drops about a hundred features, and few of the others affect the move.
    """
    stone_mask = sum(1 << square for square in feature.stones)
    space_mask = sum(1 << square for square in feature.spaces)
    occupied_mask = board.black | board.white
    if space_mask & occupied_mask:
        return False
    for player_stones, opponent_stones in ((board.black, board.white), (board.white, board.black)):
        missing_count = (stone_mask & ~player_stones).bit_count()
        if missing_count <= 1 and not stone_mask & opponent_stones:
            return True
    return False
