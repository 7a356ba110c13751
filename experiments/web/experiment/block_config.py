"""The parts of the TOML schema that several tasks share.

The aliases are the TOML keys. Field names are not accepted in a file, so they can be renamed freely. A field with
`exclude=True` is omitted from the experiment's fingerprint, so it can be edited while the experiment runs.
"""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from experiments.web.common.board_view import serialize_board
from fourinarow_env import Board, InputError

RULES_TEXT = "Take turns to place a stone on any empty square. Four in a row wins: across, down or diagonally."
STANDARD_EARLY_EXIT_TEXT = "Please return the study on the site where you found it."


def _validate_url(url: str) -> str:
    components = urlsplit(url)
    if components.scheme not in ("http", "https") or not components.hostname:
        raise ValueError(f"must be an absolute HTTP or HTTPS URL, not {url!r}")
    return url


def _validate_diagram(diagram: str) -> str:
    try:
        serialize_diagram(diagram)
    except InputError as error:
        raise ValueError(f"is invalid: {error}") from None
    return diagram


def serialize_diagram(diagram: str) -> dict[str, object] | None:
    """Convert the 36 symbols of `diagram` to the board that the page renders, or "" to None."""
    return serialize_board(Board.from_text(diagram)) if diagram else None


Url = Annotated[str, AfterValidator(_validate_url)]
Diagram = Annotated[str, AfterValidator(_validate_diagram)]
Label = Annotated[str, Field(pattern=r"^\w[\w.-]{0,39}$")]
ColumnName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]  # so that a formula can name it
Amount = Annotated[float, Field(ge=0, le=100_000, multiple_of=0.01)]
Seconds = Annotated[float, Field(ge=0.5, le=3600)]


class TomlTable(BaseModel):
    """A table that rejects unknown keys and values of another type."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False)


class BlockConfig(TomlTable):
    """The keys of every `[[block]]`."""

    task: Annotated[str, Field(alias="task")]
    instructions: Annotated[str, Field(alias="instructions", exclude=True)] = ""  # empty for the task's standard text
    groups: Annotated[list[Label], Field(alias="groups")] = []  # empty for every group
    counterbalance_label: Annotated[str, Field(alias="counterbalance")] = ""


class ScreeningBlockConfig(BlockConfig):
    """The keys of a block that can end the session early. Each task has its own default `exit_message`."""

    exit_message: Annotated[str, Field(alias="exit_message", exclude=True)]
    exit_url: Annotated[Url, Field(alias="exit_url", exclude=True)] = ""


class TimedBlockConfig(BlockConfig):
    """The keys of a block of games or trials."""

    time_limits: Annotated[list[Seconds], Field(alias="time_limits")] = []
    is_practice: Annotated[bool, Field(alias="practice")] = False


class ScoredBlockConfig(TimedBlockConfig):
    """The keys of a block in which a game can be won or an answer can be correct."""

    bonus: Annotated[Amount, Field(alias="bonus")] = 0.0

    @model_validator(mode="after")
    def _validate_bonus(self) -> Self:
        if self.bonus and self.is_practice:
            raise ValueError(f"a block with practice = true cannot have bonus = {self.bonus:g}")
        return self
