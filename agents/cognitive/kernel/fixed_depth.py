"""The variant that searches every unpruned move to a fixed depth, by alpha-beta. Node k is the one at ply k."""

from agents.cognitive.kernel.expansion import (
    Expansion,
    apply_noise_variation,
    can_skip_search,
    generate_candidates,
    initialise_child,
)
from agents.cognitive.kernel.settings import Query, Settings, Variation
from agents.cognitive.kernel.tree import MAX_VALUE, MIN_VALUE, WIN_VALUE, Node, encode_value
from agents.heuristic import noise
from agents.heuristic.candidates import find_best_below, get_square
from agents.heuristic.evaluation import ILLEGAL_GAIN, SearchWeights, compute_turn_gain
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.bitboards import count_bits, find_lowest_bit
from fourinarow_env.runtime.array_types import Records
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.rng import generate_bits

_WIN_NOISE_SD = 0.1  # breaks ties between wins at the same ply


@inlined
def _expand_node(
    node: Node,
    expansion: Expansion,
    colour: int,
    value: float,
    is_last_ply: bool,
    settings: Settings,
    variation: Variation,
    weights: SearchWeights,
) -> int:
    """Generate the moves of `node`, whose value to `colour` is `value`, and return the best.

    If the node needs no deeper search, raise its `alpha` to its final value and leave it no next candidate.
    """
    apply_noise_variation(expansion, variation, weights.slots, max_attempts=1, can_drop_tiles=True)
    generate_candidates(node, expansion, colour, settings, variation, weights.slots)
    position = expansion.position
    best_move = get_square(node.next_candidate)
    node.base_value = value + compute_turn_gain(position, weights)
    occupied_squares = position.stones[0] | position.stones[1]
    final_value = MIN_VALUE
    if count_bits(occupied_squares) == SQUARE_COUNT - 1:
        final_value = 0
    elif is_last_ply:
        final_value = encode_value(node.base_value + node.next_candidate)
    winning_squares = position.threats[colour] & ~occupied_squares
    while winning_squares:
        square = find_lowest_bit(winning_squares)
        winning_squares &= winning_squares - 1
        win_noise = _WIN_NOISE_SD * noise.sample_normal(generate_bits(expansion.key, square))
        win_value = encode_value(WIN_VALUE - node.ply - 1 + win_noise)
        if win_value > final_value and expansion.candidates[weights.slots.index_by_square[square]] >= node.cutoff:
            best_move = square
            final_value = win_value
    if final_value != MIN_VALUE:
        node.alpha = max(node.alpha, final_value)
        node.next_candidate = ILLEGAL_GAIN
    return best_move


@inlined
def search_to_depth(
    root_player: int,
    value: float,
    depth: int,
    query: Query,
    settings: Settings,
    variation: Variation,
    weights: SearchWeights,
    nodes: Records,
    expansions: Records,
    coverages: Records,
) -> tuple[int, int]:
    """Run alpha-beta search from an initialised root.

    Args:
        root_player: The colour to move at the root.
        value: The root's H.
        depth: The number of plies to search.
        query: What the caller requires. `root_squares` is not supported.
        settings: The model's parameters.
        variation: The variant's additional parameters.
        weights: The weights of this search.
        nodes: Scratch `Node` records, by ply.
        expansions: Scratch `Expansion` records, by ply. The first is the root's.
        coverages: Scratch `Coverage` records, likewise.

    Returns:
        The move, and the number of nodes expanded.
    """
    root: Node = nodes[0]
    root.ply = 0
    root.alpha = MIN_VALUE
    root.beta = MAX_VALUE
    move = _expand_node(root, expansions[0], root_player, value, depth <= 1, settings, variation, weights)
    if can_skip_search(root, expansions[0].candidates, query, weights.slots):
        return move, 1
    ply = 0
    expanded_count = 1
    while True:
        node: Node = nodes[ply]
        if node.next_candidate >= node.cutoff and node.alpha < node.beta:
            colour = (root_player + ply) & 1
            child_value = -(node.base_value + node.next_candidate)
            child: Node = nodes[ply + 1]
            child.ply = ply + 1
            child.square = get_square(node.next_candidate)
            child.alpha = -node.beta
            child.beta = -node.alpha
            candidates = expansions[ply].candidates
            node.next_candidate = find_best_below(candidates, node.next_candidate, weights.slots.empty_count)
            initialise_child(expansions, coverages, ply + 1, ply, colour, int(child.square), variation, weights)
            ply += 1
            expanded_count += 1
            _expand_node(
                child, expansions[ply], colour ^ 1, child_value, ply + 1 == depth, settings, variation, weights
            )
        elif ply == 0:
            return move, expanded_count
        else:
            ply -= 1
            if -node.alpha > nodes[ply].alpha:
                nodes[ply].alpha = -node.alpha
                if ply == 0:
                    move = node.square
