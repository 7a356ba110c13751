"""The validated content of one or more data files."""

import dataclasses

import pandas as pd

from fitting.data.trials import Trials
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Bools, Floats

TIME_UNITS_PER_SECOND = {"s": 1.0, "ms": 1000.0}
BIT_ORDERS = ("low", "high")  # which end of a bitmask is square 0


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Everything that `read_dataset` read. Models are fitted to the subset `trials`.

    Attributes:
        moves: All N legal moves, human and computer, in file order.
        is_computer_move: `[N]` mask of the computers' moves.
        precedes_timeout: `[N]` mask of the moves after which the next player ran out of time.
        unscaled_times: `[N]` response times whose unit is unknown, and NaN elsewhere.
        timeout_count: The number of timeouts.
        judgements: Two-alternative choices or evaluations, if the files contain those instead of games.
        notes: The detected layout, and what was assumed or omitted.
        skipped: The location and cause of each invalid row, practice game or file that was not read.
        has_assumptions: Whether `notes` reports anything other than that the layout is the native one.
    """

    moves: Trials
    is_computer_move: Bools
    precedes_timeout: Bools
    unscaled_times: Floats
    timeout_count: int
    judgements: pd.DataFrame | None
    notes: list[str]
    skipped: list[str]
    has_assumptions: bool

    @property
    def trials(self) -> Trials:
        """The human moves. Raises `InputError` if there are none."""
        if self.judgements is not None:
            raise InputError("these are choices or evaluations, not moves in games. `convert` writes them as a table")
        if self.is_computer_move.all():
            raise InputError("the data set has no human moves")
        return self.moves[~self.is_computer_move] if self.is_computer_move.any() else self.moves

    def __repr__(self) -> str:
        return f"Dataset({self.format_summary()})"

    def format_summary(self) -> str:
        """Return the non-zero counts of responses, participants, timeouts and skipped rows in one line."""
        if self.judgements is not None:
            kind = "choices" if "choice" in self.judgements else "evaluations"
            counts = {kind: len(self.judgements), "participants": self.judgements.participant.nunique()}
        else:
            participants = self.moves.participants[~self.is_computer_move]
            counts = {"human moves": len(participants), "participants": len(set(participants))}
        counts["computer moves"] = int(self.is_computer_move.sum())
        counts["timeouts"] = self.timeout_count
        counts["skipped"] = len(self.skipped)
        return ", ".join(f"{name}: {count:,}" for name, count in counts.items() if count)
