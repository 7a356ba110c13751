"""A direct implementation of the thesis's UCT, with dictionaries in place of a tree."""

import collections
import math

from tests.agents import reference_model

LINE_MASKS_BY_SQUARE = [
    [sum(1 << line_square for line_square in line) for line in reference_model.LINES if square in line]
    for square in range(36)
]


def get_relative_stones(board):
    """Return the bitboards of the player to move on `board` and of the opponent."""
    return (board.black, board.white) if board.to_move == 0 else (board.white, board.black)


def list_empty_squares(mover_stones, opponent_stones):
    """List the squares that are in neither `mover_stones` nor `opponent_stones`."""
    return [square for square in range(36) if not (mover_stones | opponent_stones) >> square & 1]


def is_winning_move(stones, square):
    """Return whether adding `square` to the bitboard `stones` completes a line."""
    return any((stones | 1 << square) & line_mask == line_mask for line_mask in LINE_MASKS_BY_SQUARE[square])


class ReferenceUct:
    """One search with the parameters of `model` and the `random.Random` `rng`. Statistics are keyed by path."""

    def __init__(self, model, rng):
        self.model = model
        self.rng = rng
        self.visit_counts = collections.Counter()
        self.total_scores = collections.Counter()
        self.features = []
        if model.playouts == "heuristic":
            all_features = reference_model.make_line_features(model)
            self.features = [feature for feature in all_features if rng.random() >= model.drop_rate]

    def choose_move(self, board):
        """Run every simulation from `board`, and return the most visited move."""
        for _ in range(self.model.simulations):
            self._run_simulation(*get_relative_stones(board), path=(), is_in_tree=True)

        def compute_sort_key(square):
            return self.visit_counts[(square,)], self.total_scores[(square,)], self.rng.random()

        return max(board.legal_moves, key=compute_sort_key)

    def _run_simulation(self, mover_stones, opponent_stones, path, is_in_tree):
        """Return the score of the player to move."""
        moves = list_empty_squares(mover_stones, opponent_stones)
        if not moves:
            return 0.5
        untried_moves = [square for square in moves if not self.visit_counts[*path, square]]
        if not is_in_tree:
            square = self._sample_playout_move(mover_stones, opponent_stones, moves)
        elif untried_moves:
            square = self.rng.choice(untried_moves)
        else:
            square = self._select_by_upper_bound(path, moves)
        if is_winning_move(mover_stones, square):
            score = 1
        else:
            is_child_in_tree = is_in_tree and not untried_moves
            updated_stones = mover_stones | 1 << square
            score = 1 - self._run_simulation(opponent_stones, updated_stones, (*path, square), is_child_in_tree)
        if is_in_tree:
            self.visit_counts[*path, square] += 1
            self.total_scores[*path, square] += score
        return score

    def _sample_playout_move(self, mover_stones, opponent_stones, moves):
        if self.model.playouts == "random":
            return self.rng.choice(moves)
        node = reference_model.Node(*map(reference_model.to_squares, (mover_stones, opponent_stones)))

        def sample_value(square):
            value = reference_model.compute_heuristic(node.make_child(square), self.model, self.features)
            return self.rng.gauss() + value

        return max(moves, key=sample_value)

    def _select_by_upper_bound(self, path, moves):
        total_visits = sum(self.visit_counts[*path, square] for square in moves)
        scale = self.model.exploration * math.sqrt(math.log(total_visits))

        def compute_upper_bound(square):
            visit_count = self.visit_counts[*path, square]
            return self.total_scores[*path, square] / visit_count + scale / visit_count**0.5

        self.rng.shuffle(moves)
        return max(moves, key=compute_upper_bound)
