"""The executor for a Dask cluster, whose workers need this package but none of the user's files."""

import contextlib
import dataclasses
import logging
import math
import pickle
import site
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from fitting.execution.jobs import Failure, Job, ResultCallback, run_job_safely, run_submit_loop
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import describe_error
from fourinarow_env.runtime.installation import get_version, require_extra
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    from distributed import Client, Future

_PROJECT_PACKAGES = ("fourinarow_env", "agents", "fitting", "experiments")
_CONNECT_TIMEOUT_SECONDS = 10
_THREAD_COUNT_REFRESH_SECONDS = 1
_JOBS_PER_THREAD = 2
_EXTRA_QUEUED_JOBS = 32  # gives an adaptive cluster a reason to start workers


@contextlib.contextmanager
def connect_to_cluster(address: str) -> Iterator[DaskExecutor]:
    """Connect to a Dask scheduler.

    Args:
        address: The scheduler's address, such as "tcp://host:8786".

    Yields:
        An executor that is valid inside the block.

    Raises:
        InputError: Dask is not installed, or the scheduler cannot be reached.
    """
    require_extra("dask", "a scheduler")
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    client_logger = logging.getLogger("distributed.client")  # it logs tracebacks when the scheduler disconnects
    previous_level = client_logger.level
    try:
        client_logger.setLevel(logging.CRITICAL)
        with client:
            yield DaskExecutor(client)
    finally:
        client_logger.setLevel(previous_level)


@dataclasses.dataclass(frozen=True)
class DaskExecutor:
    """Runs jobs on the workers of `client`. Dask reassigns the jobs of a worker that dies."""

    client: Client

    def run_jobs(
        self, jobs: Iterable[Job], on_result: ResultCallback, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        """Implement `Executor.run_jobs`. Progress is reported only when a job finishes."""

        def report_result(job: Job, outcome: object) -> None:
            on_result(job, outcome)
            on_progress(1)

        with _pickle_user_modules_by_value():
            run_submit_loop(iter(jobs), _Cluster(self.client), report_result)


class _Cluster:
    """A `Backend` whose capacity follows the number of worker threads."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._thread_count: int | None = None
        self._last_refresh_time = -math.inf

    def get_capacity(self) -> int:
        return _JOBS_PER_THREAD * (self._thread_count or 0) + _EXTRA_QUEUED_JOBS

    def submit_job(self, job: Job) -> Future[object]:
        return self._client.submit(_run_on_worker, _serialise_job(job), get_version(), pure=False)

    def get_outcome(self, future: Future[object]) -> object:
        if future.cancelled():
            raise _make_disconnect_error()
        try:
            return future.result()
        except Exception as error:  # the job could not be unpickled, or killed every worker that ran it
            return Failure(f"{type(error).__name__}: {error}")

    def poll_workers(self) -> None:
        if time.monotonic() - self._last_refresh_time < _THREAD_COUNT_REFRESH_SECONDS:
            return
        try:
            thread_count = sum(self._client.nthreads().values())
        except OSError, AttributeError:  # a client that has closed itself sets its `scheduler` to None
            raise _make_disconnect_error() from None
        if thread_count == 0 and self._thread_count != 0:
            logger.info("The scheduler has no workers. Waiting for one to connect")
        self._thread_count = thread_count
        self._last_refresh_time = time.monotonic()


def _make_disconnect_error() -> InputError:
    return InputError("the Dask scheduler disconnected. Saved results are kept, and the same command resumes")


def _serialise_job(job: Job) -> bytes:
    import cloudpickle

    try:
        return cloudpickle.dumps(job)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"a policy cannot be sent to the workers: {describe_error(error)}") from None


def _run_on_worker(serialised_job: bytes, expected_version: str) -> object:
    if get_version() != expected_version:
        return Failure(f"a worker has fourinarow {get_version()}, not {expected_version}")
    # Dask accounts for each job as one thread.
    return run_job_safely(pickle.loads(serialised_job), thread_count=1, on_progress=ignore_progress)


@contextlib.contextmanager
def _pickle_user_modules_by_value() -> Iterator[None]:
    """Make cloudpickle copy the code of modules that are not installed, instead of referring to them by name."""
    import cloudpickle

    already_registered = cloudpickle.list_registry_pickle_by_value()
    with contextlib.ExitStack() as stack:
        for module in _find_user_modules():
            if module.__name__ not in already_registered:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _find_user_modules() -> Iterator[ModuleType]:
    """Yield the imported modules whose source is outside the Python installation and outside this project."""
    installation_paths = (sys.prefix, sys.base_prefix, site.getusersitepackages(), *site.getsitepackages())
    installation_directories = [Path(path).resolve() for path in installation_paths]
    for name, module in list(sys.modules.items()):
        filename = getattr(module, "__dict__", {}).get("__file__")  # avoids the `__getattr__` of lazy modules
        if not filename or module.__name__ != name or name.partition(".")[0] in _PROJECT_PACKAGES:
            continue
        source_path = Path(filename).resolve()
        if not any(source_path.is_relative_to(directory) for directory in installation_directories):
            yield module
