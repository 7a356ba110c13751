"""Matches between a human player and agents."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import numpy as np

import agents
from experiments.game_log import append_game, prepare_game_log
from experiments.players import find_group, find_opponent
from fourinarow_env import Board, Games, History, InputError, Policy, Pool, choose_move
from fourinarow_env.policies.learning import get_policy_after
from fourinarow_env.policies.pool import Opponent
from fourinarow_env.rules import BLACK, DRAWN
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.limits import MAX_GAME_COUNT


class PlayerInterface(Protocol):
    """Input from and output to the human player. Colours are 0 for Black and 1 for White."""

    def show_game_start(self, colour: int, opponent_name: str) -> None:
        """Announce a game in which the player has `colour` against `opponent_name`."""

    def request_move(self, moves: list[int]) -> int:
        """Return the player's legal move after `moves`."""

    def show_game_result(self, moves: list[int], reward: int, opponent_name: str) -> None:
        """Show the finished game of `moves` against `opponent_name`, with the player's `reward` of 1, 0 or -1."""


def play_match(
    interface: PlayerInterface,
    opponent_spec: str | None,
    *,
    game_count: int,
    first_colour: int,
    player_name: str,
    record_path: Path | None,
    seed: int | None,
) -> None:
    """Play games between a human player and agents, with alternating colours.

    Args:
        interface: Input from and output to the player.
        opponent_spec: An agent, or a group from which each game's opponent is sampled. If None, a staircase
            selects ladder agents that match the player's results.
        game_count: Number of games.
        first_colour: The player's colour in the first game: 0 for Black, 1 for White.
        player_name: The player's name in the record.
        record_path: CSV file to which each finished game is appended, or None.
        seed: Seed of the opponents' selection and moves, or None for a random seed.

    Raises:
        InputError: `opponent_spec` is invalid, `player_name` is blank or an agent's name, or `record_path` cannot
            be appended to.
    """
    validate_integer("games", game_count, maximum=MAX_GAME_COUNT)
    opponents = _resolve_opponents(opponent_spec)
    if player_name.strip() in ("", *opponents, *agents.names()):
        raise InputError(f"--name {player_name!r} is blank or the name of an agent: choose another")
    if record_path:
        prepare_game_log(record_path)

    rng = np.random.default_rng(seed)
    staircase = agents.Staircase()
    opponent_history = History()
    for game_index in range(game_count):
        colour = (first_colour + game_index) % 2
        opponent_name = list(opponents)[rng.integers(len(opponents))] if opponents else staircase.opponent(rng)
        interface.show_game_start(colour, opponent_name)
        if opponents:
            opponent = get_policy_after(opponents[opponent_name], opponent_history)  # type: ignore[arg-type]
        else:
            opponent = agents.make(opponent_name)
        moves = _play_game(interface, Pool.from_opponent(opponent).draw(rng), colour, rng)

        game = _make_game(moves)
        opponent_history = opponent_history.with_game(game.get_past_game(0, 1 - colour))
        if record_path and colour == BLACK:
            append_game(record_path, game, black_name=player_name, white_name=opponent_name)
        elif record_path:
            append_game(record_path, game, black_name=opponent_name, white_name=player_name)
        reward = Board.from_moves(moves).reward(colour)
        interface.show_game_result(moves, reward, opponent_name)
        staircase = staircase.after(reward)


def _resolve_opponents(spec: str | None) -> Mapping[str, Opponent]:
    if spec is None:
        return {}
    return find_group(spec) or {spec: find_opponent(spec)}


def _play_game(interface: PlayerInterface, opponent: Policy, player_colour: int, rng: np.random.Generator) -> list[int]:
    """Play one game, and return its moves."""
    board = Board()
    moves: list[int] = []
    while not board.is_over:
        is_player_turn = board.to_move == player_colour
        move = interface.request_move(moves) if is_player_turn else choose_move(opponent, board, rng)
        moves.append(move)
        board = board.play(move)
    return moves


def _make_game(moves: list[int]) -> Games:
    """Convert the `moves` of a finished game to a batch of one game."""
    winner = Board.from_moves(moves).winner
    game = Games.allocate(1)
    game.moves[0, : len(moves)] = moves
    game.winners[0] = DRAWN if winner is None else winner
    return game
