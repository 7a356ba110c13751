"""One move by UCT: selection, expansion, playout and backpropagation. `docs/models/mcts.md` has the definition.

A position is allocated a node only on its second visit, which most positions never have.
"""

from typing import Annotated

import numpy as np

from agents.heuristic import noise
from agents.heuristic.evaluation import ROW_LENGTH, Heuristic, Position, SearchWeights, add_stone, initialise_position
from agents.mcts import tree
from agents.mcts.playouts import DRAW_SCORE, WIN_SCORE, run_heuristic_playout, run_random_playout
from agents.mcts.tree import NO_CHILD, ROOT_INDEX, Node
from fourinarow_env import rules
from fourinarow_env.rules.bitboards import count_bits, sample_square
from fourinarow_env.runtime.array_types import Boards, Float32s, Ints, Records, Seeds, Squares
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.rng import generate_bits, hash_seed


class Settings:
    """The parameters of `Mcts`."""

    heuristic: Heuristic
    simulations: Annotated[int, np.int64]
    stop_probability: Annotated[float, np.float64]  # 0 for a fixed number of simulations
    lapse_rate: Annotated[float, np.float64]
    exploration: Annotated[float, np.float64]
    has_heuristic_playouts: Annotated[bool, np.bool_]
    solve: Annotated[bool, np.bool_]


class Scratch:
    """The temporary buffers of one search."""

    candidates: Annotated[Float32s, np.float32, ROW_LENGTH]
    root_position: Position  # for heuristic playouts
    position: Position  # the current position of a simulation with heuristic playouts
    move_bits: Annotated[Ints, np.int64, rules.SQUARE_COUNT]  # for random playouts


SETTINGS_DTYPE = make_record_dtype(Settings)
SCRATCH_DTYPE = make_record_dtype(Scratch)


@inlined
def _run_simulation(
    settings: Settings,
    black: int,
    white: int,
    key: np.uint64,
    nodes: Records,
    node_count: int,
    weights: SearchWeights,
    scratch: Scratch,
) -> int:
    """Run one simulation from the root `black`, `white`, and return the updated `node_count` of `nodes`."""
    node_index = ROOT_INDEX
    colour = rules.get_colour_to_move(black, white)
    mover_stones = white if colour else black
    opponent_stones = black if colour else white
    if settings.has_heuristic_playouts:
        scratch.position = scratch.root_position
    while True:
        node: Node = nodes[node_index]
        # The playout uses the counters below SQUARE_COUNT.
        selection_key = generate_bits(key, rules.SQUARE_COUNT + count_bits(mover_stones | opponent_stones))
        square = tree.select_move(node, settings.exploration, selection_key, scratch.candidates)
        if settings.has_heuristic_playouts:
            add_stone(scratch.position, colour, square, weights, variation=None)
        updated_stones = mover_stones | 1 << square
        mover_stones = opponent_stones
        opponent_stones = updated_stones
        colour ^= 1
        if rules.has_four(opponent_stones) or not rules.get_empty_squares(mover_stones, opponent_stones):
            score = WIN_SCORE if rules.has_four(opponent_stones) else DRAW_SCORE
            break
        if not node.visit_counts[square]:
            if settings.has_heuristic_playouts:
                score = 1 - run_heuristic_playout(scratch.position, colour, key, weights, scratch.candidates)
            else:
                score = 1 - run_random_playout(mover_stones, opponent_stones, key, scratch.move_bits)
            break
        if node.child_indices[square] == NO_CHILD:
            child: Node = nodes[node_count]
            tree.link_child(nodes, node_index, square, node_count)
            node_count += 1
            tree.initialise_node(child, mover_stones, opponent_stones, settings.solve)
            if child.winning_moves:
                tree.propagate_proof(child, node)
                score = 0.0
                break
        node_index = node.child_indices[square]
    tree.backpropagate_score(nodes, node_index, square, score)
    return node_count


@kernel
def choose_moves(
    settings_array: Records,
    boards: Boards,
    seeds: Seeds,
    target_moves: Squares,
    moves: Squares,
    simulation_counts: Ints,
    start: int,
    stop: int,
    nodes: Records,
    weights_array: Records,
    scratch_array: Records,
) -> int:
    """Search the boards in a range of rows.

    Args:
        settings_array: `[1]` `Settings` record.
        boards: `[N, 2]` bitboards.
        seeds: `[N]` seeds.
        target_moves: `[N]` squares, or an empty array. Without `solve`, a search stops once it is certain whether the
            move is its target. If it is not, the move written is any other square.
        moves: `[N]` output buffer for the moves.
        simulation_counts: `[N]` output buffer for the number of simulations, which is 0 on a lapse.
        start: The first row.
        stop: The end of the range, exclusive.
        nodes: Scratch `Node` records for the tree.
        weights_array: `[1]` scratch `SearchWeights` record.
        scratch_array: `[1]` `Scratch` record.

    Returns:
        `stop`, or the first row whose search may need more than `len(nodes)` nodes.
    """
    settings: Settings = settings_array[0]
    weights: SearchWeights = weights_array[0]
    scratch: Scratch = scratch_array[0]
    root: Node = nodes[ROOT_INDEX]
    can_stop_early = len(target_moves) > 0 and not settings.solve  # a proof can overturn any lead
    for row in range(start, stop):
        black = boards[row, 0]
        white = boards[row, 1]
        key = hash_seed(seeds[row])
        if noise.is_lapse(key, settings.lapse_rate):
            empty_squares = rules.get_empty_squares(black, white)
            moves[row] = sample_square(empty_squares, generate_bits(key, noise.RANDOM_MOVE_COUNTER))
            simulation_counts[row] = 0
            continue
        budget = settings.simulations
        if settings.stop_probability:
            budget = noise.sample_budget(key, settings.stop_probability)
        if budget >= len(nodes):
            return row
        if settings.has_heuristic_playouts:
            drop_key = generate_bits(key, noise.DROP_COUNTER)
            initialise_position(scratch.root_position, black, white, settings.heuristic, drop_key, weights, None)
        root_player = rules.get_colour_to_move(black, white)
        tree.initialise_node(root, boards[row, root_player], boards[row, root_player ^ 1], settings.solve)
        node_count = 1
        while root.total_visits < budget and not tree.is_proved(root):
            simulation_key = generate_bits(key, noise.SEARCH_COUNTER + root.total_visits)
            node_count = _run_simulation(settings, black, white, simulation_key, nodes, node_count, weights, scratch)
            if can_stop_early and tree.is_match_decided(root, target_moves[row], budget - root.total_visits):
                break
        moves[row] = tree.choose_final_move(root, generate_bits(key, noise.RANDOM_MOVE_COUNTER))
        simulation_counts[row] = root.total_visits
    return stop
