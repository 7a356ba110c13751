"""Jobs, whose failure affects no other job, and the submit loop that every executor shares."""

import queue
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol, Self

from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import describe_error
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress

_POLL_SECONDS = 0.25


class Job(Protocol):
    """A picklable unit of work."""

    def run(self, on_progress: ProgressCallback, /) -> object:
        """Return a result that depends only on this job, and call `on_progress` with fractions that sum to 1."""


class Failure(NamedTuple):
    """The outcome of a job that raised an exception or whose process died."""

    cause: str


ResultCallback = Callable[[Any, Any], None]  # called with a job, and its result or its `Failure`


class Executor(Protocol):
    """Runs jobs and reports their outcomes in the calling thread."""

    def run_jobs(
        self, jobs: Iterable[Job], on_result: ResultCallback, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        """Run jobs until all have finished.

        Args:
            jobs: The jobs. An iterator is consumed only a bounded number of jobs ahead.
            on_result: Called as each job finishes, in any order.
            on_progress: Called with increments that sum to 1 per job.
        """


class JobFuture(Hashable, Protocol):
    """What the submit loop needs from a future of loky or of Dask."""

    def add_done_callback(self, callback: Callable[[Self], object], /) -> None:
        """Call `callback` with this future, from any thread, once it has finished."""


class Backend[Future: JobFuture](Protocol):
    """A set of workers, as the submit loop sees it."""

    def get_capacity(self) -> int:
        """Return the number of jobs that may be submitted and unfinished at once."""

    def submit_job(self, job: Job) -> Future:
        """Send `job` to a worker."""

    def get_outcome(self, future: Future) -> object:
        """Return the result or the `Failure` of a finished job."""

    def poll_workers(self) -> None:
        """Do periodic work, such as forwarding progress."""


def run_submit_loop[Future: JobFuture](
    jobs: Iterator[Job], backend: Backend[Future], on_result: ResultCallback
) -> None:
    """Keep a backend busy with a bounded number of jobs, which bounds memory.

    Args:
        jobs: The jobs that remain. If the backend raises, those not yet submitted stay in the iterator.
        backend: The workers.
        on_result: Called in this thread as each job finishes.
    """
    jobs_by_future: dict[Future, Job] = {}
    finished_futures: queue.SimpleQueue[Future] = queue.SimpleQueue()
    while True:
        backend.poll_workers()
        free_capacity = max(backend.get_capacity() - len(jobs_by_future), 0)
        for job in islice(jobs, free_capacity):
            future = backend.submit_job(job)
            jobs_by_future[future] = job
            future.add_done_callback(finished_futures.put)
        if not jobs_by_future:
            return
        try:
            future = finished_futures.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            continue
        on_result(jobs_by_future.pop(future), backend.get_outcome(future))


def run_jobs_in_order(executor: Executor, jobs: Sequence[Job], on_progress: ProgressCallback) -> list[Any]:
    """Run `jobs` on `executor` with `on_progress`, and return their results, or raise `InputError` if any fails."""
    outcomes: dict[Job, object] = {}
    executor.run_jobs(jobs, outcomes.__setitem__, on_progress)
    failures = [outcome for outcome in outcomes.values() if isinstance(outcome, Failure)]
    if failures:
        raise InputError(failures[0].cause)
    return [outcomes[job] for job in jobs]


def run_job_safely(job: Job, thread_count: int, on_progress: ProgressCallback) -> object:
    """Run `job` on at most `thread_count` threads, and return its result or a `Failure` for any exception."""
    try:
        with use_threads(thread_count):
            return job.run(on_progress)
    except (Exception, SystemExit) as error:
        return Failure(describe_error(error))
