"""Files of the labs' current tools: ninarow's directories, Firebase's export of jsPsych data, and OSF's table."""

import json

import numpy as np
import pandas as pd
import pytest

from experiments.conversion import convert
from fitting import read_dataset, read_trials, trials_frame, write_trials
from fourinarow_env import Board, InputError
from tests.fitting.data.sample_files import (
    HUMAN_MOVES,
    assert_human_moves,
    format_jspsych_log,
    format_osf_export,
    format_rows,
    make_events,
    write_file,
)


@pytest.fixture
def games():
    return json.loads(format_jspsych_log())["free_play"][1:]


def test_firebase_export_has_participant_per_key(tmp_path, games):
    games[0]["solution"] = "root-" + games[0]["solution"]
    sparse_games = {"10": games[3], "2": games[1], "1": games[0], "9": games[2]}
    export = {"7": {"free_play": sparse_games, "practice": {"a": games[0]}}, "8": {"free_play": games}, "9": {"a": 1}}
    dataset = read_dataset(write_file(tmp_path / "export.json", json.dumps(export)))

    assert_human_moves(dataset.trials.select("7"))
    assert len(dataset.trials) == 2 * len(HUMAN_MOVES)
    assert "include the computer's turn" in "\n".join(dataset.notes)


@pytest.mark.parametrize("change_times", [lambda times: times[1:], lambda times: [5, *times]], ids=["fewer", "more"])
def test_jspsych_times_must_match_moves(tmp_path, games, change_times):
    games[1]["all_move_RT"] = change_times(games[1]["all_move_RT"])
    with pytest.raises(InputError, match=r"game 2: all_move_RT has \d+ times, but the player has"):
        read_dataset(write_file(tmp_path / "7.json", json.dumps({"free_play": games})))


def test_osf_times_are_seconds_by_default(tmp_path):
    trials = read_trials(write_file(tmp_path / "osf.csv", format_osf_export()))

    assert trials.response_times.tolist() == [move.milliseconds for move in HUMAN_MOVES]


def test_ninarow_directory_round_trips(tmp_path, games):
    source = write_file(tmp_path / "export.json", json.dumps({"../a": {"free_play": games}}))
    convert(source, "ninarow").save(tmp_path / "data")
    [directory] = (tmp_path / "data").iterdir()
    write_file(directory / "results/0.json", '{"params": {}}')
    dataset = read_dataset(tmp_path / "data", bit_order="low")
    original = read_trials(source)
    expected = trials_frame(original).assign(fold=original.assign_folds(0) - 1).sort_values("fold", kind="stable")

    assert sorted(path.name for path in directory.glob("*.csv")) == [f"{fold}.csv" for fold in range(5)]
    assert list(pd.read_csv(directory / "0.csv")) == ["black", "white", "move", "color", "trial_id", "n_pieces"]
    columns = ["fold", "black", "white", "move"]
    assert np.array_equal(trials_frame(dataset.trials)[columns], expected[columns])
    assert "results: fits, not moves" in dataset.skipped[0]
    with pytest.raises(InputError, match="exists"):
        convert(source, "ninarow").save(tmp_path / "data")


def test_directory_lists_entries_that_are_not_read(tmp_path):
    write_file(tmp_path / "data/7.json", format_jspsych_log())
    write_file(tmp_path / "data/old.bak", "")
    write_file(tmp_path / "data/ages.dat", "id age\n7 30\n")
    write_file(tmp_path / "other/8.json", format_jspsych_log())
    (tmp_path / "data/linked").symlink_to(tmp_path / "other")
    (tmp_path / "data/broken.csv").symlink_to(tmp_path / "absent")
    dataset = read_dataset(tmp_path / "data")

    assert_human_moves(dataset.trials)
    for name in ("old.bak", "ages.dat", "linked", "broken.csv"):
        assert name in "\n".join(dataset.skipped)


@pytest.mark.parametrize(
    ("next_participant", "last_square", "outcome"), [("a", 35, "loss"), ("a", 12, ""), ("b", 35, "")]
)
def test_loss_is_inferred_only_with_winning_reply_and_next_game(tmp_path, next_participant, last_square, outcome):
    squares = [0, 9, 1, 10, 27, 11, last_square]  # White threatens square 12
    rows = [(*Board.from_moves(squares[:ply]), "Black", 1 << squares[ply], 1, "a") for ply in range(0, 7, 2)]
    rows.append((0, 0, "Black", 64, 1, next_participant))
    write_trials(read_trials(write_file(tmp_path / "a.txt", format_rows(rows))), tmp_path / "moves.csv")

    assert convert(tmp_path / "moves.csv").table.outcome.tolist() == [outcome] * 4 + [""]


def test_web_log_with_timestamps_in_seconds_has_same_times(tmp_path):
    events = [{**event, "event_time": event["event_time"] / 1000} for event in make_events()]

    assert_human_moves(read_trials(write_file(tmp_path / "7.json", json.dumps(events))))


def test_ids_that_differ_only_in_case_are_reported(tmp_path, games):
    export = {"Ann": {"free_play": games}, "ann": {"free_play": games}}

    assert "Ann, ann" in read_dataset(write_file(tmp_path / "export.json", json.dumps(export))).notes[-1]


@pytest.mark.parametrize("square", [4, 22])  # the mask of square 4 is also the number of a square
def test_ninarow_fold_with_only_the_empty_board_has_bitmasks(tmp_path, square):
    path = tmp_path / "ann" / "0.csv"
    path.parent.mkdir()
    path.write_text(f"black,white,move,color,trial_id,n_pieces\n0,0,{1 << square},Black,0,0\n")

    assert read_dataset(tmp_path).trials.moves.tolist() == [square]
