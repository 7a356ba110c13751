"""Simulated games in every supported layout. They are formatted here, independently of the package's writers."""

import csv
import io
import json
from typing import NamedTuple

import pytest

import agents
from fourinarow_env import Board, play_games

COLOURS = ("black", "white")


class Move(NamedTuple):
    """One simulated move. The human has Black in games with an even index."""

    game_index: int
    is_human: bool
    board: Board
    square: int
    milliseconds: int


GAMES = play_games(agents.Cognitive(), agents.Random(), 4)
MOVE_SEQUENCES = [[square for square in game if square >= 0] for game in GAMES.moves.tolist()]
MOVES = [
    Move(
        game_index=game_index,
        is_human=(game_index + ply) % 2 == 0,
        board=Board.from_moves(squares[:ply]),
        square=square,
        milliseconds=1000 + 50 * game_index + 125 * ply,
    )
    for game_index, squares in enumerate(MOVE_SEQUENCES)
    for ply, square in enumerate(squares)
]
HUMAN_MOVES = [move for move in MOVES if move.is_human]


def format_bitboard(bitboard):
    """Return `bitboard` as 36 binary digits, starting with square 0."""
    return "".join(str(bitboard >> square & 1) for square in range(36))


def reverse_bits(bitboard):
    """Return `bitboard` with square 0 as the high bit."""
    return int(format_bitboard(bitboard), 2)


def format_rows(rows, delimiter=","):
    """Return a line for each of `rows`, with `delimiter` between cells."""
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def format_authors_csv(moves=MOVES):
    """Return `moves` in the layout of the authors' site, as participant 7 against computer 1003."""
    rows = []
    for move in moves:
        player_id = 7 if move.is_human else 1003
        milliseconds = move.milliseconds if move.is_human else 0
        rows.append((player_id, move.board.to_move, *map(format_bitboard, move.board), move.square, milliseconds))
    return format_rows(rows)


def format_bitmasks(trailing_cells=(3, 7), encode=int, colour_labels=("Black", "White"), delimiter="\t"):
    """Return the human moves as headerless bitmasks.

    Args:
        trailing_cells: The cells after the time in every row.
        encode: Converts each bitmask to the file's bit order.
        colour_labels: The cells for Black and White.
        delimiter: The text between cells.
    """
    rows = [
        (*map(encode, board), colour_labels[board.to_move], encode(1 << square), milliseconds, *trailing_cells)
        for _, _, board, square, milliseconds in HUMAN_MOVES
    ]
    return format_rows(rows, delimiter)


def format_bitmasks_with_header():
    """Return the human moves as bitmasks with named columns."""
    rows = [(7, 1 << move.square, *move.board, move.milliseconds) for move in HUMAN_MOVES]
    return "participant,move,black,white,RT\n" + format_rows(rows)


def format_osf_export():
    """Return the human moves in the layout of the OSF export."""
    header = ",black_pieces,white_pieces,move,color,response_time,"
    header += "participant,cross-validation group,experiment,time limit,session number\n"
    metadata = (7, 3, "learning", "", 2.0)
    rows = [
        (row_index, *map(format_bitboard, board), 35 - square, COLOURS[board.to_move], milliseconds, *metadata)
        for row_index, (_, _, board, square, milliseconds) in enumerate(HUMAN_MOVES)
    ]
    return header + format_rows(rows)


def make_events():
    """Return the web task's events for all moves."""
    events = [{"event_type": "start game", "event_info": {}, "event_time": 0}]
    for move_index, (_, is_human, board, square, milliseconds) in enumerate(MOVES):
        event_info = {"tile": square, "bp": format_bitboard(board.black), "wp": format_bitboard(board.white)}
        start_time = 1.6e12 + 10_000 * move_index
        if is_human:
            events.append({"event_type": "your turn", "event_info": {}, "event_time": start_time})
            event_info["user_color"] = COLOURS[board.to_move]
        event_type = "user move" if is_human else "opponent move"
        events.append({"event_type": event_type, "event_info": event_info, "event_time": start_time + milliseconds})
    return events


def format_psiturk_log():
    """Return the events as a psiTurk table."""
    buffer = io.StringIO()
    rows = [(7, event_index, 0, json.dumps(event)) for event_index, event in enumerate(make_events())]
    csv.writer(buffer, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def format_jspsych_log():
    """Return the games as jsPsych data."""
    games = [
        {
            "solution": "-".join(map(str, squares)),
            "player_color": COLOURS[game_index % 2],
            "all_move_RT": [move.milliseconds for move in HUMAN_MOVES if move.game_index == game_index],
        }
        for game_index, squares in enumerate(MOVE_SEQUENCES)
    ]
    return json.dumps({"free_play": [None, *games]})


LAYOUTS = {  # name -> (filename, text)
    "authors": ("7.csv", format_authors_csv()),
    "bitmasks": ("7.csv", format_bitmasks()),
    "bitmasks with spaces and no fold": ("7.txt", format_bitmasks([7], colour_labels=(0, 1), delimiter="  ")),
    "bitmasks with a row id": ("7.txt", format_bitmasks([3, 7, 99], colour_labels=("BLACK", "WHITE"))),
    "bitmasks with a header": ("7.csv", format_bitmasks_with_header()),
    "bitmasks with an unknown header": (
        "7.csv",
        "bp,wp,player,response,t,group,subject\n" + format_bitmasks(delimiter=","),
    ),
    "osf": ("7.csv", format_osf_export()),
    "web log": ("7.json", json.dumps(make_events())),
    "psiturk": ("trialdata.csv", format_psiturk_log()),
    "jspsych": ("7.json", format_jspsych_log()),
}


def write_file(path, text):
    """Write `text` to `path` without translating line endings, and return `path`."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def assert_human_moves(trials):
    """Assert that `trials` are `HUMAN_MOVES`."""
    assert set(trials.participants) == {"7"}
    assert trials.boards.tolist() == [list(move.board) for move in HUMAN_MOVES]
    assert trials.moves.tolist() == [move.square for move in HUMAN_MOVES]
    assert trials.response_times == pytest.approx([move.milliseconds / 1000 for move in HUMAN_MOVES])
