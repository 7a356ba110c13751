"""Every supported layout must reproduce the simulated games that it was formatted from."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agents
import fitting
from fitting import read_dataset, read_trials, trials_frame
from fitting.data.games import reconstruct_games
from fourinarow_env import Board, InputError
from fourinarow_env.rules import IN_PLAY
from tests.fitting.data.sample_files import (
    GAMES,
    LAYOUTS,
    MOVE_SEQUENCES,
    MOVES,
    assert_human_moves,
    format_bitboard,
    format_bitmasks,
    format_osf_export,
    format_rows,
    make_events,
    reverse_bits,
    write_file,
)

PUZZLES = "case A:\n  black = [0, 1, 2]\n  white = [9, 10, 20]\n  solutions = [3]\n"
TEXT_TRANSFORMS = {
    "semicolons": lambda text: re.sub(r"[,\t]", ";", text).replace(".", ","),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "upper case": str.upper,
    "title and empty rows": lambda text: "Study 2, session 1\n\n" + text.replace("\n", "\n\n"),
    "no leading zeros": lambda text: re.sub(r"\b[01]{36}\b", lambda match: str(int(match[0])), text),
}
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "black", "13-22", "user move", "your turn", "0" * 36]),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.sampled_from(["tile", "bp", "wp", "user_color"]), children)
    ),
    max_leaves=5,
)


@pytest.mark.parametrize(("filename", "text"), LAYOUTS.values(), ids=LAYOUTS)
def test_layout_reproduces_moves_and_games(tmp_path, filename, text):
    dataset = read_dataset(write_file(tmp_path / filename, text), time_unit="ms")
    assert_human_moves(dataset.trials)
    games = reconstruct_games(dataset).games
    assert len(games.winners) == len(MOVE_SEQUENCES)
    for game_index, squares in enumerate(MOVE_SEQUENCES):
        is_last_move_human = (game_index + len(squares)) % 2 == 1
        has_last_move = dataset.is_computer_move.any() or is_last_move_human
        moves = games.moves[game_index]
        assert moves[moves >= 0].tolist() == (squares if has_last_move else squares[:-1])
        assert games.winners[game_index] == (GAMES.winners[game_index] if has_last_move else IN_PLAY)


@pytest.mark.usefixtures("_each_cell_storage")
@pytest.mark.parametrize("transform", TEXT_TRANSFORMS.values(), ids=TEXT_TRANSFORMS)
@pytest.mark.parametrize("layout", ["authors", "bitmasks", "bitmasks with a header", "osf"])
def test_reformatted_file_gives_same_moves(tmp_path, layout, transform):
    _, text = LAYOUTS[layout]
    assert_human_moves(read_trials(write_file(tmp_path / "7.csv", transform(text)), time_unit="ms"))


@pytest.mark.parametrize("layout", ["authors", "bitmasks"])
def test_integers_formatted_as_floats_are_accepted(tmp_path, layout):
    _, text = LAYOUTS[layout]
    path = write_file(tmp_path / "7.csv", re.sub(r"\b\d{1,11}\b", r"\g<0>.0", text))
    assert_human_moves(read_trials(path, time_unit="ms"))


def test_thousands_separators_are_rejected(tmp_path):
    rows = [(0, 0, "Black", 4, time, "a") for time in ("1.250", "980,5")]
    with pytest.raises(InputError, match=r"line 1 has 1\.250, but .*line 2 has 980,5"):
        read_trials(write_file(tmp_path / "a.txt", format_rows(rows, ";")))


def test_data_frame_in_osf_layout_is_read():
    trials = read_trials(pd.read_csv(io.StringIO(format_osf_export()), dtype=str), time_unit="ms")
    assert_human_moves(trials)
    assert set(trials.conditions) == {"learning session_2"}
    assert set(trials.folds) == {3}


def test_bit_order_is_required_only_by_asymmetric_policies(tmp_path):
    path = write_file(tmp_path / "high.txt", format_bitmasks(encode=reverse_bits))
    score_options = {"repeats": 1, "progress": False}
    unoriented = read_trials(path)
    assert np.isnan(unoriented.response_times).all()
    assert fitting.score(unoriented, agents.make("no_tree"), **score_options).nll > 0
    for trials in (unoriented, read_trials(trials_frame(unoriented))):
        with pytest.raises(InputError, match="--bit-order"):
            fitting.score(trials, agents.make("ppo"), **score_options)
    with pytest.raises(InputError, match="--bit-order"):
        fitting.fit(path, "triangle")
    oriented = read_trials(path, bit_order="high", time_unit="ms")
    assert_human_moves(oriented)
    assert np.array_equal(read_trials(trials_frame(unoriented), bit_order="high").boards, oriented.boards)
    assert fitting.score(oriented, agents.make("ppo"), **score_options).nll > 0


@pytest.mark.parametrize(("cells", "expected_moves"), [([4, 32, 64], [2, 5, 6]), ([4, 32, 13], [4, 32, 13])])
def test_move_encoding_is_detected_per_file(tmp_path, cells, expected_moves):
    text = format_rows((0, 0, "black", cell, 1, "a") for cell in cells)
    assert read_trials(write_file(tmp_path / "a.txt", text)).moves.tolist() == expected_moves


def test_unique_seventh_column_is_row_id(tmp_path):
    lines = format_bitmasks([7]).splitlines()
    text = format_rows((*line.split("\t"), row_index) for row_index, line in enumerate(lines))
    trials = read_trials(write_file(tmp_path / "7.csv", text))
    assert set(trials.participants) == {"7"}
    assert trials.folds is None


def make_authors_rows(computer_id, squares):
    """Return a game in the authors' layout, in which participant 5 has Black."""
    rows = []
    for ply, square in enumerate(squares):
        board = Board.from_moves(squares[:ply])
        player_id = (5, computer_id)[board.to_move]
        rows.append((player_id, board.to_move, *map(format_bitboard, board), square, 9))
    return rows


TIMEOUT_ROW = (5, 2, format_bitboard(1), format_bitboard(1), 0, 5006)


def test_timeout_ends_game_and_computer_id_encodes_time_limit(tmp_path):
    rows = [*make_authors_rows(1031, [0, 9]), TIMEOUT_ROW, *make_authors_rows(1095, [0, 9, 1, 10, 2, 11, 3])]
    dataset = read_dataset(write_file(tmp_path / "t.csv", format_rows(rows)))
    assert dataset.trials.conditions.tolist() == ["limit_5s"] + ["limit_20s"] * 4
    assert dataset.timeout_count == 1
    reconstruction = reconstruct_games(dataset)
    assert reconstruction.games.winners.tolist() == [1, 0]
    assert reconstruction.players.tolist() == [["5", "1031"], ["5", "1095"]]


def test_move_after_timeout_is_rejected(tmp_path):
    rows = make_authors_rows(1003, [0, 9, 1])
    rows.insert(2, TIMEOUT_ROW)
    with pytest.raises(InputError, match="line 4: the game continues after a timeout"):
        read_dataset(write_file(tmp_path / "t.csv", format_rows(rows)))


def test_invalid_rows_raise_or_are_logged_when_skipped(tmp_path, capsys):
    lines = format_bitmasks().splitlines()
    lines[0] = lines[0].replace("Black", "White")
    lines[2] = "1\t2\tBlack"
    lines[4] = "3\t1\tWhite\t8\t1\t3\t7"
    path = write_file(tmp_path / "7.txt", "\n".join(lines))
    causes = ["line 1: colour is 'White', but black is to move", "line 3: 3 cells", "line 5: impossible board"]
    with pytest.raises(InputError, match="(?s)" + ".*".join([*causes, "--skip-invalid"])):
        read_trials(path)
    assert read_trials(path, skip_invalid=True).lines[:3].tolist() == [2, 4, 6]
    assert re.search("(?s)" + ".*".join(causes), capsys.readouterr().err)


def test_rounded_bitmask_is_rejected(tmp_path):
    path = write_file(tmp_path / "a.txt", "1.28861E+10\t0\tWhite\t4\t1\t3\t7\n" + format_bitmasks())
    with pytest.raises(InputError, match=r"line 1: black is 1\.28861E\+10: the board was converted to a number"):
        read_trials(path)


def test_header_with_board_columns_disables_positional_parsing(tmp_path):
    path = write_file(tmp_path / "a.txt", "black\twhite\tcolor\tmove\trt\tperson\tsession\n" + format_bitmasks())
    with pytest.raises(InputError, match="missing column participant"):
        read_trials(path)


def read_judgement_rows(path, responses):
    """Read a file in the authors' layout with one row per element of `responses`, all on the same board."""
    leading_cells = (0, 1, format_bitboard(1 << 13), format_bitboard(0))
    return read_dataset(write_file(path, format_rows((*leading_cells, *response) for response in responses)))


def test_choices_and_evaluations_are_judgements_without_trials(tmp_path):
    choices = read_judgement_rows(tmp_path / "c.csv", [(14, 2500, 4.0, 14.0, 0.0, 1.0)] * 2)
    selected_columns = choices.judgements[["choice", "option_1", "value_2", "response_time"]]
    assert selected_columns.to_numpy().tolist() == [[14, 4, 1, 2.5]] * 2
    ratings = read_judgement_rows(tmp_path / "e.csv", [(7, 2500, -1.0)])
    for dataset in (choices, ratings):
        pd.testing.assert_frame_equal(read_dataset(dataset.judgements).judgements, dataset.judgements)
        with pytest.raises(InputError, match="not moves"):
            _ = dataset.trials


def test_choice_outside_options_is_rejected(tmp_path):
    with pytest.raises(InputError, match="line 1: the choice is neither option"):
        read_judgement_rows(tmp_path / "c.csv", [(15, 2500, 4.0, 14.0, 0.0, 1.0)])


def test_puzzle_solution_is_read_as_move(tmp_path):
    trials = read_trials(write_file(tmp_path / "puzzles.txt", PUZZLES))
    assert trials.boards.tolist() == [[0b111, 3 << 9 | 1 << 20]]
    assert trials.moves.tolist() == [3]


@pytest.mark.parametrize("layout", [*LAYOUTS.values(), ("p.txt", PUZZLES)], ids=[*LAYOUTS, "puzzles"])
@given(
    relative_offset=st.floats(0, 1),
    length=st.integers(0, 60),
    replacement=st.text('019,;."\n\r\t \0-eé{}[]:²', max_size=5),
    skip_invalid=st.booleans(),
)
def test_corrupt_layout_is_read_or_raises_input_error(
    tmp_path_factory, layout, relative_offset, length, replacement, skip_invalid
):
    filename, text = layout
    if not filename.endswith("json"):
        text = "".join(text.splitlines(keepends=True)[:9])
    start = int(relative_offset * len(text))
    path = write_file(tmp_path_factory.getbasetemp() / filename, text[:start] + replacement + text[start + length :])
    try:
        dataset = read_dataset(path, skip_invalid=skip_invalid)
    except InputError as error:
        assert filename in str(error)  # noqa: PT017
    else:
        assert len(reconstruct_games(dataset).game_indices) == len(dataset.moves) <= len(MOVES)


@given(values=st.lists(JSON_VALUES, min_size=3, max_size=3), is_jspsych=st.booleans())
def test_arbitrary_json_is_read_or_raises_input_error(tmp_path_factory, values, is_jspsych):
    if is_jspsych:
        game = {"solution": values[0] or "13-22", "player_color": values[1] or 0, "all_move_RT": values[2]}
        content = {"free_play": [game, values[1]]}
    else:
        event = {"event_type": "user move", "event_info": values[0], "event_time": values[1]}
        content = [event, values[2], *make_events()[:3]]
    path = write_file(tmp_path_factory.getbasetemp() / "arbitrary.json", json.dumps(content))
    try:
        assert len(read_dataset(path, skip_invalid=True).moves) >= 1
    except InputError as error:
        assert "arbitrary.json" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("filename", "expected_summary"),
    [
        ("lab/mobile.csv", "human moves: 5,499, participants: 50, skipped: 111"),
        ("formats/data_hvh.txt", "human moves: 5,482, participants: 40"),
        ("formats/example_moves.csv", "human moves: 30, participants: 1"),
        ("formats/puzzles.txt", "human moves: 12, participants: 1"),
        ("site/2afc.csv", "choices: 3,281, participants: 40"),
        ("site/eval.csv", "evaluations: 3,120, participants: 40"),
    ],
)
def test_authors_file_has_expected_summary(human_data, filename, expected_summary):
    assert read_dataset(human_data / filename, skip_invalid=True).format_summary() == expected_summary


@pytest.mark.parametrize(
    ("filename", "experiment"),
    [
        ("site/games-hvh.csv", "human_vs_human"),
        ("formats/data_hvh.txt", "human_vs_human"),
        ("site/games-gen.csv", "generalization"),
    ],
)
def test_authors_layouts_give_same_trials(human_data, filename, experiment):
    actual = trials_frame(read_trials(human_data / filename, bit_order="high", time_unit="ms"))
    expected = trials_frame(read_trials(human_data / "lab" / f"{experiment}.csv"))
    pd.testing.assert_frame_equal(actual, expected[actual.columns])


def test_authors_games_are_reconstructed(human_data):
    games = reconstruct_games(read_dataset(human_data / "site/games-hvh.csv")).games
    assert len(games.winners) == 325
    assert (games.winners == IN_PLAY).sum() == 45


def test_authors_timeouts_and_time_limits_are_decoded(human_data):
    dataset = read_dataset(human_data / "site/games-time.csv", skip_invalid=True)
    assert dataset.timeout_count == 35
    assert len(dataset.trials.get_rows_by_unit()) == 90
