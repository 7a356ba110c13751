"""Choosing where jobs run."""

import contextlib
from collections.abc import Iterator

from fitting.execution.dask import connect_to_cluster
from fitting.execution.jobs import Executor
from fitting.execution.local import InProcessExecutor, ProcessExecutor
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.limits import MAX_JOB_COUNT
from fourinarow_env.runtime.threads import get_thread_count


@contextlib.contextmanager
def open_executor(jobs: int | None, scheduler: str | None, *, use_processes: bool = True) -> Iterator[Executor]:
    """Open the executor that a user's `jobs` and `scheduler` arguments select. Results do not depend on it.

    Args:
        jobs: The number of local cores to use. None uses the current thread limit.
        scheduler: The address of a Dask scheduler, or None to run locally.
        use_processes: Whether local jobs run concurrently in worker processes. Pass False for jobs that use
            threads efficiently themselves. They then run one at a time in this process.

    Yields:
        The executor.

    Raises:
        InputError: `jobs` is not a positive integer, or the scheduler cannot be reached.
    """
    core_count = get_thread_count() if jobs is None else validate_integer("jobs", jobs, maximum=MAX_JOB_COUNT)
    if scheduler is not None:
        with connect_to_cluster(scheduler) as executor:
            yield executor
    elif use_processes:
        yield ProcessExecutor(core_count)
    else:
        yield InProcessExecutor(core_count)
