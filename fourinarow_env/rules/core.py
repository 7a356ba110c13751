"""The rules: 4 rows by 9 columns, no gravity, Black moves first, and four in a row wins.

Square `t = 9 * row + column` is bit `t` of a bitboard, with square 0 at the top left. The functions here take one
position and are callable from kernels. They do not validate it.
"""

import numpy as np

from fourinarow_env.rules.bitboards import count_bits
from fourinarow_env.runtime.array_types import Ints
from fourinarow_env.runtime.jit import inlined

ROW_COUNT = 4
COLUMN_COUNT = 9
SQUARE_COUNT = ROW_COUNT * COLUMN_COUNT
FULL_BOARD = (1 << SQUARE_COUNT) - 1
LINE_LENGTH = 4
SQUARE_ROWS, SQUARE_COLUMNS = np.divmod(np.arange(SQUARE_COUNT), COLUMN_COUNT)  # [36] each

BLACK = 0
WHITE = 1

# Game status codes. The code of a win equals the winner's colour.
BLACK_WON = BLACK
WHITE_WON = WHITE
DRAWN = 2
IN_PLAY = 3
ILLEGAL = 4  # returned by `apply_move` for a move that it rejects

# [45, 4]: the squares of every line of four. Horizontal, vertical, then the two diagonals.
LINES = np.array(
    [
        [COLUMN_COUNT * (row + offset * row_step) + column + offset * column_step for offset in range(LINE_LENGTH)]
        for row_step, column_step in ((0, 1), (1, 0), (1, 1), (1, -1))
        for row in range(ROW_COUNT - 3 * row_step)
        for column in range(COLUMN_COUNT)
        if 0 <= column + 3 * column_step < COLUMN_COUNT
    ]
)

# [45]: the squares of each line, as a bit set.
SQUARES_OF_LINE = (1 << LINES).sum(axis=1)
# [36]: the lines through each square, as a bit set.
LINES_OF_SQUARE = (np.arange(SQUARE_COUNT)[:, None, None] == LINES).any(axis=2) @ (1 << np.arange(len(LINES)))

# For each direction: the index stride between a line's squares, and the bit set of squares where a line starts.
_DIRECTIONS = tuple(
    (stride, sum(1 << first for first, second, _, _ in LINES.tolist() if second - first == stride))
    for stride in (1, COLUMN_COUNT, COLUMN_COUNT + 1, COLUMN_COUNT - 1)
)


@inlined
def get_empty_squares(black: int, white: int) -> int:
    """Return the bit set of squares that are in neither of the bitboards `black` and `white`."""
    return FULL_BOARD & ~(black | white)


@inlined
def get_colour_to_move(black: int, white: int) -> int:
    """Return BLACK or WHITE, whichever moves next given the bitboards `black` and `white`."""
    return count_bits(black | white) & 1


@inlined
def has_four(stones: int) -> bool:
    """Return whether the bitboard `stones` contains a complete line."""
    fours = 0
    for stride, line_starts in _DIRECTIONS:
        pairs = stones & (stones >> stride)
        fours |= line_starts & pairs & (pairs >> 2 * stride)
    return fours != 0


@inlined
def find_winning_squares(own: int, other: int) -> int:
    """Find the moves that win immediately.

    Args:
        own: Bitboard of the player whose wins are sought.
        other: Bitboard of the opponent.

    Returns:
        The bit set of empty squares that would complete a line for `own`.
    """
    winning_squares = 0
    for stride, line_starts in _DIRECTIONS:
        # At the bit where a line starts, each of these says whether `own` holds that square of the line.
        first = own
        second = own >> stride
        third = own >> 2 * stride
        fourth = own >> 3 * stride
        first_pair = line_starts & first & second
        last_pair = line_starts & third & fourth
        winning_squares |= (
            (last_pair & second)
            | (last_pair & first) << stride
            | (first_pair & fourth) << 2 * stride
            | (first_pair & third) << 3 * stride
        )
    return winning_squares & get_empty_squares(own, other)


@inlined
def get_game_status(black: int, white: int) -> int:
    """Return BLACK_WON, WHITE_WON, DRAWN or IN_PLAY for the bitboards `black` and `white`."""
    if has_four(black):
        return BLACK_WON
    if has_four(white):
        return WHITE_WON
    return IN_PLAY if get_empty_squares(black, white) else DRAWN


@inlined
def is_legal(black: int, white: int, square: int) -> bool:
    """Return whether `square` is on the board and in neither of the bitboards `black` and `white`."""
    return 0 <= square < SQUARE_COUNT and get_empty_squares(black, white) >> square & 1 == 1


@inlined
def apply_move(board: Ints, square: int) -> int:
    """Add a stone for the player to move.

    Args:
        board: `[2]` bitboards, modified in place unless the move is illegal.
        square: Any integer.

    Returns:
        The game status after the move, or ILLEGAL.
    """
    if not is_legal(board[BLACK], board[WHITE], square):
        return ILLEGAL
    board[get_colour_to_move(board[BLACK], board[WHITE])] |= 1 << square
    return get_game_status(board[BLACK], board[WHITE])


@inlined
def get_reward(status: int, colour: int) -> float:
    """Return 1 if the game `status` is a win for `colour`, -1 if it is a loss, and otherwise 0."""
    if status == colour:
        return 1.0
    if status == colour ^ 1:
        return -1.0
    return 0.0
