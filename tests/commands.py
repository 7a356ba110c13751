"""Running the `fourinarow` command in a separate process, forked from a server that has imported the libraries."""

import multiprocessing
import os
import shlex
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

_CONTEXT = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
_CONTEXT.set_forkserver_preload(["gymnasium", "numba", "pandas", "pettingzoo", "pybads", "scipy.stats", "typer"])


def run_command(command_line, working_directory, stdin_text=""):
    """Run `fourinarow COMMAND_LINE`, and return a `CompletedProcess` with its output as text."""
    with tempfile.TemporaryDirectory() as stream_directory:
        stdin_path = Path(stream_directory, "stdin")
        stdout_path = Path(stream_directory, "stdout")
        stderr_path = Path(stream_directory, "stderr")
        stdin_path.write_text(stdin_text)
        stdout_path.touch()
        stderr_path.touch()
        stream_paths = [stdin_path, stdout_path, stderr_path]
        process = _CONTEXT.Process(target=_run_main, args=(command_line, working_directory, stream_paths))
        process.start()
        process.join()
        return CompletedProcess(command_line, process.exitcode, stdout_path.read_text(), stderr_path.read_text())


def _run_main(command_line, working_directory, stream_paths):
    from experiments.cli import main

    for descriptor, path in enumerate(stream_paths):  # redirect the descriptors, so that workers inherit them
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), descriptor)
    sys.stdin = os.fdopen(0)
    sys.argv = ["fourinarow", *shlex.split(command_line)]
    os.chdir(working_directory)
    main()
