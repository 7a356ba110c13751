"""The four symmetries of the board: the identity, two reflections and the rotation by 180 degrees."""

import numpy as np

from fourinarow_env.rules.core import COLUMN_COUNT, ROW_COUNT, SQUARE_COUNT
from fourinarow_env.runtime.array_types import Boards, Bools, Ints

_GRID = np.arange(SQUARE_COUNT).reshape(ROW_COUNT, COLUMN_COUNT)

# [4, 36]: the image of each square under each symmetry. The first is the identity, and each is its own inverse.
SYMMETRY_PERMUTATIONS = np.array([_GRID, _GRID[::-1], _GRID[:, ::-1], _GRID[::-1, ::-1]]).reshape(4, SQUARE_COUNT)


def apply_symmetries(boards: Boards) -> Ints:
    """Return the `[N, 4, 2]` images of `[N, 2]` `boards` under each of `SYMMETRY_PERMUTATIONS`."""
    images = np.zeros((len(boards), len(SYMMETRY_PERMUTATIONS), 2), np.int64)
    for square in range(SQUARE_COUNT):
        images |= (boards >> square & 1)[:, None] << SYMMETRY_PERMUTATIONS[:, square, None]
    return images


def canonicalise_boards(boards: Boards) -> Boards:
    """Return the lexicographically smallest image of each of `[N, 2]` `boards`, so that symmetric boards are equal."""
    images = apply_symmetries(boards)
    smallest_indices = np.lexsort((images[..., 1], images[..., 0]))[:, 0]
    return images[np.arange(len(boards)), smallest_indices]


def find_distinct_boards(boards: Boards) -> tuple[Boards, Ints]:
    """Return the distinct canonical images of `[N, 2]` `boards`, and the `[N]` index of each board's image in them."""
    return np.unique(canonicalise_boards(boards), axis=0, return_inverse=True)


def find_symmetries(boards: Boards, images: Boards) -> Bools:
    """Return the `[N, 4]` mask of the symmetries that map each of `[N, 2]` `boards` to its row of `images`."""
    return np.all(apply_symmetries(boards) == images[:, None], axis=2)


def rotate_180(bitboards: Ints) -> Ints:
    """Rotate `bitboards` of any shape by 180 degrees, which maps square t to square 35 - t."""
    rotated = np.zeros_like(bitboards)
    for square in range(SQUARE_COUNT):
        rotated |= (bitboards >> square & 1) << (SQUARE_COUNT - 1 - square)
    return rotated
