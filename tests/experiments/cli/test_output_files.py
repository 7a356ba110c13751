"""The output files of a command are written together, and a failed run does not block the next."""

import dataclasses
import os
import signal

import pandas as pd
import pytest

from experiments import web
from experiments.cli.output_files import validate_output_files
from experiments.web.experiment.export import Export
from fitting.storage import write_output_files
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command
from tests.write_faults import fill_disk, lock_file


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.name != ".lock"}


@pytest.fixture(params=["rate", "export", "metrics"])
def command(request, tmp_path, monkeypatch):
    """The arguments of a command that writes to `tmp_path / "out"`. Its slow computations are stubs."""
    input_path = tmp_path / "games.csv"
    input_path.write_text("black,white,winner\na,b,black\nb,a,draw\n")
    monkeypatch.setattr("experiments.ratings.rating.draw_ratings", lambda _table: None)
    monkeypatch.setattr("experiments.ratings.rating.render_figure", lambda *_arguments: b"")
    table = pd.DataFrame({"finished": [True], "blunder": [0]})
    monkeypatch.setattr(
        web, "export", lambda *_arguments, **_options: Export(*[table] * len(dataclasses.fields(Export)))
    )
    monkeypatch.setattr("experiments.cli.commands.analysis._print_metrics", lambda _metrics: None)
    for name in ("load_study", "participant_metrics", "move_metrics"):
        monkeypatch.setattr(f"experiments.analysis.{name}", lambda *_arguments, **_options: table)
    return [request.param, input_path, "--out", tmp_path / "out"]


def test_full_disk_leaves_no_file_and_rerun_succeeds(command, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        fill_disk(patch, successful_write_count=3)
        with pytest.raises(InputError, match="No space left"):
            invoke_command(*command)
    assert not read_files(tmp_path / "out")
    invoke_command(*command)
    with pytest.raises(InputError, match="--overwrite"):
        invoke_command(*command)


def test_locked_file_rolls_back_other_files(tmp_path, monkeypatch):
    (tmp_path / "first.csv").write_text("old")
    lock_file(monkeypatch, "third.csv")
    with pytest.raises(InputError, match=r"third\.csv: Access is denied"):
        write_output_files({tmp_path / name: b"new" for name in ("first.csv", "second.csv", "third.csv")})
    assert read_files(tmp_path) == {"first.csv": b"old"}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="requires fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("rename_count", range(4))
def test_kill_between_renames_does_not_block_rerun(tmp_path, rename_count):
    contents = {"first.csv": b"1", "second.csv": b"2"}
    contents_by_path = {tmp_path / name: content for name, content in contents.items()}
    process_id = os.fork()
    if not process_id:
        rename_functions = iter([os.replace] * rename_count + [lambda *_paths: signal.raise_signal(signal.SIGKILL)])
        os.replace = lambda *paths: next(rename_functions)(*paths)
        try:
            write_output_files(contents_by_path)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1]) == -signal.SIGKILL
    validate_output_files(tmp_path, contents, overwrite=False)

    (tmp_path / "first.csv").write_text("edited")
    with pytest.raises(InputError, match="--overwrite"):
        validate_output_files(tmp_path, contents, overwrite=False)
    write_output_files(contents_by_path)
    assert read_files(tmp_path) == contents
