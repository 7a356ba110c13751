"""The kernel cache, on a sample package that is compiled in subprocesses."""

import os
import subprocess
import sys
import tempfile
from typing import NamedTuple

import pytest

from fourinarow_env.runtime import jit_cache

SCRIPT = "from sample.caller import call_callee; print(call_callee(), len(call_callee.stats.cache_hits))"


class KernelRun(NamedTuple):
    value: int
    cache_hits: int


def write_sample_package(directory, value):
    """Write a package whose kernel calls a kernel in another file, which returns `value`."""
    package = directory / "sample"
    package.mkdir(exist_ok=True)
    header = "from fourinarow_env.runtime.jit import kernel\n"
    (package / "__init__.py").touch()
    (package / "callee.py").write_text(f"{header}@kernel\ndef get_value(): return {value}\n")
    (package / "caller.py").write_text(
        f"{header}from sample.callee import get_value\n@kernel\ndef call_callee(): return get_value()\n"
    )


def run_sample_kernel(directory, **environment_variables):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **environment_variables}
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=directory, env=environment, text=True)
    return KernelRun(*map(int, output.split()))


def test_edit_to_callee_in_another_file_invalidates_cache(tmp_path):
    write_sample_package(tmp_path, 1)
    assert run_sample_kernel(tmp_path) == KernelRun(value=1, cache_hits=0)
    # The entries in __pycache__ are read even if new ones are written elsewhere.
    assert run_sample_kernel(tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == KernelRun(value=1, cache_hits=1)
    write_sample_package(tmp_path, 2)
    assert run_sample_kernel(tmp_path) == KernelRun(value=2, cache_hits=0)


def test_kernel_runs_without_cache_directory(tmp_path):
    write_sample_package(tmp_path, 1)
    # Permissions do not restrict root, so give numba only a locator that never applies.
    run = run_sample_kernel(tmp_path, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert run == KernelRun(value=1, cache_hits=0)
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.slow
def test_read_only_installation_without_home_directory_caches_in_temporary_directory(tmp_path):
    write_sample_package(tmp_path, 1)
    blocking_file = tmp_path / "sample/__pycache__"  # a file in place of a directory also stops root
    blocking_file.touch()
    environment = {"HOME": str(blocking_file), "XDG_CACHE_HOME": str(blocking_file), "TMPDIR": str(tmp_path)}
    cache_hits = [run_sample_kernel(tmp_path, **environment).cache_hits for _ in range(2)]
    assert cache_hits == [0, 1]


def test_temporary_directory_that_others_can_write_to_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    jit_cache._create_private_directory().chmod(0o777)
    with pytest.raises(PermissionError, match="not a private directory"):
        jit_cache._create_private_directory()


@pytest.mark.slow
def test_corrupt_cache_entry_is_recompiled(tmp_path):
    write_sample_package(tmp_path, 1)
    run_sample_kernel(tmp_path)
    corruptions = [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-900] + bytes(50) + content[-850:],
    ]
    for corrupt in corruptions:
        for path in tmp_path.rglob("*.nbc"):
            path.write_bytes(corrupt(path.read_bytes()))
        assert run_sample_kernel(tmp_path) == KernelRun(value=1, cache_hits=0)
    assert run_sample_kernel(tmp_path) == KernelRun(value=1, cache_hits=1)


@pytest.mark.slow
def test_each_processor_has_separate_cache_entry(tmp_path):
    write_sample_package(tmp_path, 1)
    environments = [{}, {"NUMBA_CPU_NAME": "generic"}] * 2
    cache_hits = [run_sample_kernel(tmp_path, **environment).cache_hits for environment in environments]
    assert cache_hits == [0, 0, 1, 1]


@pytest.mark.slow
def test_compilation_is_logged_only_on_cache_miss(tmp_path, capfd):
    write_sample_package(tmp_path, 1)
    for expected_count in (1, 0):
        run_sample_kernel(tmp_path)
        assert capfd.readouterr().err.count("Compiling") == expected_count
