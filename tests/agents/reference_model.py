"""A direct implementation of `docs/models/cognitive.md` and `docs/models/variants.md`.

It is slow, and shares no logic with the kernel.

Random numbers come from an `rng` object, so that a test can supply those that the kernel drew. Stones are sets of
squares.
"""

import math
from typing import NamedTuple

PATTERNS_BY_WEIGHT_NAME = {
    "w_connected": ["xx..", ".xx.", "..xx"],
    "w_unconnected": ["x.x.", ".x.x", "x..x"],
    "w_three": ["xxx.", "xx.x", "x.xx", ".xxx"],
    "w_four": ["xxxx"],
}
WEIGHT_NAME_BY_PATTERN = {pattern: name for name, patterns in PATTERNS_BY_WEIGHT_NAME.items() for pattern in patterns}
LINES = [
    tuple(9 * (row + offset * row_step) + column + offset * column_step for offset in range(4))
    for row in range(4)
    for column in range(9)
    for row_step, column_step in ((0, 1), (1, 0), (1, 1), (1, -1))
    if row + 3 * row_step < 4 and 0 <= column + 3 * column_step < 9
]
WIN_VALUE = 10_000


class Feature(NamedTuple):
    """A player has this feature if they occupy `stones` and at least `min_empty_count` of `spaces` are empty."""

    stones: set
    spaces: set
    min_empty_count: int
    weight: float


class Node:
    """A position in the tree. Its value and bounds are those of the root player, who has `player_stones`."""

    def __init__(self, player_stones, opponent_stones, ply=0, square=None):
        self.player_stones = player_stones
        self.opponent_stones = opponent_stones
        self.ply = ply
        self.square = square
        self.value = None
        self.lower_bound = -(34 - ply)
        self.upper_bound = 34 - ply
        self.sign = 1 if ply % 2 == 0 else -1  # the root player maximises, and the opponent minimises
        self.children = []
        self.principal_child = None
        self.options = None  # if set, the only moves from this node
        self.square_biases = None
        self.rng = None

    @property
    def is_determined(self):
        return self.lower_bound == self.upper_bound

    @property
    def occupied_squares(self):
        return self.player_stones | self.opponent_stones

    def select_best(self, children):
        """Return the best of `children` for the player to move, and the first in case of a tie."""
        return max(children, key=lambda child: self.sign * child.value)

    def make_child(self, square):
        """Return the node after the player to move plays `square`."""
        if self.sign > 0:
            return Node(self.player_stones | {square}, self.opponent_stones, self.ply + 1, square)
        return Node(self.player_stones, self.opponent_stones | {square}, self.ply + 1, square)


def to_squares(bitboard):
    """Convert `bitboard` to a set of squares."""
    return {square for square in range(36) if bitboard >> square & 1}


def make_root(board):
    """Make the root node for `board`, a pair of Black's and White's bitboards."""
    black, white = (to_squares(int(bitboard)) for bitboard in board)
    return Node(black, white) if len(black) == len(white) else Node(white, black)


def get_parameter(model, name, default=None):
    """Return the parameter `name` of `model`, or `default` if it is missing or None."""
    value = getattr(model, name, None)
    return default if value is None else value


def make_line_feature(line, pattern, weight):
    """Make the feature with `weight` that `pattern`, such as "xx..", forms on `line`."""
    stones = {square for square, symbol in zip(line, pattern, strict=True) if symbol == "x"}
    return Feature(stones, set(line) - stones, 4 - len(stones), weight)


def make_line_features(model):
    """Make every line feature, with the weights of `model`."""
    return [
        make_line_feature(line, pattern, getattr(model, weight_name))
        for line in LINES
        for pattern, weight_name in WEIGHT_NAME_BY_PATTERN.items()
    ]


def sample_features(model, rng):
    """Return the features of `model` that `rng` does not drop."""
    features = []
    for line in LINES:
        orientation = {1: "horizontal", 9: "vertical"}.get(line[1] - line[0], "diagonal")
        for pattern, weight_name in WEIGHT_NAME_BY_PATTERN.items():
            kind_drop_rate = get_parameter(model, f"drop_{weight_name.removeprefix('w_')}", model.drop_rate)
            drop_rate = get_parameter(model, f"drop_{orientation}", kind_drop_rate)
            if not rng.is_pattern_dropped(line, pattern, drop_rate):
                weight = getattr(model, weight_name) * get_parameter(model, f"{orientation}_scale", 1)
                features.append(make_line_feature(line, pattern, weight))
    shape_features = get_parameter(model, "features", ())
    placements = [(feature, placement) for feature in shape_features for placement in feature.placements]
    for placement_index, (feature, (stones, spaces, min_empty_count)) in enumerate(placements):
        if not rng.is_placement_dropped(placement_index, get_parameter(feature, "drop_rate", model.drop_rate)):
            features.append(Feature(to_squares(stones), to_squares(spaces), min_empty_count, feature.weight))
    return features


def compute_heuristic(node, model, features):
    """Return the root player's H at `node`, for the parameters of `model` and the undropped `features`."""
    occupied_squares = node.occupied_squares
    opponent_scale = get_parameter(model, "opponent_scale", 1)

    def sum_feature_weights(side_stones):
        total_weight = sum(
            weight
            for stones, spaces, min_empty_count, weight in features
            if stones <= side_stones and len(spaces - occupied_squares) >= min_empty_count
        )
        return total_weight * 2 / (1 + opponent_scale) * (1 if side_stones is node.player_stones else opponent_scale)

    def sum_centre_values(side_stones):
        return sum(1 / math.hypot(square // 9 - 1.5, square % 9 - 4) for square in side_stones)

    active_stones = node.player_stones if node.sign > 0 else node.opponent_stones
    passive_stones = node.opponent_stones if node.sign > 0 else node.player_stones
    centre_term = model.w_center * (sum_centre_values(active_stones) - sum_centre_values(passive_stones))
    passive_term = model.passive_scale * sum_feature_weights(passive_stones)
    return node.sign * (centre_term + sum_feature_weights(active_stones) - passive_term)


def compute_square_bias(model, root, square):
    """Return the bias of `model` for `square` in a search from `root`."""
    row, column = divmod(square, 9)
    neighbours = {index for index in range(36) if max(abs(index // 9 - row), abs(index % 9 - column)) == 1}
    edge_count = (row in (0, 3)) + (column in (0, 8))
    decay = 1 / (1 + len(root.occupied_squares))
    feature_values = {
        "w_near_own": bool(neighbours & root.player_stones),
        "w_near_opponent": bool(neighbours & root.opponent_stones),
        "w_block": any(set(line) - root.opponent_stones == {square} for line in LINES),
        "w_edge": edge_count,
        "w_early_center": decay / math.hypot(row - 1.5, column - 4),
        "w_early_corner": decay * (edge_count == 2),
        "w_early_left": decay * (4 - column) / 4,
    }
    return sum(get_parameter(model, name, 0) * value for name, value in feature_values.items())


def generate_children(leaf, model, features):
    """Return the children of `leaf`, best first, with their noisy values under `model` and `features`."""
    leaf_heuristic = compute_heuristic(leaf, model, features)
    noise = leaf.rng.sample_noise()
    dropped_tiles = leaf.rng.sample_dropped_tiles(get_parameter(model, "tile_drop_rate", 0))
    children = []
    for square in leaf.options or set(range(36)) - leaf.occupied_squares - dropped_tiles:
        child = leaf.make_child(square)
        child.value = leaf.value + compute_heuristic(child, model, features) - leaf_heuristic
        child.value += leaf.sign * get_parameter(model, "noise_sd", 1) * noise[square]
        child.value += leaf.sign * leaf.square_biases[square]
        child.square_biases = leaf.square_biases
        child.rng = leaf.rng.make_child_rng(square)
        children.append(child)
    return sorted(children, key=lambda child: -leaf.sign * child.value)


def expand_node(leaf, model, features):
    """Set the children of `leaf` to those that `model` does not prune, and determine those that end the game."""
    children = generate_children(leaf, model, features)
    if leaf.options:
        leaf.children = children
    elif get_parameter(model, "branching"):
        leaf.children = children[: leaf.rng.sample_child_count(model.branching)]
    else:
        leaf.children = [child for child in children if abs(child.value - children[0].value) < model.pruning_threshold]

    for child in leaf.children:
        mover_stones = child.player_stones if leaf.sign > 0 else child.opponent_stones
        if any(mover_stones.issuperset(line) for line in LINES):
            child.value = leaf.sign * WIN_VALUE
            child.lower_bound = child.upper_bound = leaf.sign * (35 - child.ply)
        elif len(child.occupied_squares) == 36:
            child.value = child.lower_bound = child.upper_bound = 0


def get_best_move(root):
    """Return the best move from `root`, or None if it has no children."""
    if root.is_determined:
        return next(child for child in root.children if child.lower_bound == root.lower_bound).square
    return root.select_best(root.children).square if root.children else None


def run_minimax(node, depth, model, features):
    """Search from `node` to the ply `depth`, with `model` and `features`, and return its value."""
    if abs(node.value) == WIN_VALUE:
        node.value = -node.sign * (WIN_VALUE - node.ply + 0.1 * node.rng.sample_win_noise())
    elif node.ply < depth and not node.is_determined:
        expand_node(node, model, features)
        node.value = node.sign * max(node.sign * run_minimax(child, depth, model, features) for child in node.children)
    return node.value


def select_path(root):
    """Return the nodes from `root` to the next leaf to expand."""
    path = [root]
    while undetermined_children := [child for child in path[-1].children if not child.is_determined]:
        path.append(path[-1].select_best(undetermined_children))
    return path


def backpropagate_values(path):
    """Recompute the value and bounds of each node on `path` from its children."""
    for node in reversed(path):
        select_extremum = max if node.sign > 0 else min
        node.value = select_extremum(child.value for child in node.children)
        node.lower_bound = select_extremum(child.lower_bound for child in node.children)
        node.upper_bound = select_extremum(child.upper_bound for child in node.children)
        update_principal_child(node)


def update_principal_child(node):
    """Set `node.principal_child` to the best undetermined child. If there is none, keep its previous value."""
    is_first_update = node.principal_child is None
    if node.is_determined and (is_first_update or node.ply == 0):
        node.principal_child = next(child for child in node.children if has_equal_outcome(child, node))
    elif undetermined_children := [child for child in node.children if not child.is_determined]:
        node.principal_child = node.select_best(undetermined_children)


def has_equal_outcome(child, parent):
    """Return whether `child` guarantees the outcome of the determined `parent` to the player to move there."""
    return parent.lower_bound == (child.lower_bound if parent.sign > 0 else child.upper_bound)


def get_principal_variation(root):
    """Return the squares on the chain of principal children from `root`."""
    squares = []
    node = root
    while node := node.principal_child:
        squares.append(node.square)
    return squares


def run_search(model, board, rng, options=None):
    """Search as `model` does when it does not lapse.

    Args:
        model: The cognitive model or a variant.
        board: Black's and White's bitboards.
        rng: A `KernelRng`.
        options: The only moves to consider at the root, or None.

    Returns:
        The root, and the squares on the path that each iteration selected, or None for a fixed-depth search.
    """
    features = sample_features(model, rng)
    root = make_root(board)
    root.value = compute_heuristic(root, model, features)
    root.rng = rng.root_rng
    root.options = options
    root.square_biases = [compute_square_bias(model, root, square) for square in range(36)]
    if get_parameter(model, "depth"):
        run_minimax(root, rng.round_budget(model.depth), model, features)
        return root, None

    stopping_threshold = get_parameter(model, "stopping_threshold", math.inf)
    paths = []
    unchanged_count = 0
    while len(paths) < rng.budget and unchanged_count < stopping_threshold and not root.is_determined:
        path = select_path(root)
        previous_move = get_best_move(root)
        paths.append([node.square for node in path[1:]])
        expand_node(path[-1], model, features)
        if not path[-1].children:
            path.pop().rng.advance_attempt()
        backpropagate_values(path)
        is_unchanged = previous_move is not None and get_best_move(root) == previous_move
        unchanged_count = unchanged_count + 1 if is_unchanged else 0
    return root, paths


def choose_move(model, board, rng):
    """Return the move of `run_search(model, board, rng)`, or None if it is random, and the iteration count or None."""
    root, paths = run_search(model, board, rng)
    return get_best_move(root), None if paths is None else len(paths)


def iterate_nodes(node, path=()):
    """Yield `node`, which the squares `path` lead to, and its descendants, each as a pair of its path and itself."""
    yield path, node
    for child in node.children:
        yield from iterate_nodes(child, (*path, child.square))
