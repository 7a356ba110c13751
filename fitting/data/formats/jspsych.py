"""The games that the lab's jsPsych task saves in Firebase: one participant's node, or the export of all.

A node has the games under `free_play`. Firebase exports children with integer keys as a list in which gaps are null,
or as an object if there are many gaps.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fitting.data.formats.board_encoding import format_bitboards
from fitting.data.formats.raw_table import COMPUTER, MoveRow
from fitting.storage.sorting import get_natural_sort_key
from fourinarow_env import Board, InputError
from fourinarow_env.rules import BLACK, WHITE

# The task restarts its timer at each click.
TIMING_NOTE = "the task times a move from the player's previous move, so response times include the computer's turn"

_COLOURS = {"0": BLACK, "1": WHITE, "black": BLACK, "white": WHITE}
_EMPTY_BOARD_TOKEN = "root"  # starts the solution of a game in which the participant moves first


def find_games_by_participant(content: object, default_id: str) -> dict[str, object]:
    """Return the `free_play` value of each participant in the JSON `content`. A single node gets `default_id`."""
    if isinstance(content, dict) and "free_play" in content:
        return {default_id: content["free_play"]}
    return {
        key: node["free_play"]
        for key, node in _list_children(content)
        if isinstance(node, dict) and "free_play" in node
    }


def iterate_game_rows(participant: str, games: object) -> Iterator[MoveRow]:
    """Yield a row per move in the JSON value `games` of `participant`, or one row with the error for a game."""
    if not isinstance(games, list | dict | None):
        yield MoveRow(1, error=f"free_play of {participant} is not a list of games")
    for position, (_, game) in enumerate(_list_children(games), 1):
        if not game:
            continue
        try:
            yield from _replay_game(position, participant, game)
        except InputError as error:
            yield MoveRow(position, error=f"{error} (participant {participant})")


def _list_children(node: object) -> list[tuple[str, object]]:
    if isinstance(node, list):
        return [(str(index), child) for index, child in enumerate(node)]
    if isinstance(node, dict):
        return sorted(node.items(), key=lambda item: get_natural_sort_key(item[0]))
    return []


def _replay_game(position: int, participant: str, game: Any) -> list[MoveRow]:
    try:
        participant_colour = _COLOURS[str(game["player_color"]).lower()]
        tokens = str(game["solution"]).removeprefix(_EMPTY_BOARD_TOKEN).split("-")
        squares = [int(token) for token in tokens if token]
    except KeyError, TypeError, ValueError:
        raise InputError("a game needs a solution such as 13-22-14, and a player_color of black or white") from None
    response_times = [time for _, time in _list_children(game.get("all_move_RT"))]
    move_count = len(squares[participant_colour::2])
    if game.get("all_move_RT") and len(response_times) != move_count:
        raise InputError(f"all_move_RT has {len(response_times)} times, but the player has {move_count} moves")
    rows = []
    board = Board()
    for ply, square in enumerate(squares):
        black, white = format_bitboards(np.array(board))
        board = board.play(square)
        row = MoveRow(position, black=black, white=white, move=square)
        if ply % 2 == participant_colour:
            response_time = response_times[ply // 2] if response_times else ""
            rows.append(row._replace(participant=participant, response_time=response_time))
        else:
            rows.append(row._replace(participant=COMPUTER, kind=COMPUTER))
    return rows
