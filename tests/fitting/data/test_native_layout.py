import dataclasses
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents import Random
from fitting import read_trials, trials_frame, write_trials
from fourinarow_env import InputError
from tests.helpers import simulate_trials


def format_stones(*squares):
    return "".join("1" if square in squares else "0" for square in range(36))


HEADER = "participant,condition,fold,black,white,move,response_time"
VALID_CSV = f"""{HEADER}
007,fast,1,{format_stones()},{format_stones()},13,7.25
b,fast,2,{format_stones(13)},{format_stones()},35,0.5
007,slow,3,{format_stones(13)},{format_stones(35)},0,
"""


def read_csv_text(directory, text, encoding="utf-8"):
    path = directory / "moves.csv"
    path.write_bytes(text.encode(encoding))
    return read_trials(path)


def test_valid_file_gives_expected_trials(tmp_path):
    trials = read_csv_text(tmp_path, VALID_CSV)
    assert trials.boards.tolist() == [[0, 0], [1 << 13, 0], [1 << 13, 1 << 35]]
    assert trials.moves.tolist() == [13, 35, 0]
    assert trials.folds.tolist() == [1, 2, 3]
    assert trials.lines.tolist() == [2, 3, 4]
    assert list(trials.get_rows_by_unit()) == [("007", "fast"), ("b", "fast"), ("007", "slow")]
    np.testing.assert_equal(trials.response_times, [7.25, 0.5, np.nan])


TEXT_TRANSFORMS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "carriage returns": lambda text: text.replace("\n", "\r"),
    "title case": lambda text: text.replace(HEADER, HEADER.title().replace("_", " ")),
    "title and empty rows": lambda text: "Moves, black and white\n\n" + text.replace("\n", "\n,,,,,,\n\n"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "an index and an empty column": lambda text: re.sub(r"(?m)^(.+)$", r"9,\1,", text),
    "no leading zeros": lambda text: re.sub(r"[01]{36}", lambda match: str(int(match[0])), text),
    "integers as floats": lambda text: text.replace(",13,", ",13.0,"),
}


@pytest.mark.usefixtures("_each_cell_storage")
@pytest.mark.parametrize("transform", TEXT_TRANSFORMS.values(), ids=TEXT_TRANSFORMS)
def test_reformatted_file_gives_same_trials(tmp_path, transform):
    actual = trials_frame(read_csv_text(tmp_path, transform(VALID_CSV)))
    expected = trials_frame(read_csv_text(tmp_path, VALID_CSV))
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(
    ("original", "replacement", "message"),
    [
        (",35,", ",13,", "line 3: illegal move: square 13 is occupied"),
        (",35,", ",36,", "line 3: illegal move: 36 is not a square"),
        (",35,", ",3.5,", "line 3: move is '3.5', not an integer"),
        (",35,", ",1e30,", "line 3: move is '1e30'"),
        (",35,", ",,", "line 3: move is ''"),
        (format_stones(35), format_stones(13), "line 4: impossible board: both colours are on square 13"),
        (format_stones(35), format_stones(34, 35), "line 4: impossible board: 1 black and 2 white"),
        (
            f"{format_stones(13)},{format_stones(35)}",
            f"{format_stones(1, 2, 3, 4)},{format_stones(9, 10, 11)}",
            "line 4: the game is already over",
        ),
        (format_stones(35), format_stones(35)[1:], "line 4: white must be 36 characters"),
        (format_stones(35), "1E+22", "line 4: white is 1E+22: the board was converted to a number"),
        ("b,fast,2", ",fast,2", "line 3: participant is blank"),
        ("b,fast,2", "b,,2", "line 3: condition is blank"),
        ("b,fast,2", "b,fast,", "line 3: fold is ''"),
        ("0.5", "soon", "line 3: response_time is 'soon'"),
        ("0.5", "0,5", "line 3: 8 cells, but this file has 7 columns"),
        ("move,", "square,", "line 1: missing column move"),
        ("fold", "Move", "line 1: more than one column is named move"),
        (VALID_CSV, HEADER, "no rows"),
        (VALID_CSV, "\n", "is empty"),
    ],
)
def test_error_names_file_line_and_cause(tmp_path, original, replacement, message):
    with pytest.raises(InputError, match=r"moves\.csv.*" + re.escape(message)):
        read_csv_text(tmp_path, VALID_CSV.replace(original, replacement))


def test_line_numbers_include_title_and_empty_rows(tmp_path):
    with pytest.raises(InputError, match="line 6: illegal"):
        read_csv_text(tmp_path, "Title\n\n" + VALID_CSV.replace("\nb", "\n\nb").replace(",35,", ",13,"))


def test_missing_file_raises_input_error(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_trials(tmp_path / "absent.csv")


def test_data_frame_and_file_give_same_trials(tmp_path):
    trials = simulate_trials(Random(), games=3)
    write_trials(trials, tmp_path / "moves.csv")
    for source in (tmp_path / "moves.csv", trials_frame(trials), pd.read_csv(tmp_path / "moves.csv", dtype=str)):
        pd.testing.assert_frame_equal(trials_frame(read_trials(source)), trials_frame(trials))


def test_write_trials_follows_symlink(tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "moves.csv")
    write_trials(simulate_trials(Random(), games=1)[:2], tmp_path / "link.csv")
    assert len(read_trials(tmp_path / "moves.csv")) == 2


PARTICIPANT_IDS = st.text("=+-@'\",;/\\ \n07aé", min_size=1, max_size=6).filter(lambda text: text == text.strip())


@given(participant=PARTICIPANT_IDS)
def test_participant_id_round_trips_with_formula_escaped(tmp_path_factory, participant):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    trials = simulate_trials(Random(), games=1)[:2]
    write_trials(dataclasses.replace(trials, participants=np.array([participant] * 2, object)), path)
    assert read_trials(path).participants.tolist() == [participant] * 2
    assert pd.read_csv(path, dtype=str).participant[0][0] not in "=+-@"


@given(
    start=st.integers(0, len(VALID_CSV)),
    length=st.integers(0, 40),
    replacement=st.text('01,;."\n\r\t\0-eé', max_size=5),
)
def test_corrupt_file_is_read_or_raises_input_error(tmp_path_factory, start, length, replacement):
    text = VALID_CSV[:start] + replacement + VALID_CSV[start + length :]
    try:
        assert len(read_csv_text(tmp_path_factory.getbasetemp(), text)) in (1, 2, 3)
    except InputError as error:
        assert "moves.csv" in str(error)  # noqa: PT017


def test_assigned_folds_are_balanced_and_independent_of_other_participants():
    trials = dataclasses.replace(simulate_trials(Random(), games=5), folds=None)
    folds = trials.assign_folds(seed=0)[trials.participants == "b"]
    assert np.ptp(np.bincount(folds)[1:]) <= 1
    assert np.array_equal(folds, trials.select("b").assign_folds(seed=0))
    assert not np.array_equal(folds, trials.select("b").assign_folds(seed=1))


@pytest.mark.parametrize(
    ("experiment", "move_count", "unit_count"),
    [
        ("human_vs_human", 5482, 40),
        ("generalization", 7126, 40),
        ("learning", 40154, 150),
        ("time_pressure", 13258, 90),
    ],
)
def test_authors_file_has_expected_counts(human_data, experiment, move_count, unit_count):
    trials = read_trials(human_data / "lab" / f"{experiment}.csv")
    assert len(trials) == move_count
    assert len(trials.get_rows_by_unit()) == unit_count
