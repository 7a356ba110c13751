"""Reading the PGN and CSV files that `rate` accepts."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.ratings import rate, read_games
from fitting.data.formats.pgn import format_pgn
from fitting.storage.table_writer import write_table
from fourinarow_env import InputError

VALID_PGN = '[White "a"]\n[Black "b"]\n[Result "1-0"]\n1-0\n'
VALID_CSV = "black,white,winner,moves\na,b,black,0 9 1 10 2 11 3\na,b,White,13\n"


def is_valid_player_name(name):
    return name.isprintable() and name == name.strip() and name != "?"


NAME_CHARACTERS = st.characters(codec="utf-8") | st.sampled_from("\"\\[]{};%=',")
PLAYER_NAMES = st.text(NAME_CHARACTERS, min_size=1).filter(is_valid_player_name)
WINNERS = st.sampled_from(["black", "white", "draw"])
PGN_TOKENS = st.sampled_from(['[White "a"]', '[Black "b"]', '[Result "1-0"]', *'[]{}"\\;%\n\r *', "1-0", "e4"])


@given(st.lists(st.tuples(PLAYER_NAMES, PLAYER_NAMES, WINNERS), min_size=1, max_size=4))
@pytest.mark.slow
def test_player_names_round_trip_through_pgn_and_csv(tmp_path_factory, rows):
    directory = tmp_path_factory.getbasetemp()
    games = pd.DataFrame(rows, columns=["black", "white", "winner"])
    (directory / "games.pgn").write_text(format_pgn(games.assign(moves="13 22")), "utf-8")
    write_table(games, directory / "games.csv")
    for filename in ("games.pgn", "games.csv"):
        assert read_games(directory / filename).to_numpy().tolist() == games.to_numpy().tolist()


@given(st.lists(PGN_TOKENS, max_size=14))
def test_arbitrary_pgn_tokens_parse_or_raise_input_error(tmp_path_factory, tokens):
    path = tmp_path_factory.getbasetemp() / "fuzz.pgn"
    path.write_text("".join(tokens), newline="")
    try:
        rows = read_games(path).to_numpy().tolist()
    except InputError as error:
        assert str(path) in str(error)  # noqa: PT017
    else:
        assert rows == [["a", "b", "black"]] * len(rows)


def test_pgn_reader_skips_comments_and_unfinished_games(tmp_path, capsys):
    (tmp_path / "games.PGN").write_text(
        'Club night\r\n[white "Ann"] [BLACK "Bo"]\r\n[Result "0-1"]\r\n'
        '1. e4 {see\r\n[White "x"]} e5 ; [Black "y"]\r\n0-1\r\n'
        '% [White "z"]\r\n[Black "Ann"]\r\n[White "Bo"]\r\n[Result "*"]\r\n\r\n'
        '[Black "Ann"]\r\n[White "Bo"]\r\n[Result "1/2-1/2"]',
        "utf-8-sig",
        newline="",
    )
    assert read_games(tmp_path / "games.PGN").to_numpy().tolist() == [["Ann", "Bo", "white"], ["Bo", "Ann", "draw"]]
    assert "omitted 1 unfinished" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("filename", "text", "message"),
    [
        ("g.pgn", VALID_PGN + VALID_PGN.replace('[Black "b"]\n', ""), "line 5: .* does not name both"),
        ("g.pgn", VALID_PGN + VALID_PGN.replace('"1-0"', '"2-0"'), "line 5: .* Result '2-0'"),
        ("g.pgn", VALID_PGN + '[White "a]\n', "line 5: a tag must read"),
        ("g.pgn", VALID_PGN + "{ open\n" + VALID_PGN, "line 5: .* comment must end"),
        ("g.pgn", "nothing", "no finished game"),
        ("g.csv", VALID_CSV + "a,b,a,\n", "line 4: winner is 'a'"),
        ("g.csv", VALID_CSV + ",b,draw,\n", "line 4: a player has no name"),
        ("g.csv", VALID_CSV + "a,b,white,0 9 1 10 2 11 3\n", "line 4: the winner by these moves is not white"),
        ("g.csv", VALID_CSV + "a,b,black,0 9 1 10 2 11 3 4\n", "line 4: moves: the game is already over"),
        ("g.csv", VALID_CSV + "a,b,black,5 5\n", "line 4: moves: illegal move"),
        ("g.csv", VALID_CSV + "a,b,black,5 e4\n", "line 4: moves must be squares"),
    ],
)
def test_invalid_file_is_rejected_with_location(tmp_path, filename, text, message):
    (tmp_path / filename).write_text(text)
    with pytest.raises(InputError, match=f"{filename}.*{message}"):
        rate(tmp_path / filename)
