"""One position as an immutable Python value. Batches of positions are arrays instead."""

import operator
import reprlib
from collections.abc import Iterable, Set
from typing import NamedTuple, Self

import numpy as np

from fourinarow_env import rendering, rules
from fourinarow_env.rules.legality import get_board_error, get_move_error
from fourinarow_env.runtime.array_types import Int8s
from fourinarow_env.runtime.errors import InputError

_SQUARE_GRID = np.arange(rules.SQUARE_COUNT).reshape(rules.ROW_COUNT, rules.COLUMN_COUNT)


class Board(NamedTuple):
    """A position. `np.array([board, ...])` is a batch that any policy accepts.

    The rules raise `InputError` unless the fields are disjoint bitboards, of which at most one has four in a row.

    Attributes:
        black: Black's stones as a bitboard, in which bit t is square t.
        white: White's stones as a bitboard.
    """

    black: int = 0
    white: int = 0

    @classmethod
    def from_moves(cls, moves: Iterable[int]) -> Self:
        """Replay a game from the empty board.

        Args:
            moves: The squares in playing order, starting with Black's.

        Returns:
            The position after the last move.

        Raises:
            InputError: `moves` is not an ordered collection of integers, or a move is illegal.
        """
        if not isinstance(moves, Iterable) or isinstance(moves, str | bytes | Set):
            raise InputError(f"moves must be a sequence of squares, not {reprlib.repr(moves)}")
        board = cls()
        for square in moves:
            board = board.play(square)
        return board

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Parse a board diagram.

        Args:
            text: 36 symbols, row by row: `X` black, `O` white, `.` empty. Whitespace and letter case are ignored.

        Returns:
            The position. It is not checked against the rules.

        Raises:
            InputError: `text` is not a string, or has another number of symbols, or an unknown symbol.
        """
        if not isinstance(text, str):
            raise InputError(f"text must be a string, not {reprlib.repr(text)}")
        symbols = "".join(text.split()).upper()
        if len(symbols) != rules.SQUARE_COUNT or not set(symbols) <= set(rendering.SYMBOLS):
            raise InputError(f"a board needs {rules.SQUARE_COUNT} symbols, each one of X, O and '.', not {text!r}")
        black = sum(1 << square for square, symbol in enumerate(symbols) if symbol == rendering.SYMBOLS[rules.BLACK])
        white = sum(1 << square for square, symbol in enumerate(symbols) if symbol == rendering.SYMBOLS[rules.WHITE])
        return cls(black, white)

    @property
    def to_move(self) -> int:
        """The colour to move: 0 for Black, 1 for White."""
        return rules.get_colour_to_move(*self._validate_bitboards())

    @property
    def is_over(self) -> bool:
        """Whether a player has won or the board is full."""
        return rules.get_game_status(*self._validate_bitboards()) != rules.IN_PLAY

    @property
    def winner(self) -> int | None:
        """0 for Black, 1 for White, or None if neither has four in a row."""
        status = rules.get_game_status(*self._validate_bitboards())
        return status if status in (rules.BLACK_WON, rules.WHITE_WON) else None

    def reward(self, colour: int) -> int:
        """Return the result for one player.

        Args:
            colour: 0 for Black, 1 for White.

        Returns:
            1 if `colour` has won, -1 if it has lost, and otherwise 0.

        Raises:
            InputError: `colour` is not the integer 0 or 1.
        """
        if not _is_integer(colour) or colour not in (rules.BLACK, rules.WHITE):
            raise InputError(f"colour must be 0 for Black or 1 for White, not {reprlib.repr(colour)}")
        winner = self.winner
        if winner is None:
            return 0
        return 1 if winner == colour else -1

    @property
    def legal_moves(self) -> list[int]:
        """The empty squares in ascending order, or an empty list if the game is over."""
        if self.is_over:
            return []
        empty_squares = rules.get_empty_squares(*self._validate_bitboards())
        return [square for square in range(rules.SQUARE_COUNT) if empty_squares >> square & 1]

    def play(self, square: int) -> Self:
        """Make a move for the player to move.

        Args:
            square: An empty square, from 0 to 35.

        Returns:
            The position after the move. This board is unchanged.

        Raises:
            InputError: `square` is not an integer, the move is illegal, or this board is impossible or terminal.
        """
        if not _is_integer(square):
            raise InputError(
                f"square must be an integer from 0 to {rules.SQUARE_COUNT - 1}, not {reprlib.repr(square)}"
            )
        square = int(square)  # a NumPy int32 would overflow in the shifts below
        black, white = self._validate_bitboards()
        if move_error := get_move_error(black, white, square):
            raise InputError(move_error)
        if rules.get_colour_to_move(black, white) == rules.BLACK:
            return self._replace(black=black | 1 << square)
        return self._replace(white=white | 1 << square)

    def to_array(self) -> Int8s:
        """Return a `[4, 9]` array with 1 for Black, -1 for White and 0 for an empty square."""
        black, white = self._validate_bitboards()
        return ((black >> _SQUARE_GRID & 1) - (white >> _SQUARE_GRID & 1)).astype(np.int8)

    def __str__(self) -> str:
        return rendering.render_text(self.black, self.white)

    def _repr_svg_(self) -> str:
        """Return the SVG that Jupyter displays."""
        return rendering.render_svg(self.black, self.white)

    def _validate_bitboards(self) -> tuple[int, int]:
        """Return `black` and `white` as Python ints. Stone counts are not checked, because a diagram may have any."""
        if not (_is_integer(self.black) and _is_integer(self.white)):
            raise InputError(f"black and white must be integer bitboards, not {reprlib.repr(tuple(self))}")
        black = int(self.black)
        white = int(self.white)
        if (black | white) & ~rules.FULL_BOARD or black & white:
            raise InputError(get_board_error(black, white))
        if rules.has_four(black) and rules.has_four(white):
            raise InputError("impossible board: both colours have four in a row")
        return black, white


def _is_integer(value: object) -> bool:
    """Return whether `value` is a Python or NumPy integer, or a scalar array of one. A boolean is not."""
    try:
        operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        return False
    return not isinstance(value, bool)
