"""The `Board` value type."""

from xml.etree import ElementTree

import numpy as np
import pytest

from fourinarow_env import Board, InputError, legal_mask
from tests.helpers import DRAWN_GAME, get_drawn_game_moves


def test_full_board_without_line_is_draw():
    board = Board.from_moves(get_drawn_game_moves())
    assert board == Board.from_text(DRAWN_GAME)
    assert board.is_over
    assert board.winner is None
    assert board.legal_moves == []


def test_text_array_and_bitboard_representations_agree():
    board = Board.from_moves([0, np.int32(35), 11])
    assert Board.from_text(str(board).lower()) == board == (1 | 1 << 11, 1 << 35)
    assert Board(*np.array(board)).play(5) == board.play(5)
    assert board.to_array()[[0, 1, 3], [0, 2, 8]].tolist() == [1, 1, -1]
    assert np.flatnonzero(legal_mask(np.array([board]))[0]).tolist() == board.legal_moves


@pytest.mark.parametrize(
    ("board", "square", "message"),
    [
        (Board(1, 0), 0, "square 0 is occupied"),
        (Board(), 36, "36 is not a square"),
        (Board(), -1, "-1 is not a square"),
        (Board(1, 1), 5, "both colours are on square 0"),
        (Board(0, 1), 5, "0 black and 1 white"),
        (Board(1 << 36, 0), 5, "outside squares"),
        (Board(1 << 70, 0), 5, "outside squares"),
        (Board(0b1111, 0b111 << 9), 20, "already over"),
    ],
)
def test_illegal_move_error_states_cause(board, square, message):
    with pytest.raises(InputError, match=message):
        board.play(square)


def test_svg_shows_stones_and_indices_of_empty_squares():
    svg = ElementTree.fromstring(Board.from_moves([10, 35])._repr_svg_())
    stones = [(circle.get("cx"), circle.get("cy"), circle.get("fill")) for circle in svg.findall("{*}circle")]
    assert stones == [("15", "15", "rgb(24, 24, 28)"), ("85", "35", "rgb(252, 252, 250)")]
    labels = [int(text.text) for text in svg.findall("{*}text")]
    assert labels == [square for square in range(36) if square not in (10, 35)]


@pytest.mark.parametrize("colour", ["black", "0", 2, -1, None, True, 0.0])
@pytest.mark.parametrize("board", [Board(), Board(0b1111, 0b111 << 9)])
def test_reward_rejects_invalid_colour(board, colour):
    with pytest.raises(InputError, match="colour must be 0 for Black or 1 for White"):
        board.reward(colour)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Board().play(square=True),
        lambda: Board().play(3.0),
        lambda: Board().play("3"),
        lambda: Board.from_moves({4, 3}),
        lambda: Board.from_moves(3),
        lambda: Board.from_text(None),
        lambda: Board("1", "0").to_move,
        lambda: Board(-1, 0).winner,
        lambda: Board(1, 1).to_array(),
        lambda: Board(1 << 36, 0).legal_moves,
        lambda: Board(0b1111, 0b1111 << 9).reward(0),
        lambda: legal_mask(np.zeros((4, 9), int)),
        lambda: legal_mask(Board()),
        lambda: legal_mask([Board(1 << 36, 0)]),
    ],
)
def test_invalid_argument_raises_input_error(call):
    with pytest.raises(InputError):
        call()
