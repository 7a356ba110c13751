"""The output directory that every resumable run shares."""

import errno
import os
import socket

import pytest

from fitting.storage.run_directory import RunDirectory, is_study_directory
from fourinarow_env import InputError


def test_lock_excludes_second_writer_until_released(tmp_path):
    directory = RunDirectory(tmp_path / "run", "study")
    with directory.lock("fits"), pytest.raises(InputError, match="another run is writing"), directory.lock():
        pass
    with directory.lock():
        assert (tmp_path / "run" / "fits").is_dir()


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def directory_without_flock(tmp_path, monkeypatch, request):
    def reject_flock(*_arguments):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", reject_flock)
    (tmp_path / ".lock").touch()
    return RunDirectory(tmp_path, "study")


def test_soft_lock_of_dead_process_is_removed(directory_without_flock):
    unused_pid = 2**31 - 2
    (directory_without_flock.path / ".lock.pid").write_text(f"{unused_pid}\n{socket.gethostname()}\n")
    with directory_without_flock.lock():
        pass


def test_soft_lock_of_another_host_names_file_to_delete(directory_without_flock):
    lock_path = directory_without_flock.path / ".lock.pid"
    lock_path.write_text("123\nanother-host\n")
    with pytest.raises(InputError, match=r"delete .*\.lock\.pid"), directory_without_flock.lock():
        pass
    lock_path.unlink()
    with directory_without_flock.lock():
        assert lock_path.exists()


def test_lock_on_regular_file_raises_input_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="as an output directory"), RunDirectory(tmp_path / "file", "study").lock():
        pass


def test_unmanaged_file_is_named_even_if_path_has_glob_characters(tmp_path):
    path = tmp_path / "run[1]"
    (path / "snapshots").mkdir(parents=True)
    directory = RunDirectory(path, "training run")
    directory.reject_unmanaged_files(["agent.npz", "snapshots/*"])
    (path / "snapshots" / "mine.npz").touch()
    with pytest.raises(InputError, match=r"mine\.npz, which this training run would overwrite"):
        directory.reject_unmanaged_files(["agent.npz", "snapshots/*"])


def test_manifest_mismatch_names_entry_and_both_values(tmp_path):
    directory = RunDirectory(tmp_path, "tournament")
    directory.validate_manifest({"seed": 1}, {"seed": 1, "added_later": 5})
    with pytest.raises(InputError, match="different tournament: it has openings None, not 2"):
        directory.validate_manifest({"seed": 1, "openings": None}, {"seed": 1, "openings": 2})


@pytest.mark.parametrize(
    ("filename", "expected"),
    [(".lock", True), ("fits.csv", True), ("fits/0123456789abcdef.json", True), ("fits/0.json", False)],
)
def test_study_directory_is_recognised_by_its_files(tmp_path, filename, expected):
    (tmp_path / "fits").mkdir()
    (tmp_path / filename).touch()
    assert is_study_directory(tmp_path) == expected
