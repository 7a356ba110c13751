"""Games against the computer."""

import contextlib
from pathlib import Path
from typing import Annotated, override

import numpy as np
import pandas as pd
from pydantic import Field

import agents
from experiments.players import compute_fingerprint
from experiments.web.experiment.block_config import RULES_TEXT
from experiments.web.experiment.game_rules import (
    GAME_OVER,
    MOVE,
    GameSeriesConfig,
    build_board,
    build_move_record,
    get_playing_seconds,
)
from experiments.web.experiment.opponents import STAIRCASE, load_ladder_agent, load_opponents
from experiments.web.experiment.response_delay import compute_response_delay
from experiments.web.experiment.state import DONE, INTRO, SessionState
from experiments.web.experiment.tables import label_conditions, make_game_move_table, make_game_table
from experiments.web.experiment.task import Answer, JsonObject, Task, Transition
from experiments.web.experiment.time_limits import sample_time_limit
from fourinarow_env import Policy, make_seeds
from fourinarow_env.policies.sampling import sample_moves
from fourinarow_env.rules import BLACK, DRAWN, WHITE
from fourinarow_env.runtime.rng import derive_seed

_STANDARD_INSTRUCTIONS = f"You will play against the computer. {RULES_TEXT}"


class GamesConfig(GameSeriesConfig):
    """The keys of the task `games`."""

    opponent: Annotated[str, Field(alias="opponent")] = STAIRCASE
    has_response_delay: Annotated[bool, Field(alias="thinking")] = True


class GamesTask(Task[GamesConfig]):
    """A series of games, in which one step is the participant's move and the computer's reply."""

    config_type = GamesConfig

    def __init__(self, config: GamesConfig, directory: Path) -> None:
        super().__init__(config, directory)
        with contextlib.chdir(directory):
            self._opponents = load_opponents(config.opponent)

    @override
    def get_design(self) -> JsonObject:
        return {"opponents": [compute_fingerprint(pool) for pool in self._opponents.values()]}

    @override
    def is_slow(self) -> bool:
        return self.config.opponent != STAIRCASE

    @override
    def warm_up(self) -> None:
        # The opponent moves first in the second game, which loads its kernels and detects a failing policy.
        self._start_game(SessionState(trial_index=1))

    @override
    def build_view(self, state: SessionState) -> JsonObject:
        if state.phase == INTRO:
            return {"text": self.config.instructions or _STANDARD_INSTRUCTIONS, "next": self._describe_game(state)}
        view = self.config.build_game_view(state.trial_index, state.moves) | self._describe_game(state)
        if state.phase == GAME_OVER and not self._is_last_game(state):
            view["next"] = self._describe_game(state.replace_fields(trial_index=state.trial_index + 1))
        return view | {"reward": state.reward, "thinking": state.response_delay}

    @override
    def apply_answer(self, state: SessionState, answer: Answer) -> Transition:
        if state.phase == MOVE:
            return self._play_turn(state, answer)
        if state.phase == INTRO:
            return Transition(self._start_game(state), {})
        if self._is_last_game(state):
            return Transition(state.replace_fields(phase=DONE), {})
        return Transition(self._start_game(state.replace_fields(trial_index=state.trial_index + 1)), {})

    @staticmethod
    @override
    def build_tables(records: list[JsonObject]) -> dict[str, pd.DataFrame]:
        turns = label_conditions([record for record in records if record["phase"] == MOVE], "no_limit")
        turns = [turn | {"game": f"{turn['participant']}:{turn['block']}:{turn['number']}"} for turn in turns]
        results = [turn | _describe_result(turn) for turn in turns if turn["reward"] is not None]
        return {"moves": make_game_move_table(turns), "games": make_game_table(results)}

    def _describe_game(self, state: SessionState) -> JsonObject:
        return {"colour": _get_participant_colour(state.trial_index), "limit": self._get_time_limit(state)}

    def _start_game(self, state: SessionState) -> SessionState:
        rng = state.make_rng("opponent", state.trial_index)
        if self._opponents:
            opponent_name = str(rng.choice(list(self._opponents)))
        else:
            opponent_name = agents.Staircase(state.level).opponent(rng)
        state = state.replace_fields(phase=MOVE, opponent=opponent_name, moves=[], response_delay=0.0, reward=0)
        if _get_participant_colour(state.trial_index) == WHITE:
            return self._play_opponent_move(state)
        return state

    def _play_turn(self, state: SessionState, answer: Answer) -> Transition:
        """Apply the participant's move and the opponent's reply."""
        time_limit = self._get_time_limit(state)
        record = build_move_record(build_board(state.moves), answer, is_timeout=answer.is_timeout(time_limit))
        elapsed_seconds = state.elapsed_seconds + get_playing_seconds(answer)
        state = state.replace_fields(elapsed_seconds=elapsed_seconds, response_delay=0.0)
        square = record["answer"]
        state = self._finish_game(state, reward=-1) if square is None else self._apply_move(state, square)
        if state.phase != GAME_OVER:
            state = self._play_opponent_move(state)
        record |= {
            "opponent": state.opponent,
            "time_limit": time_limit,
            "condition": self.config.condition,
            "moves": state.moves,
            "reward": None,
        }
        if state.phase == GAME_OVER:
            record |= {"reward": state.reward, "score": int(state.reward == 1)}
        return Transition(state, record)

    def _play_opponent_move(self, state: SessionState) -> SessionState:
        boards = np.array([build_board(state.moves)])
        policy = self._get_opponent_policy(state)
        game_seed = derive_seed(state.seed, state.block_index, state.trial_index)
        seeds = make_seeds(game_seed, 1, len(state.moves))
        delay = 0.0
        if self.config.has_response_delay:
            delay = compute_response_delay(policy, boards, seeds, self._get_time_limit(state))
        state = state.replace_fields(response_delay=delay, elapsed_seconds=state.elapsed_seconds + delay)
        return self._apply_move(state, int(sample_moves(policy, boards, seeds)[0]))

    def _apply_move(self, state: SessionState, square: int) -> SessionState:
        state = state.replace_fields(moves=[*state.moves, square])
        board = build_board(state.moves)
        if board.is_over:
            return self._finish_game(state, board.reward(_get_participant_colour(state.trial_index)))
        return state

    def _finish_game(self, state: SessionState, reward: int) -> SessionState:
        level = state.level
        if self.config.opponent == STAIRCASE and not self.config.is_practice:
            level = agents.Staircase(level).after(reward).level
        return state.replace_fields(phase=GAME_OVER, reward=reward, level=level)

    def _is_last_game(self, state: SessionState) -> bool:
        return self.config.is_last_game(state.trial_index, state.elapsed_seconds)

    def _get_opponent_policy(self, state: SessionState) -> Policy:
        if self.config.opponent == STAIRCASE:
            return load_ladder_agent(state.opponent)
        return self._opponents[state.opponent].draw(state.make_rng("fit", state.trial_index))

    def _get_time_limit(self, state: SessionState) -> float | None:
        return sample_time_limit(self.config.time_limits, state.seed, state.block_index, state.trial_index)


def _get_participant_colour(game_index: int) -> int:
    return game_index % 2


def _describe_result(last_turn: JsonObject) -> JsonObject:
    """Return the `players` by colour and the `winner` of the game that ends with the record `last_turn`."""
    colour = _get_participant_colour(last_turn["number"] - 1)
    players = [last_turn["participant"], last_turn["opponent"]]
    if colour != BLACK:
        players.reverse()
    winners_by_reward = {1: colour, 0: DRAWN, -1: 1 - colour}
    return {"players": players, "winner": winners_by_reward[last_turn["reward"]]}
