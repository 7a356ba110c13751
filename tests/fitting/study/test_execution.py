"""Studies and tournaments that continue after failures, locally and on a Dask cluster."""

import dataclasses
import os
import subprocess
import sys
import textwrap

import pandas as pd
import pytest

import fitting
from experiments.tournaments import tournament
from fitting import FailedFitsError, Settings
from fitting.results.store import PersistentStudyStore
from fourinarow_env import InputError
from tests.helpers import CENTRAL_MODEL, FIRST_SQUARE_POLICY, CentralPolicy, simulate_trials

TRIALS = simulate_trials(CentralPolicy(), games=6)
FAILING_MOVE_COUNT = 21
UNEQUAL_TRIALS = fitting.Trials.join([TRIALS.select("a")[:FAILING_MOVE_COUNT], TRIALS.select("b")[:17]])
ALL_FIXED = {"centre_weight": 1, "right_weight": 0}


def make_failing_model(fail):
    """Return a model that calls `fail` in the fit of participant a, which it recognises by its number of moves."""

    @dataclasses.dataclass(frozen=True)
    class FailingPolicy(CentralPolicy):
        def log_probs(self, boards):
            if len(boards) == FAILING_MOVE_COUNT:
                fail()
            return CentralPolicy.log_probs(self, boards)

    return dataclasses.replace(CENTRAL_MODEL, policy=FailingPolicy, fixed=ALL_FIXED)


@pytest.mark.parametrize(
    ("fail", "jobs", "cause"),
    [
        (lambda: 1 / 0, 1, r"ZeroDivisionError: .*test_execution\.py, line \d+"),
        pytest.param(lambda: os._exit(1), 2, "its process died", marks=pytest.mark.slow),
    ],
)
def test_failed_fit_is_reported_and_other_fits_finish(tmp_path, fail, jobs, cause):
    with pytest.raises(FailedFitsError, match=f"1 of 2 fits failed\ncentral, participant a: {cause}") as raised:
        fitting.fit(UNEQUAL_TRIALS, make_failing_model(fail), out=tmp_path, jobs=jobs, progress=False)
    assert raised.value.fits.participant.tolist() == pd.read_csv(tmp_path / "fits.csv").participant.tolist() == ["b"]
    assert len(fitting.fit(UNEQUAL_TRIALS, CENTRAL_MODEL, fixed=ALL_FIXED, out=tmp_path, jobs=1, progress=False)) == 2


@pytest.mark.slow
def test_study_resumes_after_sigkill(tmp_path):
    participants = TRIALS.participants + (TRIALS.lines // 24).astype(str).astype(object)
    trials = dataclasses.replace(TRIALS, participants=participants, folds=None)
    moves_path = tmp_path / "moves.csv"
    study_directory = tmp_path / "study"
    fitting.write_trials(trials, moves_path)
    options = ["--model", "chance", "--cv", "--jobs", "1", "--out", study_directory]
    command = [sys.executable, "-m", "experiments", "fit", moves_path, *options]
    for line_count in (3, 8):
        with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
            for _ in range(line_count):
                process.stderr.readline()
            process.kill()
    stored_count = len(fitting.read_fits(study_directory))
    resumed = fitting.fit(trials, "chance", cv=True, jobs=1, out=study_directory, progress=False)
    expected = fitting.fit(trials, "chance", cv=True, jobs=1, progress=False)
    assert 8 <= stored_count <= len(expected)
    pd.testing.assert_frame_equal(resumed.drop(columns="seconds"), expected.drop(columns="seconds"))


@dataclasses.dataclass
class Cluster:
    address: str
    workers: list[subprocess.Popen]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler on loopback, and two worker processes in a directory that has none of the user's files."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_port=0) as scheduler:
        address = scheduler.scheduler_address
        worker_directory = tmp_path_factory.mktemp("worker")
        options = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
        workers = [subprocess.Popen(command, cwd=worker_directory, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with distributed.Client(address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=60)
            yield Cluster(address, workers)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.slow
def test_tournament_on_cluster_matches_local_tournament(cluster):
    entrants = {
        "central": CentralPolicy(),
        "first": FIRST_SQUARE_POLICY,
        "cognitive": "cognitive",
        "pool": "humans:0-3",
    }
    local = tournament(entrants, 20, progress=False)
    remote = tournament(entrants, 20, scheduler=cluster.address, progress=False)
    pd.testing.assert_frame_equal(remote.games, local.games)


def test_failed_fit_on_cluster_is_reported(cluster):
    with pytest.raises(FailedFitsError, match="1 of 2 fits failed\ncentral, participant a: ZeroDivisionError"):
        fitting.fit(UNEQUAL_TRIALS, make_failing_model(lambda: 1 / 0), scheduler=cluster.address, progress=False)


@pytest.mark.slow
def test_fits_on_cluster_match_local_fits_after_worker_is_killed(cluster, tmp_path, monkeypatch):
    source = """
        import fitting
        from agents import Cognitive

        def build_policy(w_center):
            return Cognitive(stop_probability=0.5, lapse_rate=0.4, w_center=w_center)

        model = fitting.Model("user_model", build_policy, [fitting.Parameter("w_center", -2, 4)])
    """
    module_path = tmp_path / "local_only.py"
    module_path.write_text(textwrap.dedent(source))
    settings = Settings(approach_evaluations=20, repeats=2)
    options = {"cv": True, "participants": ["a"], "settings": settings, "progress": False}
    models = [f"{module_path}:model", "chance"]
    fitting.fit(TRIALS, models, out=tmp_path / "local", jobs=1, **options)
    add_fit = PersistentStudyStore.add_fit

    def add_fit_and_kill_worker(store, fit):
        add_fit(store, fit)
        if len(store.fits) == 2:
            cluster.workers[0].kill()

    monkeypatch.setattr(PersistentStudyStore, "add_fit", add_fit_and_kill_worker)
    fitting.fit(TRIALS, models, out=tmp_path / "remote", scheduler=cluster.address, **options)
    local, remote = (
        pd.read_csv(tmp_path / name / "fits.csv", dtype=str).drop(columns="seconds") for name in ("local", "remote")
    )
    assert len(local) == 10
    assert cluster.workers[0].wait(10) != 0
    pd.testing.assert_frame_equal(remote, local)


def test_invalid_scheduler_address_creates_no_directory(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="cannot reach a Dask scheduler at nothing://"):
        fitting.fit(TRIALS, CENTRAL_MODEL, out=tmp_path / "study", scheduler="nothing://")
    assert not (tmp_path / "study").exists()
