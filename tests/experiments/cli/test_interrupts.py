import os
import signal
import subprocess
import sys
import time

import pytest

import fitting


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT to a process group")
@pytest.mark.parametrize(
    ("jobs", "signal_name"),
    [
        (1, "SIGINT"),
        pytest.param(2, "SIGINT", marks=pytest.mark.slow),
        pytest.param(2, "SIGTERM", marks=pytest.mark.slow),
    ],
)
def test_signal_preserves_completed_fits(working_directory, jobs, signal_name):
    arguments = f"fit moves.csv --out study --cv --fix stop_probability=0.5 --effort quick --jobs {jobs}".split()
    command = [sys.executable, "-m", "experiments", *arguments]
    with subprocess.Popen(
        command, cwd=working_directory, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        while not (working_directory / "study/fits.csv").exists() and process.poll() is None:
            time.sleep(0.05)
        if signal_name == "SIGTERM":
            process.terminate()
        else:
            os.killpg(process.pid, signal.SIGINT)
        stderr = process.stderr.read()  # the workers inherit the pipe, so this also waits for them to exit
    assert process.returncode == 130
    assert "Traceback" not in stderr
    assert "resumes" in stderr
    assert 1 <= len(fitting.read_fits(working_directory / "study")) < 10
