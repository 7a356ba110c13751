"""A study's directory: what is stored, resuming, and protection of existing files."""

import dataclasses
import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import filelock
import numpy as np
import pandas as pd
import pytest

import fitting
from fitting import Settings
from fitting.inference.settings import describe_settings
from fitting.models.priors import StoredPrior
from fitting.results.manifest import StudyManifest
from fitting.results.records import FitRecord
from fitting.results.store import open_study_store
from fitting.study.tasks import Task
from fourinarow_env import InputError
from tests.helpers import CENTRAL_MODEL, CentralPolicy, simulate_trials

TRIALS = simulate_trials(CentralPolicy(), games=4, names=("=1+1", "../007"))
FORMAT_1_PATH = Path(__file__).parent / "format_1.json"


def run_fit(out, trials=TRIALS, model=CENTRAL_MODEL, **options):
    return fitting.fit(trials, model, out=out, jobs=1, progress=False, **{"fixed": {"right_weight": 0}, **options})


def read_result_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*.*") if path.suffix in (".json", ".csv")}


def build_edited_policy(centre_weight, right_weight):
    return CentralPolicy(centre_weight**1.1 if centre_weight > 0 else centre_weight, right_weight)


def test_record_contains_configuration_and_data_digest(tmp_path):
    fits = run_fit(tmp_path, seed=3, participants=["=1+1"])
    [record] = (json.loads(path.read_text()) for path in tmp_path.glob("fits/*.json"))
    assert record["format"] == 2
    assert record["version"]
    assert record["seed"] == 3
    assert record["settings"] == describe_settings(Settings())
    assert record["model"]["fixed"] == {"right_weight": 0}
    assert record["data_sha256"] == TRIALS.select("=1+1").compute_digest()
    pd.testing.assert_frame_equal(fitting.read_fits(tmp_path), fits, check_exact=True)
    assert pd.read_csv(tmp_path / "fits.csv").participant.tolist() == ["'=1+1"]


@pytest.fixture(scope="module")
def uninterrupted_fits():
    return run_fit(None, cv=True).drop(columns="seconds")


def test_interrupted_study_resumes_without_refitting(tmp_path, monkeypatch, uninterrupted_fits):
    run_task = Task.run
    started_keys = []

    def interrupt_fourth_task(task, on_progress):
        started_keys.append(task.key)
        if len(started_keys) == 4:
            raise KeyboardInterrupt
        return run_task(task, on_progress)

    monkeypatch.setattr(Task, "run", interrupt_fourth_task)
    with pytest.raises(KeyboardInterrupt):
        run_fit(tmp_path, cv=True)
    assert len(pd.read_csv(tmp_path / "fits.csv")) == 3
    resumed_fits = run_fit(tmp_path, cv=True)
    assert len(started_keys) == 10 + 1
    pd.testing.assert_frame_equal(resumed_fits.drop(columns="seconds"), uninterrupted_fits, check_exact=True)


def test_enospc_preserves_completed_fits(tmp_path, monkeypatch, uninterrupted_fits):
    fsync = os.fsync
    write_counter = itertools.count()

    def fail_from_fifth_write(descriptor):
        if next(write_counter) >= 4:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_from_fifth_write)
        with pytest.raises(InputError, match="No space left"):
            run_fit(tmp_path, cv=True)
    assert 0 < len(pd.read_csv(tmp_path / "fits.csv")) <= len(fitting.read_fits(tmp_path)) < 10
    assert not list(tmp_path.rglob("*.tmp"))
    pd.testing.assert_frame_equal(run_fit(tmp_path, cv=True).drop(columns="seconds"), uninterrupted_fits)


def test_resume_adds_participants_and_rebuilds_deleted_table(tmp_path):
    first_fits = run_fit(tmp_path, TRIALS.select("=1+1"))
    assert run_fit(tmp_path).set_index("participant").seconds["=1+1"] == first_fits.seconds[0]
    expected_table = (tmp_path / "fits.csv").read_text()
    (tmp_path / "fits.csv").unlink()
    assert len(run_fit(tmp_path, participants=["=1+1"])) == 1
    assert (tmp_path / "fits.csv").read_text() == expected_table


def test_resume_adds_models(tmp_path):
    run_fit(tmp_path)
    run_fit(tmp_path, model="chance", fixed={})
    assert pd.read_csv(tmp_path / "fits.csv").model.tolist() == ["central", "chance"] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 1}, "seed 0, not 1"),
        ({"settings": Settings(repeats=3)}, "repeats 8, not 3"),
        ({"fixed": {"right_weight": 0.5}}, "'fixed'"),
        ({"model": dataclasses.replace(CENTRAL_MODEL, policy=build_edited_policy)}, "'behaviour'"),
        ({"trials": TRIALS[1:]}, "other moves or folds for participant =1"),
        ({"trials": dataclasses.replace(TRIALS, folds=np.roll(TRIALS.folds, 1))}, "other moves or folds"),
        ({"trials": TRIALS.select("../007")}, "this data does not"),
    ],
)
def test_different_configuration_is_rejected_without_modifying_files(tmp_path, options, message):
    run_fit(tmp_path, participants=["=1+1"])
    expected_files = read_result_files(tmp_path)
    with pytest.raises(InputError, match=f"different study: .*{message}"):
        run_fit(tmp_path, **options)
    assert read_result_files(tmp_path) == expected_files


@pytest.mark.parametrize("record_kind", ["fit", "prior"])
def test_record_of_another_engine_is_rejected(tmp_path, record_kind):
    def open_store(engine_name):
        return open_study_store(
            tmp_path, StudyManifest.create(TRIALS, [CENTRAL_MODEL], {}, {"central": engine_name}, {}, 0)
        )

    with open_store("emulator") as store:
        if record_kind == "fit":
            record = FitRecord.decode_json(FORMAT_1_PATH.read_bytes())
            store.add_fit(dataclasses.replace(record.fit, participant="=1+1", model="central"))
        else:
            store.add_prior(("central", None), StoredPrior({"centre_weight": [0.0, 1.0]}, ""), {})
    with pytest.raises(InputError, match="it has engine emulator, not ibs"), open_store("ibs"):
        pass
    with open_store("emulator") as resumed_store:
        assert resumed_store.fits == store.fits
        assert resumed_store.priors == store.priors


def test_score_fits_rejects_moves_that_differ_from_fitted_moves(tmp_path):
    trials = dataclasses.replace(TRIALS, folds=None)
    fits = run_fit(tmp_path, trials, fold=1)
    scores = fitting.score_fits(trials, tmp_path, CENTRAL_MODEL, progress=False)
    assert scores.nll.tolist() == pytest.approx(fits.test_nll)
    with pytest.raises(InputError, match="held-out fold is unknown"):
        fitting.score_fits(trials[1:], tmp_path, CENTRAL_MODEL, progress=False)


def test_unmanaged_table_is_not_overwritten(tmp_path):
    (tmp_path / "fits.csv").write_text("user data")
    with pytest.raises(InputError, match="would overwrite"):
        run_fit(tmp_path)
    with pytest.raises(InputError, match="cannot use"):
        run_fit(tmp_path / "fits.csv")
    assert (tmp_path / "fits.csv").read_text() == "user data"


def test_locked_directory_is_rejected(tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another run"):
        run_fit(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"), [("{", "Expecting"), ('{"format": 99, "version": "9.0"}', "newer format")]
)
def test_unreadable_record_error_names_file(tmp_path, text, message):
    (tmp_path / "fits").mkdir()
    (tmp_path / "fits/invalid.json").write_text(text)
    with pytest.raises(InputError, match=rf"invalid\.json: .*{message}"):
        fitting.read_fits(tmp_path)


def test_record_without_posterior_keys_opens(tmp_path):
    (tmp_path / "fits").mkdir()
    shutil.copy(FORMAT_1_PATH, tmp_path / "fits")
    fit = fitting.read_fits(tmp_path).iloc[0]
    assert (fit.participant, fit.model, fit.fold) == ("first", "main", 1)
    assert fitting.MAIN.build(fit).w_three == fit.w_three
