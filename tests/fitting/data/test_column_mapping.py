"""Columns whose meaning is uncertain stop the reader, and `columns` resolves them."""

import pandas as pd
import pytest

from agents import Random
from experiments.cli.options import parse_columns
from experiments.simulation import simulate
from fitting import read_trials, trials_frame
from fitting.data import read_games
from fourinarow_env import InputError
from tests.fitting.data.sample_files import (
    HUMAN_MOVES,
    assert_human_moves,
    format_bitboard,
    format_bitmasks,
    format_rows,
    write_file,
)

ROWS = [(move.square, move.milliseconds, *map(format_bitboard, move.board), 7, "x") for move in HUMAN_MOVES]
HEADER = ["Tile", "RT (ms)", "bp", "wp", "Worker ID", "participant"]
BY_NAME = {"move": "tile", "response_time": "RT (ms)", "black": "bp", "white": "wp", "participant": "worker id"}
BY_POSITION = {"move": 1, "response_time": 2, "black": 3, "white": 4, "participant": 5}
NINAROW_TEXT = "black,white,move,color\n" + format_rows((*move.board, 1 << move.square, "") for move in HUMAN_MOVES)


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ([HEADER, *ROWS], BY_NAME),
        ([HEADER, *ROWS], BY_POSITION),
        ([HEADER, *ROWS], {**BY_NAME, "black": 3}),
        ([("Study 2",), *ROWS], BY_POSITION),
    ],
)
def test_columns_are_selected_by_name_or_position(tmp_path, rows, columns):
    path = write_file(tmp_path / "moves.csv", format_rows(rows, ";"))

    assert_human_moves(read_trials(path, columns=columns, time_unit="ms"))


def test_columns_of_data_frame_are_selected():
    assert_human_moves(read_trials(pd.DataFrame(ROWS, columns=HEADER), columns=BY_NAME, time_unit="ms"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({**BY_NAME, "fold": "group"}, "line 1: fold=group must select exactly one of the 6 columns"),
        ({**BY_NAME, "fold": 7}, "fold=7 must select"),
        ({**BY_NAME, "fold": 0}, "fold=0 must select"),
        ({**BY_NAME, "fold": 1}, "move and fold select the same column"),
        ({"partcipant": 1}, "partcipant"),
        ("move=1", "must be a mapping"),
    ],
)
def test_invalid_mapping_is_rejected(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        read_trials(write_file(tmp_path / "moves.csv", format_rows([HEADER, *ROWS])), columns=columns)


def test_option_text_is_parsed():
    assert parse_columns("participant=Worker ID, move=4,fold=") == {"participant": "Worker ID", "move": "4", "fold": ""}
    with pytest.raises(InputError, match="--columns must assign"):
        parse_columns("participant")


@pytest.mark.parametrize(
    ("get_last_cell", "objection"),
    [
        (lambda index, move: move.game_index, "a participant and a game"),
        (lambda index, move: f"trial{index}", "moves would have"),
        (lambda index, move: f"0.{index % 3}5", "fractions"),
    ],
)
def test_doubtful_trailing_columns_are_not_guessed(tmp_path, get_last_cell, objection):
    lines = format_bitmasks([7]).splitlines()
    rows = [
        (line, get_last_cell(index, move)) for index, (line, move) in enumerate(zip(lines, HUMAN_MOVES, strict=True))
    ]
    path = write_file(tmp_path / "moves.txt", format_rows(rows, "\t"))
    with pytest.raises(InputError, match=f"{objection}.*--columns"):
        read_trials(path)

    assert_human_moves(read_trials(path, columns={"participant": 6}, time_unit="ms"))


def test_file_number_that_may_be_participant_or_fold_is_not_guessed(tmp_path):
    path = write_file(tmp_path / "ann/0.csv", NINAROW_TEXT)
    with pytest.raises(InputError, match="could be a participant or a fold"):
        read_trials(path.parent)

    assert set(read_trials(path.parent, columns={"participant": "@file"}).participants) == {"0"}
    trials = read_trials(path.parent, columns={"participant": "@directory", "fold": "@file"})
    assert set(zip(trials.participants, trials.folds, strict=True)) == {("ann", 0)}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("p2,p1,result\nb,a,1\na,b,-1\nc,a,0\n", {"black": "p1", "white": "p2", "winner": "result"}),
        ("9 b a 1\n9 a b 0\n9 c a 0.5\n", {"black": 3, "white": 2, "winner": 4}),
        ("Results\nfirst;second;outcome\na;b;Black\nb;a;white\na;c;draw\n", None),
    ],
)
def test_columns_of_games_are_selected(tmp_path, text, columns):
    games = read_games(write_file(tmp_path / "games.txt", text), columns=columns)

    assert games.to_numpy().tolist() == [["a", "b", "black"], ["b", "a", "white"], ["a", "c", "draw"]]


def test_result_of_zero_that_may_be_draw_or_loss_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="line 1: the results are 0, 1"):
        read_games(write_file(tmp_path / "games.txt", "a b 1\nb a 0\n"))


def make_simulated_frame():
    return trials_frame(simulate(Random(), Random(), 3, progress=False).trials)[
        ["participant", "black", "white", "move"]
    ]


def test_table_with_an_unknown_header_is_not_read_as_the_authors_games(tmp_path):
    frame = make_simulated_frame().assign(time=1000)
    frame.insert(1, "trial", range(1, len(frame) + 1))
    path = tmp_path / "lab.csv"
    frame.to_csv(path, index=False, header=["ID", "trial", "BlackStones", "WhiteStones", "Square", "RT"])
    with pytest.raises(InputError, match=r"none of the layouts.*--columns"):
        read_trials(path, skip_invalid=True)
    with pytest.raises(InputError, match="as in participant=id"):
        read_trials(path, columns={"ID": "participant"})
    with pytest.raises(InputError, match=r"by its name \(ID, trial, BlackStones, WhiteStones, Square, RT\)"):
        read_trials(path, columns={"participant": "ID", "black": "Black"})


def test_squares_numbered_from_one_are_rejected_even_if_invalid_rows_are_skipped():
    frame = make_simulated_frame()
    with pytest.raises(InputError, match="subtract 1 from every move"):
        read_trials(frame.assign(move=frame.move + 1), skip_invalid=True)
