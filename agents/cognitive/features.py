"""Features of arbitrary shape: parsing of their text form, and enumeration of their placements on the board."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.cognitive.kernel.shapes import MAX_PLACEMENTS
from agents.heuristic.parameters import WEIGHT_RANGE
from fourinarow_env.rules import COLUMN_COUNT, ROW_COUNT, SQUARE_COUNT
from fourinarow_env.rules.symmetry import rotate_180
from fourinarow_env.runtime.array_types import Bools, Ints
from fourinarow_env.runtime.errors import InputError, validate_integer, validate_number

_MAX_SHAPE_SIZE = 2 * COLUMN_COUNT  # in rows or columns


class Placement(NamedTuple):
    """One shape at one location on the board.

    Attributes:
        stones: The bitboard of the squares that the player must occupy.
        spaces: The bitboard of the shape's spaces that lie on the board.
        min_empty_count: The number of those spaces that must be empty.
    """

    stones: int
    spaces: int
    min_empty_count: int


@dataclasses.dataclass(frozen=True)
class Feature:
    """A pattern that adds `weight` to a player's heuristic value wherever it occurs on the board.

    Attributes:
        shapes: Strings such as "XX/Xo", with "/" between rows. X is the player's stone, o a space, and . any square.
        weight: The value of each occurrence.
        empty: The number of spaces that must be on the board and empty, or None for all of them.
        turned: Whether to include each shape's rotations and reflections.
        drop_rate: The probability that a placement is ignored for one move, or None for the model's `drop_rate`.

    Raises:
        InputError: A shape is malformed, no shape fits on the board, or a number is out of range.
    """

    shapes: Sequence[str]
    weight: float
    _: dataclasses.KW_ONLY
    empty: int | None = None
    turned: bool = False
    drop_rate: float | None = None

    def __post_init__(self) -> None:
        shapes = (self.shapes,) if isinstance(self.shapes, str) else tuple(self.shapes)
        object.__setattr__(self, "shapes", shapes)
        object.__setattr__(self, "weight", validate_number("Feature.weight", self.weight, *WEIGHT_RANGE))
        if self.drop_rate is not None:
            validate_number("Feature.drop_rate", self.drop_rate, 0, 1)
        if self.empty is not None:
            validate_integer("Feature.empty", self.empty, minimum=0)
        if not self.placements:
            raise InputError(f"the feature with shapes={self.shapes} has no valid placement on the board")

    @property
    def placements(self) -> tuple[Placement, ...]:
        """Every distinct placement of the shapes."""
        return _enumerate_placements(tuple(self.shapes), self.empty, self.turned)

    @property
    def symmetric(self) -> bool:
        """Whether the set of placements is invariant under rotation of the board by 180 degrees."""
        stones, spaces, min_empty_counts = np.array(self.placements, np.int64).T
        rotated_placements = np.column_stack([rotate_180(stones), rotate_180(spaces), min_empty_counts])
        return {Placement(*row) for row in rotated_placements.tolist()} == set(self.placements)


def _parse_shape(shape: object) -> NDArray[np.str_]:
    """Convert the text form of `shape` to a grid of characters."""
    rows = str(shape).split("/")
    characters = set("".join(rows))
    is_rectangular = len({len(row) for row in rows}) == 1
    if not (is_rectangular and characters <= set("Xo.") and "X" in characters):
        raise InputError(
            "a shape must be rows of equal length, separated by '/', of the characters 'X', 'o' and '.', "
            f"with at least one 'X', not {shape!r}"
        )
    if max(len(rows), len(rows[0])) > _MAX_SHAPE_SIZE:
        raise InputError(f"a shape must have at most {_MAX_SHAPE_SIZE} rows and columns, got {shape!r}")
    return np.array([list(row) for row in rows])


def _to_bitboard(coordinates: Ints) -> int:
    """Convert `[N, 2]` rows and columns to a bitboard, omitting those outside the board."""
    return sum(
        1 << (COLUMN_COUNT * row + column)
        for row, column in coordinates.tolist()
        if 0 <= row < ROW_COUNT and 0 <= column < COLUMN_COUNT
    )


@functools.lru_cache(maxsize=64)
def _enumerate_placements(shapes: tuple[str, ...], empty: int | None, turned: bool) -> tuple[Placement, ...]:
    grids = [_parse_shape(shape) for shape in shapes]
    if turned:
        reflections = [reflection for grid in grids for reflection in (grid, grid.T)]
        grids = [np.rot90(grid, rotation_count) for grid in reflections for rotation_count in range(4)]
    placements = []
    # Column-major order keeps the placements on one square close together in the kernel's bit sets.
    for column, row, grid in itertools.product(range(COLUMN_COUNT), range(ROW_COUNT), grids):
        stone_coordinates = np.argwhere(grid == "X")
        space_coordinates = np.argwhere(grid == "o")
        offset = np.array([row, column]) - stone_coordinates[0]
        min_empty_count = len(space_coordinates) if empty is None else empty
        stones = _to_bitboard(stone_coordinates + offset)
        spaces = _to_bitboard(space_coordinates + offset)
        if stones.bit_count() == len(stone_coordinates) and spaces.bit_count() >= min_empty_count:
            placements.append(Placement(stones, spaces, min_empty_count))
    return tuple(dict.fromkeys(placements))


def validate_features(features: Sequence[Feature]) -> None:
    """Raise `InputError` unless `features` are `Feature` instances with at most MAX_PLACEMENTS placements in total."""
    if not all(isinstance(feature, Feature) for feature in features):
        raise InputError(f"features must be a list of agents.Feature, not {features!r}")
    placement_count = sum(len(feature.placements) for feature in features)
    if placement_count > MAX_PLACEMENTS:
        raise InputError(f"features must have at most {MAX_PLACEMENTS:,} placements in total, not {placement_count:,}")


def fill_shapes(shapes: np.void, features: Sequence[Feature], default_drop_rate: float) -> None:
    """Write `features` to `shapes`, a zeroed `Shapes` record, with `default_drop_rate` for those without a rate."""
    placement_count = 0
    for feature in features:
        rows = slice(placement_count, placement_count + len(feature.placements))
        stones, spaces, min_empty_counts = np.transpose(feature.placements)
        shapes["stones"][rows] = stones
        shapes["spaces"][rows] = spaces
        shapes["min_empty_counts"][rows] = min_empty_counts
        shapes["weights"][rows] = feature.weight
        shapes["drop_rates"][rows] = default_drop_rate if feature.drop_rate is None else feature.drop_rate
        placement_count = rows.stop
    shapes["placement_count"] = placement_count
    shapes["placements_by_stone"] = _index_by_square(shapes["stones"])
    shapes["placements_by_space"] = _index_by_square(shapes["spaces"])
    shapes["small_placements"] = _to_bit_sets(np.bitwise_count(shapes["stones"]) < 3)


def _index_by_square(bitboards: Ints) -> Ints:
    """Return for each square the bit set, in 64-bit words, of the indices of the `bitboards` that contain it."""
    return _to_bit_sets((bitboards >> np.arange(SQUARE_COUNT)[:, None] & 1) == 1)


def _to_bit_sets(is_member: Bools) -> Ints:
    """Pack the last axis of `is_member` into 64-bit words."""
    return np.packbits(is_member, axis=-1, bitorder="little").view("<i8")


def make_triangle_feature(weight: float) -> Feature:
    """Make the thesis's triangle feature with `weight`, in the twelve shapes that the authors' program uses."""
    right_shapes = ("..oo/..X./oXXo/o.o.", "oo../.X../oXXo/.o.o", ".o.o/oXXo/.X../oo..", "o.o./oXXo/..X./..oo")
    wedge_shapes = (".Xoo/ooX./.Xoo", "ooX./.Xoo/ooX.", ".o./XoX/oXo/o.o", "o.o/oXo/XoX/.o.")
    obtuse_shapes = ("...o/ooXX/.Xoo/o...", "o.../XXoo/ooX./...o", ".o.o/.oX./.Xo./oXo.", "oXo./.Xo./.oX./.o.o")
    return Feature((*right_shapes, *wedge_shapes, *obtuse_shapes), weight, empty=3)
