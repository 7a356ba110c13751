"""Conversion of a caller's action to an integer that a kernel accepts."""

import operator
from typing import SupportsIndex

from fourinarow_env.rules import SQUARE_COUNT
from fourinarow_env.runtime.errors import InputError

_MAX_INT64 = 2**63 - 1


def parse_action(action: SupportsIndex | None) -> int:
    """Convert an action to an integer that fits in int64.

    Args:
        action: The argument of an environment's `step`.

    Returns:
        The square. It may be off the board, which counts as an illegal move.

    Raises:
        InputError: `action` is not an integer.
    """
    try:
        square = operator.index(action)  # type: ignore[arg-type]
    except TypeError:
        raise InputError(f"action must be the index of a square, 0 to {SQUARE_COUNT - 1}, not {action!r}") from None
    return square if square.bit_length() < 64 else _MAX_INT64
