"""Games between two participants (section 2.6.1 of the thesis).

The two share a `Match`. A step changes only the match and the state of the participant who takes it, so the other
participant's page polls the server until `apply_wait` finds that their phase has changed.
"""

from typing import Annotated, Self, override

import pandas as pd
from pydantic import Field, model_validator

from experiments.web.experiment.block_config import RULES_TEXT, Seconds
from experiments.web.experiment.game_rules import (
    GAME_OVER,
    MOVE,
    GameSeriesConfig,
    build_board,
    build_move_record,
    get_playing_seconds,
)
from experiments.web.experiment.state import DONE, INTRO, PAIRING, WAITING, Match, SessionState
from experiments.web.experiment.tables import label_conditions, make_game_move_table, make_game_table
from experiments.web.experiment.task import Answer, JsonObject, Task, Transition
from experiments.web.experiment.time_limits import sample_time_limit
from fourinarow_env import InputError
from fourinarow_env.rules import DRAWN

_STANDARD_INSTRUCTIONS = f"You will play against another participant. {RULES_TEXT}"
_MATCHED = "matched"  # the phase that announces the first game, so that its clock surprises nobody
_CANCELLED = "cancelled"  # the phase that explains why the block ends early
_MIN_TIMEOUT_MARGIN_SECONDS = 5  # for network latency, so that a move within the time limit never counts as leaving


class PairedGamesConfig(GameSeriesConfig):
    """The keys of the task `paired_games`."""

    pairing_timeout: Annotated[Seconds, Field(alias="pairing_timeout", exclude=True)] = 300.0
    partner_timeout: Annotated[Seconds, Field(alias="partner_timeout", exclude=True)] = 120.0

    @model_validator(mode="after")
    def _validate_partner_timeout(self) -> Self:
        if self.time_limits and self.partner_timeout < max(self.time_limits) + _MIN_TIMEOUT_MARGIN_SECONDS:
            raise ValueError(
                f"partner_timeout must be at least {_MIN_TIMEOUT_MARGIN_SECONDS} seconds above the time limit of "
                f"{max(self.time_limits):g}, not {self.partner_timeout:g}"
            )
        return self


class PairedGamesTask(Task[PairedGamesConfig]):
    """A series of games with one partner, in which the colours alternate."""

    config_type = PairedGamesConfig

    @override
    def build_view(self, state: SessionState) -> JsonObject:
        if state.phase == INTRO:
            return {"text": self.config.instructions or _STANDARD_INSTRUCTIONS, "timeout": self.config.partner_timeout}
        if state.phase == _CANCELLED:
            return {"ending": _get_ending(state)}
        match = state.match
        if match is None:
            return {"timeout": self.config.pairing_timeout}
        view = self.config.build_game_view(match.game_index, match.moves)
        view |= self._describe_game(state, match, match.game_index)
        view["playing"] = match.is_playing
        if state.phase == GAME_OVER and not self._is_last_game(match):
            view["next"] = self._describe_game(state, match, match.game_index + 1)
        return view | {"reward": _get_reward(state, match), "timeout": self.config.partner_timeout}

    @override
    def apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        if state.phase == INTRO:
            return Transition(state.replace_fields(phase=PAIRING), {})
        if state.phase == _CANCELLED:
            return Transition(state.replace_fields(phase=DONE), {})
        match = state.match
        if match is None or state.phase == WAITING:
            raise InputError(f"step {state.step} waits for another participant, so it accepts no answer")
        if state.phase == GAME_OVER and self._is_last_game(match):
            return Transition(state.replace_fields(phase=DONE), {})
        if state.phase in (_MATCHED, GAME_OVER):
            return self._confirm_readiness(state, match)
        if match.absent_player:
            return self._synchronise(state, match)
        return self._play_move(state, match, answer)

    @override
    def apply_wait(self, state: SessionState, waited_seconds: float) -> Transition | None:
        if state.phase == PAIRING and waited_seconds >= self.config.pairing_timeout:
            return Transition(state.replace_fields(phase=_CANCELLED), {"ending": _get_ending(state)})
        match = state.match
        if match is None or state.phase != WAITING:
            return None
        if _get_phase(state, match) != WAITING:
            return self._synchronise(state, match)
        if waited_seconds >= self.config.partner_timeout:
            return self._synchronise(state, match.replace_fields(absent_player=_get_partner_id(state, match)))
        return None

    @staticmethod
    @override
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        records = label_conditions([record for record in records if "game" in record], "no_limit")
        # Both players' moves are in playing order, so that readers of the table reconstruct each game once.
        start_times: dict[str, str] = {}
        for record in sorted(records, key=lambda record: record["received"]):
            start_times.setdefault(record["game"], record["received"])
        records.sort(key=lambda record: (start_times[record["game"]], record["game"], len(record["moves"])))
        results = {
            record["game"]: record | {"timeout": record["lost_on_time"]} for record in records if "winner" in record
        }
        return {"paired_moves": make_game_move_table(records), "games": make_game_table(list(results.values()))}

    def _play_move(self, state: SessionState, match: Match, answer: Answer) -> Transition:
        time_limit = self._get_time_limit(state, match, match.game_index)
        record = build_move_record(build_board(match.moves), answer, is_timeout=answer.is_timeout(time_limit))
        match = match.replace_fields(elapsed_seconds=match.elapsed_seconds + get_playing_seconds(answer))
        if record["timeout"]:
            match = match.replace_fields(winner=1 - _get_colour(state, match, match.game_index), is_timeout=True)
        else:
            match = match.replace_fields(moves=[*match.moves, record["answer"]])
            board = build_board(match.moves)
            if board.is_over:
                match = match.replace_fields(winner=DRAWN if board.winner is None else board.winner)
        transition = self._synchronise(state, match)
        return Transition(transition.state, record | transition.record)

    def _confirm_readiness(self, state: SessionState, match: Match) -> Transition:
        match = match.replace_fields(ready_players=[*match.ready_players, state.participant_id])
        if len(match.ready_players) == len(match.players) and not match.absent_player:
            match = match.start_next_game()
        return self._synchronise(state, match)

    def _synchronise(self, state: SessionState, match: Match) -> Transition:
        """Move `state` to the phase that `match` implies. Each participant enters GAME_OVER once per game."""
        state = state.replace_fields(match=match, phase=_get_phase(state, match), trial_index=match.game_index)
        record: JsonObject = {
            "number": match.game_index + 1,
            "game": f"{state.match_id}:{match.game_index + 1}",
            "opponent": _get_partner_id(state, match),
            "time_limit": self._get_time_limit(state, match, match.game_index),
            "condition": self.config.condition,
            "moves": match.moves,
        }
        if state.phase == _CANCELLED:
            record["ending"] = _get_ending(state)
        if state.phase == GAME_OVER:
            reward = _get_reward(state, match)
            record |= {"reward": reward, "score": int(reward == 1), "winner": match.winner}
            record |= {"players": _get_players_by_colour(match, match.game_index), "lost_on_time": match.is_timeout}
        return Transition(state, record)

    def _describe_game(self, state: SessionState, match: Match, game_index: int) -> JsonObject:
        return {
            "colour": _get_colour(state, match, game_index),
            "limit": self._get_time_limit(state, match, game_index),
        }

    def _is_last_game(self, match: Match) -> bool:
        return self.config.is_last_game(match.game_index, match.elapsed_seconds)

    def _get_time_limit(self, state: SessionState, match: Match, game_index: int) -> float | None:
        return sample_time_limit(self.config.time_limits, match.seed, state.block_index, game_index)


def _get_phase(state: SessionState, match: Match) -> str:
    if not match.is_playing and state.participant_id not in match.ready_players:
        return GAME_OVER if match.has_started else _MATCHED
    if match.absent_player:
        return _CANCELLED
    has_turn = len(match.moves) % 2 == _get_colour(state, match, match.game_index)
    return MOVE if match.is_playing and has_turn else WAITING


def _get_ending(state: SessionState) -> str:
    if state.match is None:
        return "no_partner"
    return "left" if state.match.absent_player == state.participant_id else "partner_left"


def _get_players_by_colour(match: Match, game_index: int) -> list[str]:
    return match.players[::-1] if game_index % 2 else match.players


def _get_colour(state: SessionState, match: Match, game_index: int) -> int:
    return _get_players_by_colour(match, game_index).index(state.participant_id)


def _get_partner_id(state: SessionState, match: Match) -> str:
    return match.players[1 - match.players.index(state.participant_id)]


def _get_reward(state: SessionState, match: Match) -> int | None:
    if match.winner is None:
        return None
    if match.winner == DRAWN:
        return 0
    return 1 if match.winner == _get_colour(state, match, match.game_index) else -1
