"""The hyperparameters that both algorithms have, and the validation of all hyperparameters."""

import dataclasses
from numbers import Integral, Real
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, create_model

from fitting.storage import format_validation_error
from fourinarow_env import InputError


def _convert_integer(value: object) -> int:
    """Convert any integer, including NumPy's, to an int. Reject booleans, floats and strings."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"must be an integer, not {value!r}")
    return int(value)


def _validate_real(value: object) -> object:
    """Accept any real number, including NumPy's. Reject booleans and strings, which pydantic would convert."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(f"must be a number, not {value!r}")
    return value


Integer = Annotated[int, BeforeValidator(_convert_integer)]
Number = Annotated[float, BeforeValidator(_validate_real)]
Fraction = Annotated[Number, Field(ge=0, le=1)]
RoundCount = Annotated[Integer, Field(ge=0, le=16)]
BatchSize = Annotated[Integer, Field(ge=2, le=65536)]
EpochCount = Annotated[Integer, Field(ge=1, le=100)]
GameCount = Annotated[Integer, Field(ge=2, le=10**6)]


@dataclasses.dataclass(frozen=True)
class BaseSettings:
    """Training hyperparameters. Their names, and those of the subclasses, are keys in `checkpoint.npz`.

    A step is one move by the agent. A rollout is `rollout_steps` steps on each board, followed by an update.

    Attributes:
        channels: The size of the state of a square or a line in the network.
        rounds: The number of rounds of message passing between squares and lines.
        boards: The number of parallel games.
        rollout_steps: Steps per board in a rollout.
        batch_size: Steps per gradient update. It must divide `boards * rollout_steps`.
        epochs: Passes over each rollout.
        learning_rate: The initial learning rate.
        halving_steps: The learning rate is a half after this many steps, a third after twice as many, and so on.
        evaluation_games: Games against each opponent for a point on the learning curve. It must be even.

    Raises:
        InputError: A value has the wrong type, is out of range or is inconsistent with another.
    """

    channels: Annotated[Integer, Field(ge=1, le=512)] = 32
    rounds: RoundCount = 2
    boards: Annotated[Integer, Field(ge=1, le=16384)] = 256
    rollout_steps: Annotated[Integer, Field(ge=20, le=512)] = 32
    batch_size: BatchSize = 512
    epochs: EpochCount = 1
    learning_rate: Fraction = 0.003
    halving_steps: Annotated[Integer, Field(ge=1, le=10**18)] = 1_000_000
    evaluation_games: GameCount = dataclasses.field(default=1000, kw_only=True)

    def __post_init__(self) -> None:
        for name, value in self._validate_fields():
            object.__setattr__(self, name, value)
        if self.steps_per_rollout % self.batch_size:
            raise InputError(
                f"batch_size must divide boards × rollout_steps = {self.steps_per_rollout}, but is {self.batch_size}"
            )
        if self.evaluation_games % 2:
            raise InputError(f"evaluation_games must be even, for the two colours, not {self.evaluation_games}")

    @property
    def steps_per_rollout(self) -> int:
        """The number of steps in a rollout, over all boards."""
        return self.boards * self.rollout_steps

    def compute_learning_rate(self, step_count: int) -> float:
        """Return the rate after `step_count` steps. It ignores time, so a run can be repeated and extended."""
        return self.learning_rate / (1 + step_count / self.halving_steps)

    def make_divergence_error(self) -> InputError:
        """Return the error for a run whose outputs are no longer finite."""
        return InputError(
            f"training diverged with learning_rate={self.learning_rate} and "
            f"rounds={self.rounds}. Start again with a lower value of either"
        )

    def dump_values(self) -> dict[str, object]:
        """Return the values by their keys in `checkpoint.npz`."""
        return self._validate_fields().model_dump()

    def _validate_fields(self) -> BaseModel:
        """Validate each field against its annotation, and return the values as built-in ints and floats."""
        try:
            return _make_schema(type(self)).model_validate(vars(self))
        except ValidationError as error:
            raise InputError(format_validation_error(error)) from None


def _make_schema(settings_class: type[BaseSettings]) -> type[BaseModel]:
    """Mirror a standard dataclass, which lets callers use positional arguments and `dataclasses.replace`."""
    # A checkpoint lists the keyword-only settings last.
    ordered_fields = sorted(dataclasses.fields(settings_class), key=lambda field: field.kw_only is True)
    fields = {field.name: field.type for field in ordered_fields}
    return create_model("SettingsSchema", **fields)  # type: ignore[arg-type]
