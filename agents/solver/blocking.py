"""A static proof that the defender can block every line of the attacker.

Each live line of the attacker has the weight `2 ** stone_count`, and the potential is the sum of the weights. Erdős and
Selfridge showed that a defender who is to move, and always takes the square of maximum weight, prevents the potential
from increasing. A complete line has weight 16, so a potential below 16 proves that the attacker cannot win.

The defender may also pair two squares, and reply to a move on one square of the pair with the second. That blocks the
lines that contain both. A line that contains exactly one is counted as if the attacker already occupied that square.
"""

from agents.solver.lines import LINES_OF_SQUARE, compute_potential, get_line_squares
from agents.solver.position import ATTACKER, COMPLETE_LINE_POTENTIAL, Position, get_empty_squares
from fourinarow_env.rules.bitboards import find_lowest_bit
from fourinarow_env.runtime.jit import inlined

_MAX_PAIRING_POTENTIAL = 28  # above this, pairing succeeds too rarely to justify the cost of searching for pairs
_NO_SQUARE = -1


@inlined
def _compute_max_square_weight(lines: int, count_bit0: int, count_bit1: int, squares: int) -> int:
    """Return the maximum, over the bitboard `squares`, of the potential of the `lines` that contain the square."""
    max_weight = 0
    while squares:
        square_lines = lines & LINES_OF_SQUARE[find_lowest_bit(squares)]
        max_weight = max(max_weight, compute_potential(square_lines, count_bit0, count_bit1))
        squares &= squares - 1
    return max_weight


@inlined
def _find_best_pair(lines: int, count_bit0: int, count_bit1: int, squares: int) -> tuple[int, int]:
    """Find a pairing that increases the weight of no line, or else the one that minimises the potential.

    Args:
        lines: Set of the attacker's unblocked lines.
        count_bit0: Set of the lines with 1 or 3 stones.
        count_bit1: Set of the lines with 2 or 3 stones.
        squares: Bitboard of the empty, unpaired squares.

    Returns:
        The two squares, or _NO_SQUARE twice if every pairing would increase the potential.
    """
    best_gain = -1
    best_pair = (_NO_SQUARE, _NO_SQUARE)
    while squares:
        first_square = find_lowest_bit(squares)
        squares &= squares - 1
        first_lines = lines & LINES_OF_SQUARE[first_square]
        candidates = get_line_squares(first_lines) & squares
        while candidates:
            second_square = find_lowest_bit(candidates)
            candidates &= candidates - 1
            second_lines = lines & LINES_OF_SQUARE[second_square]
            incremented_lines = first_lines ^ second_lines
            if not incremented_lines:  # such a pair has no cost, and excludes no other pair
                return first_square, second_square
            gain = compute_potential(first_lines & second_lines, count_bit0, count_bit1)
            gain -= compute_potential(incremented_lines, count_bit0, count_bit1)
            # Incrementing a line that has three stones would complete it.
            if gain > best_gain and not incremented_lines & count_bit0 & count_bit1:
                best_gain = gain
                best_pair = (first_square, second_square)
    return best_pair


@inlined
def has_blocking_strategy(position: Position) -> bool:
    """Return whether greedy pairing and the potential prove that the attacker cannot win from `position`."""
    lines = position.live_lines[ATTACKER]
    count_bit0 = position.count_bit0
    count_bit1 = position.count_bit1
    squares = get_empty_squares(position)
    while True:
        potential = compute_potential(lines, count_bit0, count_bit1)
        if potential > _MAX_PAIRING_POTENTIAL:
            return False
        squares &= get_line_squares(lines)
        if potential < COMPLETE_LINE_POTENTIAL:
            if position.mover != ATTACKER:
                return True
            max_increase = _compute_max_square_weight(lines, count_bit0, count_bit1, squares)
            if potential + max_increase < COMPLETE_LINE_POTENTIAL:
                return True
        first_square, second_square = _find_best_pair(lines, count_bit0, count_bit1, squares)
        if first_square < 0:
            return False
        incremented_lines = LINES_OF_SQUARE[first_square] ^ LINES_OF_SQUARE[second_square]
        lines &= ~(LINES_OF_SQUARE[first_square] & LINES_OF_SQUARE[second_square])
        count_bit1 ^= count_bit0 & incremented_lines  # the carry, which must be computed before bit 0 changes
        count_bit0 ^= incremented_lines
        squares &= ~(1 << first_square | 1 << second_square)
