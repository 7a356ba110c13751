"""What games against the computer and games between participants have in common."""

from typing import Annotated, Self

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from experiments.web.common.board_view import serialize_board
from experiments.web.experiment.block_config import ScoredBlockConfig
from experiments.web.experiment.task import Answer, JsonObject
from fourinarow_env import Board

MAX_GAMES_PER_BLOCK = 1000
MOVE = "move"  # the phase in which it is the participant's turn
GAME_OVER = "over"

_MAX_COUNTED_MOVE_SECONDS = 120  # so that a participant's break does not consume a block's playing time


def _preserve_number_type(value: float, validate: ValidatorFunctionWrapHandler) -> float:
    """Validate a number without converting an int to a float: `5` and `5.0` have different fingerprints."""
    validate(value)
    return value


_Minutes = Annotated[float, Field(ge=0.01, le=1000), WrapValidator(_preserve_number_type)]


class GameSeriesConfig(ScoredBlockConfig):
    """The keys of a block of games. At least one of `game_count` and `minutes` is set."""

    game_count: Annotated[int | None, Field(alias="games", ge=1, le=MAX_GAMES_PER_BLOCK)] = None
    minutes: Annotated[_Minutes | None, Field(alias="minutes")] = None
    condition: Annotated[str, Field(alias="condition")] = ""

    @model_validator(mode="after")
    def _validate_length(self) -> Self:
        if self.game_count is None and self.minutes is None:
            raise ValueError(f"task {self.task!r} requires the key 'games' or 'minutes'")
        return self

    def is_last_game(self, game_index: int, elapsed_seconds: float) -> bool:
        """Return whether the block ends with the game at `game_index`, after `elapsed_seconds` of playing time."""
        is_time_exhausted = self.minutes is not None and elapsed_seconds >= 60 * self.minutes
        return is_time_exhausted or game_index + 1 == (self.game_count or MAX_GAMES_PER_BLOCK)

    def build_game_view(self, game_index: int, moves: list[int]) -> JsonObject:
        """Return the board after `moves`, and the progress through the block at `game_index`."""
        return {
            "board": serialize_board(build_board(moves), moves[-1] if moves else None),
            "number": game_index + 1,
            "of": None if self.minutes else self.game_count,
        }


def build_board(moves: list[int]) -> Board:
    """Return the board after `moves`. They must be legal, so this is faster than `Board.from_moves`."""
    return Board(sum(1 << square for square in moves[::2]), sum(1 << square for square in moves[1::2]))


def get_playing_seconds(answer: Answer) -> float:
    """Return the time that `answer` adds to a block's playing time."""
    return min(answer.seconds, _MAX_COUNTED_MOVE_SECONDS)


def build_move_record(board: Board, answer: Answer, *, is_timeout: bool) -> JsonObject:
    """Return `board` and the square that `answer` plays on it, which is None if `is_timeout`.

    Raises:
        InputError: The move is illegal.
    """
    square = None if is_timeout else answer.get_integer(board.legal_moves)
    return {"black": board.black, "white": board.white, "answer": square, "timeout": is_timeout}
