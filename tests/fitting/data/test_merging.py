"""Reading directories and several files as one data set."""

import pytest

import fitting
from fitting import read_dataset, read_trials
from fourinarow_env import InputError
from tests.fitting.data.sample_files import (
    HUMAN_MOVES,
    MOVES,
    format_authors_csv,
    format_bitmasks,
    format_jspsych_log,
    reverse_bits,
    write_file,
)


@pytest.fixture
def log_directory(tmp_path):
    for filename in ("a/log.json", "b/log.json", ".hidden/log.json"):
        write_file(tmp_path / filename, format_jspsych_log())
    return tmp_path


def test_directory_is_read_recursively_without_hidden_files(log_directory):
    trials = read_trials(log_directory)
    assert list(trials.get_rows_by_unit()) == [("a/log", ""), ("b/log", "")]
    assert len(trials) == 2 * len(HUMAN_MOVES)
    assert trials[len(HUMAN_MOVES) :].get_location(0) == f"{log_directory / 'b/log.json'}, game 2"


def test_file_listed_twice_is_read_once(log_directory):
    assert len(read_trials([log_directory / "a", log_directory / "a/log.json"])) == len(HUMAN_MOVES)


def test_unsupported_file_in_directory_raises_or_is_skipped(log_directory):
    write_file(log_directory / "notes.txt", "Run in May")
    with pytest.raises(InputError, match=r"notes\.txt is in none of the layouts"):
        read_trials(log_directory)
    assert "notes.txt" in read_dataset(log_directory, skip_invalid=True).skipped[0]


def test_subset_of_another_file_is_rejected(tmp_path):
    text = format_bitmasks()
    full_path = write_file(tmp_path / "all.txt", text)
    subset_path = write_file(tmp_path / "fold_1.txt", "".join(text.splitlines(keepends=True)[:5]))
    with pytest.raises(InputError, match=r"every move in .*fold_1\.txt is in the other files too"):
        read_trials([full_path, subset_path])


def test_files_with_and_without_folds_are_rejected(tmp_path):
    path_with_folds = write_file(tmp_path / "all.txt", format_bitmasks())
    path_without_folds = write_file(tmp_path / "site.csv", format_authors_csv())
    with pytest.raises(InputError, match=r"all\.txt has folds and .*site\.csv has none"):
        read_trials([path_with_folds, path_without_folds])


def test_converted_copy_is_rejected_as_duplicate(tmp_path):
    original_path = write_file(tmp_path / "7.txt", format_bitmasks(encode=reverse_bits))
    fitting.write_trials(read_trials(original_path, bit_order="high", time_unit="ms"), tmp_path / "new.csv")
    with pytest.raises(InputError, match="in the other files too"):
        read_trials(tmp_path)


def test_colliding_file_local_ids_are_rejected(tmp_path):
    paths = []
    for game_index in (0, 1):
        moves = [move for move in MOVES if move.game_index == game_index]
        paths.append(write_file(tmp_path / f"experiment_{game_index}.csv", format_authors_csv(moves)))
    with pytest.raises(InputError, match="use the id 7 for different participants"):
        read_trials(paths)


def test_nested_study_is_ignored_and_ids_are_stable_when_files_are_added(tmp_path):
    write_file(tmp_path / "first/ann.json", format_jspsych_log())
    fitting.fit(tmp_path, "chance", out=tmp_path / "study", progress=False)
    write_file(tmp_path / "second/bob.json", format_jspsych_log())
    fits = fitting.fit(tmp_path, "chance", out=tmp_path / "study", jobs=1, progress=False)
    assert fits.participant.tolist() == ["first/ann", "second/bob"]


def test_has_assumptions_is_false_only_for_native_layout_without_notes(tmp_path):
    header = "participant,black,white,move\n"
    empty_board = "0" * 36
    first_path = write_file(tmp_path / "first.csv", f"{header}a,{empty_board},{empty_board},3")
    second_path = write_file(tmp_path / "second.csv", f"{header}a,{empty_board},{empty_board},4")
    bitmask_path = write_file(tmp_path / "masks.csv", f"{header}b,1,2,4\nb,5,10,16")
    assert not read_dataset(first_path).has_assumptions
    assert read_dataset(bitmask_path).has_assumptions
    assert read_dataset([first_path, second_path]).has_assumptions  # a shared id
