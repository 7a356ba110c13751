"""The interface of a task. Each module in `tasks` implements it, and has a counterpart in `static/experiment/tasks`."""

import abc
import dataclasses
import reprlib
from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from experiments.web.experiment.block_config import BlockConfig
from experiments.web.experiment.state import SessionState
from fourinarow_env import InputError

TIME_DECIMALS = 4  # of the seconds that records store

type JsonObject = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Answer:
    """What the page reports about one screen.

    Attributes:
        value: Any JSON value, which the task must validate. None continues from a message, or reports a timeout.
        seconds: The time for which the screen was displayed.
        is_interrupted: Whether the page was reloaded, so that `seconds` is not a valid response time.
        dwell_times: Seconds that the cursor spent on each of the 36 squares, if it was tracked.
    """

    value: Any = None
    seconds: float = 0.0
    is_interrupted: bool = False
    dwell_times: list[float] | None = None

    def is_timeout(self, time_limit: float | None) -> bool:
        """Return whether no answer was given within `time_limit`, which is None for no limit."""
        return time_limit is not None and (self.value is None or self.seconds >= time_limit)

    def get_integer(self, choices: Collection[int]) -> int:
        """Return the value, or raise `InputError` unless it is one of `choices`."""
        return validate_integer_choice("answer", self.value, choices)

    def get_list(self, length: int) -> list[object]:
        """Return the value, or raise `InputError` unless it is a list of `length` items."""
        if not isinstance(self.value, list) or len(self.value) != length:
            raise InputError(f"answer must be a list of {length} values, not {reprlib.repr(self.value)}")
        return self.value


def validate_integer_choice(name: str, value: object, choices: Collection[int]) -> int:
    """Return `value`, or raise an `InputError` that mentions `name` unless it is an integer in `choices`."""
    if type(value) is not int or value not in choices:
        raise InputError(f"{name} must be one of {reprlib.repr(list(choices))}, not {reprlib.repr(value)}")
    return value


class Transition(NamedTuple):
    """The result of one step.

    Attributes:
        state: The next state. The phase DONE ends the block.
        record: What to store about the step. The session reads `score`, from 0 to 1, to compute the bonus. The export
            reads `score`, `timeout` and `ending` of every task.
    """

    state: SessionState
    record: JsonObject


class Task[Config: BlockConfig](abc.ABC):
    """One block of an experiment: a deterministic state machine that starts in the phase INTRO.

    Attributes:
        config_type: The schema of the task's `[[block]]` table.
        config: That table.
    """

    config_type: ClassVar[type[BlockConfig]]

    def __init__(self, config: Config, directory: Path) -> None:
        """Load the files that `config` names, relative to `directory`, or raise `InputError`."""
        self.config = config

    @abc.abstractmethod
    def build_view(self, state: SessionState) -> JsonObject:
        """Return what the page needs to display `state`. It must contain no solution, later trial or player's name."""

    @abc.abstractmethod
    def apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        """Advance `state` by `answer`, or raise `InputError` if that is invalid in the current phase."""

    def apply_wait(self, state: SessionState, waited_seconds: float) -> Transition | None:
        """Advance a `state` that has waited `waited_seconds` for another participant, or return None to wait on."""
        return None

    def get_design(self) -> JsonObject:
        """Return what determines the trials beyond `config`, such as the contents of its files, for the fingerprint."""
        return {}

    def get_participant_column_names(self) -> list[str]:
        """Return the names that `config` gives to columns of the table of participants."""
        return []

    def is_slow(self) -> bool:
        """Return whether `apply_answer` can take more than a few milliseconds, and so needs a thread of its own."""
        return False

    def warm_up(self) -> None:  # noqa: B027 (it is optional)
        """Do the slow initialisation that the first participant would otherwise wait for."""

    @staticmethod
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        """Convert the `records` of all blocks of this task, which may be none, to tables by attribute of `Export`."""
        return {}

    @staticmethod
    def summarise_participant(records: list[JsonObject]) -> JsonObject:
        """Convert one participant's `records` of this task to cells of their row in the table of participants."""
        return {}
