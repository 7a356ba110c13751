"""Small simulated files in the forms that labs have. Each directory of `tests/cases` has its expected result."""

from pathlib import Path

import pandas as pd
import pytest

from experiments.conversion import convert
from experiments.ratings import rate, read_games
from fourinarow_env import InputError

CASES = Path(__file__).parents[2] / "cases"

pytestmark = pytest.mark.usefixtures("_each_cell_storage")


def read_expected(case):
    text_columns = dict.fromkeys(["participant", "black", "white"], str)
    return pd.read_csv(CASES / case / "expected.csv", dtype=text_columns)


def assert_has_columns(actual, expected):
    actual = actual[expected.columns].astype(expected.dtypes)
    pd.testing.assert_frame_equal(actual, expected.reset_index(drop=True))


@pytest.mark.parametrize(
    ("source", "options", "note"),
    [
        ("mixed_directory/data", {}, "participants: 4"),
        ("thousands_separator/moves.txt", {"time_unit": "ms"}, "thousands separator"),
        ("unicode_forms/moves.csv", {}, "participants: 2"),
        ("windows_1252/moves.csv", {}, "read as Windows-1252"),
        ("utf16_tabs/moves.txt", {}, "layout: native"),
        ("r_write_table/moves.txt", {}, "layout: native"),
        ("value_column_number_id/moves.csv", {"columns": {"participant": 6}}, "participants: 2"),
        ("header_without_participant/fold_0.csv", {"time_unit": "s"}, "the participant is the name of the file"),
        ("directory_per_participant/data", {}, "the fold is the name of the file"),
        ("splits_directory/splits", {"time_unit": "s"}, "10 files: omitted, because data.csv"),
        ("one_side_losses/data.csv", {}, "results inferred"),
    ],
)
def test_moves_match_expected_table(source, options, note):
    result = convert(CASES / source, **options)

    assert_has_columns(result.table, read_expected(Path(source).parent))
    assert note in "\n".join(result.notes)


@pytest.mark.parametrize(
    "source", ["results_three_columns/results.txt", "pgn_latin1/games.pgn", "pgn_backslash_name/games.pgn"]
)
def test_games_match_expected_table(source):
    assert_has_columns(read_games(CASES / source), read_expected(Path(source).parent))


@pytest.mark.parametrize("skip_invalid", [False, True])
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("spreadsheet_15_digits/moves.csv", "line .*as by a spreadsheet"),
        ("value_column_number_id/moves.csv", "fractions such as 0.881432.*--columns"),
        ("jsonl_events/m1.events.jsonl", "is JSON Lines.*DataFrame"),
        ("row_strings_csv/game-white=pb-black=pa-block=0.csv", "whole board in one column.*DataFrame"),
        ("matlab_trial/trial_e1_t001.mat", "is a MATLAB file.*DataFrame"),
    ],
)
def test_unusable_file_is_rejected_with_cause(source, message, skip_invalid):
    with pytest.raises(InputError, match=message):
        convert(CASES / source, skip_invalid=skip_invalid)


def test_unclosed_quotation_mark_invalidates_only_its_row():
    moves_path = CASES / "stray_quote/moves.csv"
    games_path = CASES / "stray_quote_games/games.csv"
    with pytest.raises(InputError, match="line 3: a quotation mark is not closed"):
        convert(moves_path)
    with pytest.raises(InputError, match="line 2: a quotation mark is not closed"):
        rate(games_path)

    assert_has_columns(convert(moves_path, skip_invalid=True).table, read_expected("stray_quote").drop(1))
    assert len(read_games(games_path, skip_invalid=True)) == 3


def test_negative_time_is_missing():
    result = convert(CASES / "negative_time/moves.csv")

    assert result.table.response_time.isna().tolist()[:2] == [True, False]
    assert "negative response times are treated as missing: 1" in "\n".join(result.notes)


def test_times_with_ambiguous_comma_are_omitted_without_unit():
    result = convert(CASES / "thousands_separator/moves.txt")

    assert result.table.response_time.isna().all()
    assert "time_as_given" not in result.table
    assert "--time-unit" in "\n".join(result.notes)


def test_practice_games_are_omitted_unless_requested():
    path = CASES / "web_log_practice/p01.json"
    all_moves = read_expected("web_log_practice")
    is_practice = all_moves.pop("practice")
    result = convert(path)

    assert_has_columns(result.table, all_moves[~is_practice])
    assert f"{is_practice.sum()} moves of practice games" in result.skipped[0]
    assert_has_columns(convert(path, columns={"practice": ""}).table, all_moves)


def test_self_play_cannot_be_rated():
    with pytest.raises(InputError, match="all 3 games are of a player against itself"):
        rate(CASES / "pgn_only_self_play/games.pgn")
