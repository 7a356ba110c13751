"""The stored state of one participant's session, and the state that two paired participants share."""

import json
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

import agents
from fourinarow_env.runtime.rng import derive_seed

# The phases that are not specific to a task. Each task names its others.
INTRO = "intro"  # the first screen of a block
PAIRING = "pairing"  # waiting for a partner
WAITING = "waiting"  # waiting for the partner's step
DONE = "done"  # the end of the block when a task returns it, and of the experiment when it is stored

type EarlyExit = Literal["declined", "screened_out"]


class _StoredModel(BaseModel):
    """An immutable record. The aliases are its JSON keys in the database. Python code uses only the field names."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_by_name=True, validate_by_alias=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Deserialize the result of `to_json`, or raise `ValidationError`."""
        return cls.model_validate(json.loads(text), by_alias=True, by_name=False)

    def to_json(self) -> str:
        """Serialize the stored fields."""
        return json.dumps(self.model_dump(by_alias=True))

    def replace_fields(self, **changes: object) -> Self:
        """Return a copy with `changes` by field name, or raise `ValidationError` if a name or a value is invalid."""
        return self.model_validate(vars(self) | changes)


class Match(_StoredModel):
    """A series of games between two participants.

    Attributes:
        players: Their IDs. The first is Black in the first game.
        seed: The seed of the games' time limits.
        has_started: Whether both players have confirmed that they are ready for the first game.
        game_index: Index of the current game.
        moves: The squares played in the current game.
        winner: Its result, once it is over: BLACK, WHITE or DRAWN.
        is_timeout: Whether it was lost on time.
        elapsed_seconds: Playing time in all the games.
        ready_players: The players who are ready for the next game.
        absent_player: The player who stopped responding, which ends the match.
    """

    players: Annotated[list[str], Field(alias="players")]
    seed: Annotated[int, Field(alias="seed")]
    has_started: Annotated[bool, Field(alias="started")] = False
    game_index: Annotated[int, Field(alias="game")] = 0
    moves: Annotated[list[int], Field(alias="moves")] = []
    winner: Annotated[int | None, Field(alias="winner")] = None
    is_timeout: Annotated[bool, Field(alias="timeout")] = False
    elapsed_seconds: Annotated[float, Field(alias="seconds")] = 0.0
    ready_players: Annotated[list[str], Field(alias="ready")] = []
    absent_player: Annotated[str | None, Field(alias="absent")] = None

    @property
    def is_playing(self) -> bool:
        """Whether a game has started and is not over."""
        return self.has_started and self.winner is None

    def start_next_game(self) -> Self:
        """Return the match before the first move of its next game, which may be its first."""
        game_index = self.game_index + 1 if self.has_started else 0
        return self.replace_fields(
            has_started=True, game_index=game_index, moves=[], winner=None, is_timeout=False, ready_players=[]
        )


class BlockState(_StoredModel):
    """The part of a session's state that is reset when a block starts.

    Attributes:
        phase: The kind of screen that awaits an answer.
        trial_index: Index of the current game, trial or attempt.
        elapsed_seconds: Playing time.
        opponent: Name of the opponent in the current game.
        moves: The squares played in the current game.
        response_delay: Seconds by which the page delays the opponent's last move.
        reward: The participant's result, once the game or trial is over.
        match_id: The key of `match` in the database.
        match: The state that is shared with a partner. It is stored apart.
    """

    phase: Annotated[str, Field(alias="phase")] = INTRO
    trial_index: Annotated[int, Field(alias="number")] = 0
    elapsed_seconds: Annotated[float, Field(alias="seconds")] = 0.0
    opponent: Annotated[str, Field(alias="opponent")] = ""
    moves: Annotated[list[int], Field(alias="moves")] = []
    response_delay: Annotated[float, Field(alias="thinking")] = 0.0
    reward: Annotated[int, Field(alias="reward")] = 0
    match_id: Annotated[str | None, Field(alias="match_id")] = None
    match: Annotated[Match | None, Field(exclude=True)] = None


class SessionState(BlockState):
    """Everything needed to resume a participant's session.

    Attributes:
        step: Number of stored transitions.
        block_index: Index of the current block in the TOML file.
        level: The staircase level.
        group: The between-participant condition, or "" if the experiment has none.
        order_index: Index of the order of blocks, among those of the group.
        link_parameters: The parameters of the participant's link that the experiment keeps.
        bonus: The amount earned.
        early_exit: Why the session ended before its last block, if it did.
        participant_id: The participant's ID. It is stored apart.
        seed: The participant's seed. It is derived from the experiment's, and is not stored.
    """

    step: Annotated[int, Field(alias="step")] = 0
    block_index: Annotated[int, Field(alias="block")] = 0
    level: Annotated[int, Field(alias="level")] = agents.Staircase().level
    group: Annotated[str, Field(alias="group")] = ""
    order_index: Annotated[int, Field(alias="order")] = 0
    link_parameters: Annotated[dict[str, str], Field(alias="link")] = {}
    bonus: Annotated[float, Field(alias="bonus")] = 0.0
    early_exit: Annotated[EarlyExit | None, Field(alias="exit")] = None
    participant_id: Annotated[str, Field(exclude=True)] = ""
    seed: Annotated[int, Field(exclude=True)] = 0

    @property
    def status(self) -> str:
        """One of "unfinished", "finished", "declined" and "screened_out"."""
        return self.early_exit or ("finished" if self.phase == DONE else "unfinished")

    def start_block(self, block_index: int) -> Self:
        """Return the state on the first screen of the block at `block_index`."""
        return self.replace_fields(block_index=block_index, **vars(BlockState()))

    def make_rng(self, seed_label: str, draw_index: int = 0) -> np.random.Generator:
        """Create the generator that `seed_label` and `draw_index` name, for this participant and block."""
        return np.random.default_rng(derive_seed(self.seed, seed_label, self.block_index, draw_index))
