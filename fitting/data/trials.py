"""Observed moves, with the participant, board and cross-validation fold of each."""

import array
import collections
import dataclasses
import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_list_like

from fourinarow_env.policies.protocols import is_symmetric
from fourinarow_env.rules import count_legal_moves
from fourinarow_env.runtime.array_types import Boards, Bools, Floats, Ints, Squares
from fourinarow_env.runtime.errors import InputError, validate_choices
from fourinarow_env.runtime.rng import derive_seed, make_seeds

DEFAULT_FOLD_COUNT = 5  # for files without a fold column

_FOLDS_SEED_LABEL = "folds"  # determines the folds of saved studies, so it must not change


class ParticipantCondition(NamedTuple):
    """A unit: one participant in one condition. Each fit describes one unit.

    Attributes:
        participant: The participant's id.
        condition: The condition, or "" if the data have none.
    """

    participant: str
    condition: str

    def __str__(self) -> str:
        if self.condition:
            return f"participant {self.participant}, {self.condition}"
        return f"participant {self.participant}"


def assign_unit_folds(unit: ParticipantCondition, move_count: int, seed: int) -> Ints:
    """Partition the `move_count` moves of `unit` into equal folds 1 to 5, using `seed`."""
    unit_seed = derive_seed(seed, _FOLDS_SEED_LABEL, *unit)
    permutation = np.argsort(make_seeds(unit_seed, move_count))
    return 1 + permutation % DEFAULT_FOLD_COUNT


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """N legal moves, as `read_trials` returns them. Index with a mask, a slice or row indices to get a subset.

    Attributes:
        participants: `[N]` ids, as strings.
        conditions: `[N]` strings, which are empty if the data have no conditions.
        folds: `[N]` cross-validation folds, or None if the data have none.
        boards: `[N, 2]` bitboards before the moves.
        moves: `[N]` squares.
        response_times: `[N]` seconds, or NaN where unknown.
        lines: `[N]` line numbers in the source.
        origin: Prefix of the source locations, such as "moves.csv, line": one string, or `[N]` strings.
        is_oriented: False if boards may be rotated by 180 degrees from how they were displayed.
        histories: `[N]` `History` of the player to move, or None until a learner needs them.
    """

    participants: NDArray[np.object_]
    conditions: NDArray[np.object_]
    folds: Ints | None
    boards: Boards
    moves: Squares
    response_times: Floats
    lines: Ints
    origin: str | NDArray[np.object_]
    is_oriented: bool = True
    histories: NDArray[np.object_] | None = None

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate `parts`. Raise `InputError` if there are none, or only some have folds."""
        if not parts:
            raise InputError("parts must have at least one element")
        fold_part_count = sum(part.folds is not None for part in parts)
        if 0 < fold_part_count < len(parts):
            raise InputError(f"only {fold_part_count} of the {len(parts)} parts have folds, so they cannot be joined")
        if len(parts) == 1:
            return parts[0]
        parts = [dataclasses.replace(part, origin=np.full(len(part), part.origin, object)) for part in parts]
        array_names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in array_names}
        return dataclasses.replace(parts[0], **arrays, is_oriented=all(part.is_oriented for part in parts))

    def __len__(self) -> int:
        return len(self.moves)

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return dataclasses.replace(self, **arrays)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"Trials({len(self)} moves by {len(set(self.participants))} participants)"

    def get_location(self, row: int) -> str:
        """Return the source location of `row`, such as "moves.csv, line 3"."""
        origin = self.origin if isinstance(self.origin, str) else self.origin[row]
        return f"{origin} {self.lines[row]}"

    def validate_orientation(self, policy: object) -> None:
        """Raise `InputError` if the boards' orientation is unknown and `policy` is not symmetric."""
        if not (self.is_oriented or is_symmetric(policy)):
            raise InputError(
                f"these bitmasks do not specify which corner of the board is bit 0, and {policy} may depend on it. "
                "Pass --bit-order (in Python, bit_order): low if it is the top left, high if the bottom right"
            )

    def select(self, participants: Iterable[str | int] | str | int | None) -> Self:
        """Select moves by participant.

        Args:
            participants: One id, several ids, or None for all participants.

        Returns:
            Their moves, in the original order.

        Raises:
            InputError: An id is unknown.
        """
        if participants is None:
            return self
        requested = participants if is_list_like(participants) else [participants]
        requested_ids = list(map(str, requested))  # type: ignore[arg-type]
        validate_choices("participant", requested_ids, dict.fromkeys(self.participants))
        return self[pd.Index(self.participants).isin(requested_ids)]

    def get_rows_by_unit(self) -> dict[ParticipantCondition, Ints]:
        """Return the row indices of each unit, with the units in order of first appearance."""
        # A list of Python integers would take five times the memory.
        rows_by_unit: dict[tuple[str, str], array.array[int]] = collections.defaultdict(lambda: array.array("q"))
        for row, unit in enumerate(zip(self.participants, self.conditions, strict=True)):
            rows_by_unit[unit].append(row)
        return {ParticipantCondition(*unit): np.asarray(rows, np.int64) for unit, rows in rows_by_unit.items()}

    def assign_folds(self, seed: int) -> Ints:
        """Return `folds` if present. Otherwise partition each unit's moves into equal folds 1 to 5, using `seed`."""
        if self.folds is not None:
            return self.folds
        folds = np.empty(len(self), np.int64)
        for unit, rows in self.get_rows_by_unit().items():
            folds[rows] = assign_unit_folds(unit, len(rows), seed)
        return folds

    def compute_chance_nll(self) -> float:
        """Return the negative log-likelihood per move of a uniform choice among the legal moves."""
        return float(np.log(count_legal_moves(self.boards)).mean())

    def compute_digest(self) -> str:
        """Return the SHA-256 of the boards, moves and folds, which is independent of the file's layout."""
        columns = [self.boards, self.moves]
        if self.folds is not None:
            columns.append(self.folds)
        return hashlib.sha256(np.column_stack(columns).astype("<i8").tobytes()).hexdigest()
