"""The blocks that each participant runs: random assignment to groups, and counterbalanced orders."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from experiments.web.experiment.block_config import BlockConfig
from fourinarow_env import InputError

type Order = list[int]  # indices of blocks in the TOML file


class Assignment(NamedTuple):
    """A cell of the design.

    Attributes:
        group: The between-participant condition, or "" if the experiment has none.
        order_index: Index of the order of blocks, among those of the group.
    """

    group: str
    order_index: int


def build_orders(blocks: Sequence[BlockConfig], group: str) -> list[Order]:
    """List the orders of the blocks of one group.

    Consecutive blocks with the same `counterbalance` label form a section. The sections exchange their positions by
    the rows of a balanced Latin square, and all other blocks keep theirs.

    Args:
        blocks: All blocks of the experiment.
        group: The group, or "" if the experiment has none.

    Returns:
        One order per row of the square.

    Raises:
        InputError: The group has no block, or the blocks of a label are not consecutive, or there is only one label.
    """
    block_indices = [index for index, block in enumerate(blocks) if not block.groups or group in block.groups]
    if not block_indices:
        raise InputError(f"group {group!r} has no block")
    runs = itertools.groupby(block_indices, lambda index: blocks[index].counterbalance_label)
    slots = [(label, list(indices)) for label, indices in runs]
    labels = [label for label, _ in slots if label]
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"the blocks with counterbalance = {label!r} must be consecutive")
    if len(labels) == 1:
        raise InputError(f"counterbalance = {labels[0]!r} is the only label: give another to the blocks to exchange")

    sections = [indices for label, indices in slots if label]
    orders = []
    for row in _build_balanced_latin_square(len(sections)):
        permuted_sections = (sections[section_index] for section_index in row)
        orders.append([index for label, indices in slots for index in (next(permuted_sections) if label else indices)])
    return orders


def _build_balanced_latin_square(size: int) -> list[list[int]]:
    """Return a Williams design: each item is equally often at each position, and directly after each other item."""
    if size == 0:
        return [[]]
    first_row = [(column + 1) // 2 if column % 2 else -(column // 2) for column in range(size)]  # 0, 1, -1, 2, -2, ...
    rows = [[(item + shift) % size for item in first_row] for shift in range(size)]
    if size % 2:
        rows += [row[::-1] for row in rows]
    return rows


def sample_assignment(
    orders_by_group: dict[str, list[Order]], counts: Counter[Assignment], rng: np.random.Generator
) -> Assignment:
    """Sample one of the smallest groups, and one of its least used orders.

    Args:
        orders_by_group: The result of `build_orders` for each group.
        counts: The number of participants in each cell.
        rng: The generator that breaks ties.

    Returns:
        The next participant's cell.
    """
    group_sizes = {group: sum(counts[cell] for cell in counts if cell.group == group) for group in orders_by_group}
    group = _sample_minimum(group_sizes, rng)
    cells = [Assignment(group, order_index) for order_index in range(len(orders_by_group[group]))]
    return _sample_minimum({cell: counts[cell] for cell in cells}, rng)


def _sample_minimum[Key](counts: dict[Key, int], rng: np.random.Generator) -> Key:
    min_count = min(counts.values())
    candidates = [key for key, count in counts.items() if count == min_count]
    return candidates[rng.integers(len(candidates))]
