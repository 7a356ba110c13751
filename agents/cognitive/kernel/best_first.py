"""Best-first search, in which each iteration selects a leaf, expands it and backpropagates its value."""

from agents.cognitive.kernel.expansion import (
    STOPPING_COUNTER,
    Expansion,
    apply_noise_variation,
    can_skip_search,
    generate_candidates,
    initialise_child,
    restrict_root_moves,
)
from agents.cognitive.kernel.settings import UNRESTRICTED, Query, Settings, Variation
from agents.cognitive.kernel.tree import (
    ENCODED_WIN_VALUE,
    MAX_VALUE,
    MAX_WIN_SCORE,
    MIN_VALUE,
    NO_KEY,
    NULL_INDEX,
    ROOT_INDEX,
    Node,
    backpropagate_value,
    encode_value,
    find_best_expanded_child,
    is_determined,
    select_node,
    to_node_index,
)
from agents.heuristic import noise
from agents.heuristic.candidates import find_best_among, find_best_below, get_square
from agents.heuristic.evaluation import MIN_LEGAL_GAIN, SearchWeights, Slots, compute_turn_gain
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.rules.bitboards import count_bits
from fourinarow_env.runtime.array_types import Float32s, Records
from fourinarow_env.runtime.jit import inlined
from fourinarow_env.runtime.rng import generate_bits
from fourinarow_env.runtime.simd import select


@inlined
def _expand_node(
    node: Node,
    expansion: Expansion,
    colour: int,
    value: float,
    settings: Settings,
    variation: Variation | None,
    weights: SearchWeights,
    can_prune: bool,
) -> None:
    """Evaluate and prune the moves of `node`, whose value to `colour`, the player to move, is `value`."""
    position = expansion.position
    generate_candidates(node, expansion, colour, settings, variation, weights.slots)
    if not can_prune:
        node.cutoff = MIN_LEGAL_GAIN
    node.base_value = value + compute_turn_gain(position, weights)
    node.value = node.best_unexpanded_value = encode_value(node.base_value + node.next_candidate)
    node.best_determined_value = MIN_VALUE
    node.best_key = NO_KEY
    node.last_child_index = NULL_INDEX
    node.upper_bound = MAX_WIN_SCORE - 2 - node.ply
    node.lower_bound = -node.upper_bound

    # An unpruned move that ends the game determines the node immediately, so such moves never become nodes.
    occupied_squares = position.stones[0] | position.stones[1]
    winning_squares = position.threats[colour] & ~occupied_squares
    winning_candidate = find_best_among(expansion.candidates, winning_squares, weights.slots)
    if winning_candidate >= node.cutoff:
        node.next_candidate = winning_candidate
        node.value = ENCODED_WIN_VALUE
        node.lower_bound = node.upper_bound = MAX_WIN_SCORE - 1 - node.ply
    elif count_bits(occupied_squares) == SQUARE_COUNT - 1:
        node.value = node.lower_bound = node.upper_bound = 0


@inlined
def _create_child_node(
    nodes: Records, parent_index: int, child_index: int, parent_candidates: Float32s, slots: Slots
) -> float:
    """Store the best unexpanded child of `nodes[parent_index]` at `child_index`. Return its value to its mover."""
    parent: Node = nodes[parent_index]
    child: Node = nodes[child_index]
    child.parent_index = parent_index
    child.ply = parent.ply + 1
    child.square = get_square(parent.next_candidate)
    child.previous_sibling_index = parent.last_child_index
    parent.last_child_index = child_index
    parent.second_best_key = parent.best_key
    child_value = -(parent.base_value + parent.next_candidate)
    parent.next_candidate = find_best_below(parent_candidates, parent.next_candidate, slots.empty_count)
    next_value = encode_value(parent.base_value + parent.next_candidate)
    parent.best_unexpanded_value = select(parent.next_candidate >= parent.cutoff, next_value, MIN_VALUE)
    return child_value


@inlined
def _find_best_move(nodes: Records) -> int:
    """Return the square of the best child, expanded or not, of the root of `nodes`."""
    best_index = find_best_expanded_child(nodes)
    return get_square(nodes[ROOT_INDEX].next_candidate) if best_index == NULL_INDEX else nodes[best_index].square


@inlined
def _grow_tree(
    root_player: int,
    iteration_count: int,
    budget: int,
    settings: Settings,
    variation: Variation | None,
    weights: SearchWeights,
    nodes: Records,
    expansions: Records,
    coverages: Records,
    stopping_threshold: int,
) -> int:
    """Iterate from an expanded root, and return the final `iteration_count`.

    Stop at `budget`, when the root is determined, or when the best move has been unchanged for `stopping_threshold`
    iterations, unless that is 0.
    """
    root: Node = nodes[ROOT_INDEX]
    resume_index = to_node_index(ROOT_INDEX)
    best_move = get_square(root.next_candidate)
    iteration_limit = min(budget, iteration_count + stopping_threshold) if stopping_threshold else budget
    while iteration_count < iteration_limit and not is_determined(root):
        parent_index = select_node(nodes, resume_index)
        child_index = to_node_index(ROOT_INDEX + iteration_count)
        colour = (root_player + nodes[parent_index].ply + 1) & 1
        expansion: Expansion = expansions[child_index]
        square = get_square(nodes[parent_index].next_candidate)
        initialise_child(expansions, coverages, child_index, parent_index, colour ^ 1, square, variation, weights)
        if variation is not None:
            max_attempts = iteration_limit - iteration_count
            iteration_count += apply_noise_variation(
                expansion, variation, weights.slots, max_attempts, can_drop_tiles=True
            )
            if iteration_count == iteration_limit:
                backpropagate_value(nodes, parent_index, must_reach_root=True)
                break
        value = _create_child_node(nodes, parent_index, child_index, expansions[parent_index].candidates, weights.slots)
        _expand_node(nodes[child_index], expansion, colour, value, settings, variation, weights, can_prune=True)
        iteration_count += 1
        must_reach_root = iteration_count == iteration_limit or stopping_threshold > 0
        resume_index = backpropagate_value(nodes, child_index, must_reach_root)
        if stopping_threshold and _find_best_move(nodes) != best_move:
            best_move = _find_best_move(nodes)
            iteration_limit = min(budget, iteration_count + stopping_threshold)
    return iteration_count


@inlined
def search_best_first(
    root_player: int,
    value: float,
    budget: int,
    query: Query,
    settings: Settings,
    variation: Variation | None,
    weights: SearchWeights,
    nodes: Records,
    expansions: Records,
    coverages: Records,
) -> tuple[int, int]:
    """Run best-first search from an initialised root.

    Args:
        root_player: The colour to move at the root.
        value: The root's H.
        budget: The maximum number of iterations.
        query: What the caller requires.
        settings: The model's parameters.
        variation: The variant's additional parameters, or None.
        weights: The weights of this search.
        nodes: Output `Node` records for the tree, at least `ROOT_INDEX + budget`.
        expansions: Their `Expansion` records. The root's is initialised, and the others are overwritten.
        coverages: Their `Coverage` records, likewise.

    Returns:
        The move and the number of iterations. If every iteration dropped all the root's moves, there is no tree: the
        move is NO_MOVE and the root's value is MIN_VALUE.
    """
    root: Node = nodes[ROOT_INDEX]
    root_expansion: Expansion = expansions[ROOT_INDEX]
    is_unrestricted = query.root_squares == UNRESTRICTED
    iteration_count = 1
    stopping_threshold = 0
    if variation is not None:
        random_bits = generate_bits(root_expansion.key, STOPPING_COUNTER)
        stopping_threshold = noise.round_stochastically(variation.stopping_threshold, random_bits)
        iteration_count += apply_noise_variation(
            root_expansion, variation, weights.slots, max_attempts=budget, can_drop_tiles=is_unrestricted
        )
        if iteration_count > budget:
            root.value = MIN_VALUE
            return NO_MOVE, budget
    root.ply = 0
    root.alpha = MIN_VALUE
    root.beta = MAX_VALUE
    if not is_unrestricted:
        restrict_root_moves(root_expansion, query.root_squares, weights.slots)
    _expand_node(root, root_expansion, root_player, value, settings, variation, weights, can_prune=is_unrestricted)
    if can_skip_search(root, root_expansion.candidates, query, weights.slots):
        budget = 1
    iteration_count = _grow_tree(
        root_player,
        iteration_count,
        budget,
        settings,
        variation,
        weights,
        nodes,
        expansions,
        coverages,
        stopping_threshold,
    )
    return _find_best_move(nodes), iteration_count
