"""A study's directory that is shared with a user's edits and data, a spreadsheet or a sync tool."""

import dataclasses
import shutil

import numpy as np
import pandas as pd
import pytest

import fitting
from experiments.cli.commands import analysis
from experiments.comparison import run as comparison_run
from experiments.report import page
from fitting.results import STUDY_MOVES_PATH
from fitting.storage import find_current_table
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command
from tests.helpers import CENTRAL_MODEL, CentralPolicy, simulate_trials
from tests.write_faults import lock_file

TRIALS = simulate_trials(CentralPolicy(), games=2)


def run_fit(out, trials=TRIALS, model="chance", **options):
    return fitting.fit(trials, model, out=out, jobs=1, progress=False, **options)


def test_added_column_stays_with_its_fit(tmp_path):
    table_path = tmp_path / "fits.csv"
    run_fit(tmp_path, participants=["b"])
    pd.read_csv(table_path).assign(age=31).to_csv(table_path, index=False)
    run_fit(tmp_path)
    assert pd.read_csv(table_path).set_index("participant").age.fillna(0).to_dict() == {"a": 0, "b": 31}
    assert not list(tmp_path.glob("*.backup-*"))


def test_locked_table_does_not_stop_study(tmp_path, monkeypatch, capsys):
    table_path = tmp_path / "fits.csv"
    run_fit(tmp_path, participants=["a"])
    with monkeypatch.context() as patch:
        lock_file(patch, "fits.csv")
        assert len(run_fit(tmp_path, cv=True)) == 10
    fallback_path = find_current_table(table_path)
    assert f"the current table is {fallback_path}" in capsys.readouterr().err
    assert len(pd.read_csv(fallback_path)) == 11
    run_fit(tmp_path, cv=True)
    assert len(pd.read_csv(table_path)) == 11
    assert list(tmp_path.glob("*.csv")) == [table_path]


def test_hidden_files_and_copies_of_records_are_ignored(tmp_path):
    expected_fits = run_fit(tmp_path)
    first_path, second_path = tmp_path.glob("fits/*.json")
    first_path.with_name(f"._{first_path.name}").write_bytes(b"\0\5\26\7")
    first_path.with_stem(f"{first_path.stem}.sync-conflict-20260101-120000").touch()
    shutil.copy(first_path, first_path.with_stem("0 copy"))
    shutil.copy(second_path, second_path.with_stem(f"{second_path.stem} (conflicted copy)"))
    second_path.rename(second_path.with_stem(f"{second_path.stem}-LAPTOP"))
    pd.testing.assert_frame_equal(fitting.read_fits(tmp_path), expected_fits)
    pd.testing.assert_frame_equal(run_fit(tmp_path), expected_fits)


def test_directory_of_data_and_study_resumes(tmp_path):
    fitting.write_trials(TRIALS.select("a"), tmp_path / "a.csv")
    run_fit(tmp_path, tmp_path)
    analysis_filenames = [analysis._PARTICIPANT_METRICS_FILENAME, analysis._MOVE_METRICS_FILENAME, page.PAGE_FILENAME]
    for filename in (*analysis_filenames, *comparison_run.OUTPUT_FILENAMES, "fits (ann's conflicted copy).csv"):
        (tmp_path / filename).write_text("output\n")
    shutil.copy(tmp_path / "fits.csv", tmp_path / "fits-LAPTOP.csv")
    fitting.write_trials(TRIALS.select("b"), tmp_path / "comparison group.csv")
    assert run_fit(tmp_path, tmp_path).participant.tolist() == ["a", "b"]


def test_participant_without_times_does_not_erase_saved_times(tmp_path):
    first_trials = TRIALS.select("a")
    expected_times = 1.5 + np.arange(len(first_trials))
    run_fit(tmp_path, dataclasses.replace(first_trials, response_times=expected_times))
    run_fit(tmp_path)
    saved_trials = fitting.read_trials(tmp_path / STUDY_MOVES_PATH)
    np.testing.assert_array_equal(saved_trials.select("a").response_times, expected_times)
    assert np.isnan(saved_trials.select("b").response_times).all()


def test_compare_requires_overwrite_in_study_directory(tmp_path):
    run_fit(tmp_path, model=["chance", CENTRAL_MODEL.fix(centre_weight=1, right_weight=0)], fold=1)
    (tmp_path / "comparison.csv").write_text("edited")
    with pytest.raises(InputError, match="--overwrite"):
        invoke_command("compare", tmp_path)
    assert (tmp_path / "comparison.csv").read_text() == "edited"
