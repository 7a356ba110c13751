"""The explanation under each slider.

`docs/models/cognitive.md` and `docs/models/variants.md` have the full definitions.
"""

_TRAIT_DESCRIPTION = "A learnt way in which players differ. Most are between -2 and 2."
_DESCRIPTIONS = {
    "pruning_threshold": "Moves this much worse than the best are not searched.",
    "stop_probability": "The probability of stopping after each iteration. Lower means a longer search.",
    "drop_rate": "The probability of overlooking each pattern.",
    "lapse_rate": "The probability of a random move.",
    "passive_scale": "The value of making a pattern, relative to blocking one.",
    "w_center": "The value of a stone near the centre.",
    "w_connected": "The value of two adjacent stones in an open line.",
    "w_unconnected": "The value of two separated stones in an open line.",
    "w_three": "The value of three stones in an open line.",
    "w_four": "The value of four in a row.",
    "iterations": "The number of iterations, in place of stop_probability.",
    "depth": "The number of plies to which every unpruned move is searched.",
    "branching": "The number of moves kept at each node, in place of pruning_threshold.",
    "stopping_threshold": "The search stops once its best move is unchanged for this many iterations.",
    "search_probability": "The probability of searching at all on a move.",
    "noise_sd": "The standard deviation of the noise in each value.",
    "tile_drop_rate": "The probability of overlooking each square.",
    "attention_decay": "The increase in drop_rate from one stage of the game to the next.",
    "opponent_scale": "The weight of the opponent's patterns, relative to the agent's.",
    "vertical_scale": "The weight of vertical patterns, relative to horizontal ones.",
    "diagonal_scale": "The weight of diagonal patterns, relative to horizontal ones.",
    "drop_horizontal": "The probability of overlooking a horizontal pattern.",
    "drop_vertical": "The probability of overlooking a vertical pattern.",
    "drop_diagonal": "The probability of overlooking a diagonal pattern.",
    "drop_connected": "The probability of overlooking two adjacent stones.",
    "drop_unconnected": "The probability of overlooking two separated stones.",
    "drop_three": "The probability of overlooking three stones in a line.",
    "drop_four": "The probability of overlooking four in a row.",
    "w_triangle": "The value of three stones in a triangle.",
    "w_near_own": "The preference for squares next to the agent's stones.",
    "w_near_opponent": "The preference for squares next to the opponent's stones.",
    "w_block": "The preference for a square on which the opponent would win.",
    "w_edge": "The preference for squares on an edge.",
    "w_early_center": "The preference for the centre, which fades as the board fills.",
    "w_early_corner": "The preference for corners, which fades as the board fills.",
    "w_early_left": "The preference for the left side, which fades as the board fills.",
    "w_opening_edge": "Replaces w_edge with up to 3 stones on the board.",
    "w_opening_near_own": "Replaces w_near_own with up to 3 stones on the board.",
    "temperature": "Higher values make the moves more random.",
}


def get_parameter_description(name: str) -> str:
    """Return one or two short sentences on the adjustable parameter `name`."""
    return _TRAIT_DESCRIPTION if name.startswith("trait_") else _DESCRIPTIONS[name]
