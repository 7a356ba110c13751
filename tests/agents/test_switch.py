import numpy as np
import pytest

from agents import Cognitive, Random, Switch
from fourinarow_env import Board, InputError, make_seeds
from fourinarow_env.rules import count_stones
from tests.helpers import generate_random_positions

BOARDS = generate_random_positions(4)
SEEDS = make_seeds(0, len(BOARDS))
PLAYERS = [Cognitive(stop_probability=0.2), Random()]


class ConstantPolicy:
    def __init__(self, square):
        self.square = square

    def sample(self, boards, seeds):
        return np.full(len(boards), self.square)


def make_mixture(players, probabilities):
    return Switch(players, lambda boards: np.tile(probabilities, (len(boards), 1)))


def test_switch_plays_the_move_of_the_selected_player():
    switch = Switch(PLAYERS, lambda boards: count_stones(boards) >= 8)
    early_moves, late_moves = (player.sample(BOARDS, SEEDS) for player in PLAYERS)
    expected_moves = np.where(count_stones(BOARDS) >= 8, late_moves, early_moves)
    assert switch.sample(BOARDS, SEEDS).tolist() == expected_moves.tolist()


def test_nested_random_selections_are_independent():
    inner = make_mixture([ConstantPolicy(0), ConstantPolicy(1)], [0.5, 0.5])
    outer = make_mixture([inner, ConstantPolicy(2), ConstantPolicy(3)], [0.4, 0, 0.6])
    moves = outer.sample(np.array([Board()] * 10_000), np.arange(10_000, dtype=np.uint64))
    assert np.bincount(moves) / len(moves) == pytest.approx([0.2, 0.2, 0, 0.6], abs=0.015)


def test_random_selection_depends_only_on_the_row_and_agrees_with_matches():
    switch = make_mixture(PLAYERS, [0.7, 0.3])
    moves = switch.sample(BOARDS, SEEDS)
    assert switch.sample(BOARDS[::-3], SEEDS[::-3]).tolist() == moves[::-3].tolist()
    targets = PLAYERS[0].sample(BOARDS, SEEDS)
    assert switch.matches(BOARDS, SEEDS, targets).tolist() == (moves == targets).tolist()
    assert switch.sample(BOARDS[:0], SEEDS[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("select", "message"),
    [
        (count_stones, "indices from 0 to 1, but returned 2"),
        (lambda boards: np.full(len(boards), -1), "but returned -1"),
        (lambda boards: True, r"not bool of shape \(\)"),
        (lambda boards: np.full(len(boards), 0.5), "not float64"),
        (lambda boards: np.full((len(boards), 2), 0.6), "sum to 1"),
        (lambda boards: np.full((len(boards), 2), np.nan), "sum to 1"),
        (None, "select must be a function"),
    ],
)
def test_switch_rejects_an_invalid_selection(select, message):
    with pytest.raises(InputError, match=message):
        Switch(PLAYERS, select).sample(BOARDS, SEEDS)


@pytest.mark.parametrize("players", [[], Cognitive(), ["cognitive"]])
def test_switch_rejects_invalid_players(players):
    with pytest.raises(InputError, match="polic"):
        Switch(players, count_stones)
