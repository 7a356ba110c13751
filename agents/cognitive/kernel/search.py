"""One move of the model: a lapse, or feature dropping followed by search.

`docs/models/cognitive.md` has the definition.
"""

import numpy as np

from agents.cognitive.kernel.best_first import search_best_first
from agents.cognitive.kernel.expansion import initialise_root
from agents.cognitive.kernel.fixed_depth import search_to_depth
from agents.cognitive.kernel.settings import UNRESTRICTED, Query, Settings, Variation
from agents.cognitive.kernel.shapes import initialise_coverage
from agents.cognitive.kernel.stages import STAGE_BY_STONE_COUNT
from agents.cognitive.kernel.tree import ROOT_INDEX
from agents.heuristic import noise
from agents.heuristic.evaluation import SearchWeights
from fourinarow_env import rules
from fourinarow_env.policies.games import NO_MOVE
from fourinarow_env.rules.bitboards import count_bits, sample_square
from fourinarow_env.runtime.array_types import Boards, Ints, Records, Seeds, Squares
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.rng import generate_bits, hash_seed, to_unit_interval

INTERMITTENCY_COUNTER = noise.SEARCH_COUNTER + 1  # for a move's key; the tree uses only SEARCH_COUNTER


@inlined
def _sample_iteration_budget(key: np.uint64, settings: Settings) -> int:
    """Sample from a move's `key` the maximum number of iterations that `settings` allows."""
    if settings.iterations:
        return noise.round_stochastically(settings.iterations, generate_bits(key, noise.BUDGET_COUNTER))
    return noise.sample_budget(key, settings.stop_probability)


@inlined
def _is_search_omitted(key: np.uint64, variation: Variation) -> bool:
    """Sample from a move's `key` whether it has no tree, which has probability 1 - `variation.search_probability`."""
    return to_unit_interval(generate_bits(key, INTERMITTENCY_COUNTER)) >= variation.search_probability


@kernel
def choose_moves(
    settings_array: Records,
    variation: Variation | None,
    boards: Boards,
    seeds: Seeds,
    target_moves: Squares,
    root_squares: Ints,
    moves: Squares,
    iteration_counts: Ints,
    start: int,
    stop: int,
    weights_array: Records,
    nodes: Records,
    expansions: Records,
    coverages: Records,
) -> int:
    """Sample the model's move on the boards in a range of rows.

    Args:
        settings_array: `[1]` `Settings` record or, with a `variation`, one for each stage.
        variation: The variant's additional parameters, or None.
        boards: `[N, 2]` bitboards.
        seeds: `[N]` seeds.
        target_moves: `[N]` squares, or UNUSED. Where the target is pruned, the move written is any other square.
        root_squares: `[N]` bitboards of the only moves to consider, or UNUSED. It requires `iteration_counts`.
        moves: `[N]` output buffer for the moves.
        iteration_counts: `[N]` output buffer for the number of iterations, which is 0 on a lapse. If it is UNUSED,
            the search is skipped wherever pruning at the root determines the result.
        start: The first row.
        stop: The end of the range, exclusive.
        weights_array: `[1]` scratch `SearchWeights` record.
        nodes: `[M]` scratch `Node` records. They contain the last search's tree on return.
        expansions: `[M]` scratch `Expansion` records.
        coverages: `[M]` scratch `Coverage` records.

    Returns:
        `stop`, or the first row whose search may need more than `M` nodes.
    """
    settings: Settings = settings_array[0]
    weights: SearchWeights = weights_array[0]
    is_full_search = len(iteration_counts) > 0
    for row in range(start, stop):
        black = boards[row, 0]
        white = boards[row, 1]
        key = hash_seed(seeds[row])
        move = NO_MOVE
        iteration_count = 0
        if not noise.is_lapse(key, settings.lapse_rate):
            has_tree = True
            if variation is not None:
                settings = settings_array[STAGE_BY_STONE_COUNT[count_bits(black | white)]]
                has_tree = not _is_search_omitted(key, variation)
            budget = _sample_iteration_budget(key, settings) if has_tree else 1
            if ROOT_INDEX + budget > len(nodes):
                return row
            root_player = rules.get_colour_to_move(black, white)
            value = initialise_root(expansions[ROOT_INDEX], black, white, key, settings, variation, weights)
            if variation is not None:
                initialise_coverage(coverages[ROOT_INDEX], expansions[ROOT_INDEX].position, variation.shapes)
            query = Query(
                is_full_search,
                target_moves[row] if len(target_moves) else NO_MOVE,
                root_squares[row] if len(root_squares) else UNRESTRICTED,
            )
            if variation is not None and variation.depth:
                depth = noise.round_stochastically(variation.depth, generate_bits(key, noise.BUDGET_COUNTER))
                depth = depth if has_tree else 1
                move, iteration_count = search_to_depth(
                    root_player,
                    value,
                    depth,
                    query,
                    settings,
                    variation,
                    weights,
                    nodes,
                    expansions[ROOT_INDEX:],
                    coverages[ROOT_INDEX:],
                )
            else:
                move, iteration_count = search_best_first(
                    root_player, value, budget, query, settings, variation, weights, nodes, expansions, coverages
                )
        if move == NO_MOVE:
            allowed_squares = root_squares[row] if len(root_squares) else rules.get_empty_squares(black, white)
            move = sample_square(allowed_squares, generate_bits(key, noise.RANDOM_MOVE_COUNTER))
        moves[row] = move
        if is_full_search:
            iteration_counts[row] = iteration_count
    return stop
