"""Executors that run jobs on this machine."""

import contextlib
import dataclasses
import signal
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from itertools import chain, islice
from multiprocessing import resource_tracker
from multiprocessing.queues import SimpleQueue

from fitting.execution.jobs import Failure, Job, ResultCallback, run_job_safely, run_submit_loop
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress

_IDLE_TIMEOUT_SECONDS = 30  # an idle worker then exits, so that none outlives a killed parent for long
_JOBS_PER_WORKER = 2  # one running and one queued

_report_progress: ProgressCallback = ignore_progress  # in a worker, sends progress to the parent


@dataclasses.dataclass(frozen=True)
class InProcessExecutor:
    """Runs jobs one at a time in this process, each on up to `core_count` threads."""

    core_count: int

    def run_jobs(
        self, jobs: Iterable[Job], on_result: ResultCallback, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        """Implement `Executor.run_jobs`. Each job is taken from `jobs` after the previous one has finished."""
        for job in jobs:
            on_result(job, run_job_safely(job, self.core_count, on_progress))


@dataclasses.dataclass(frozen=True)
class ProcessExecutor:
    """Runs jobs in up to `core_count` worker processes, for work that holds the GIL, as PyBADS does."""

    core_count: int

    def run_jobs(
        self, jobs: Iterable[Job], on_result: ResultCallback, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        """Implement `Executor.run_jobs`. A job that crashes its process fails alone."""
        remaining_jobs = iter(jobs)
        first_jobs = list(islice(remaining_jobs, self.core_count))
        worker_count = len(first_jobs)
        remaining_jobs = chain(first_jobs, remaining_jobs)
        if worker_count <= 1:
            InProcessExecutor(self.core_count).run_jobs(remaining_jobs, on_result, on_progress)
            return
        while interrupted_jobs := self._run_in_pool(remaining_jobs, worker_count, on_result, on_progress):
            # A crash breaks the whole pool. Rerunning each interrupted job alone identifies the one that caused it.
            for job in interrupted_jobs:
                if self._run_in_pool(iter([job]), 1, on_result, on_progress):
                    on_result(job, Failure("its process died: it crashed or was killed, possibly for lack of memory"))

    def _run_in_pool(
        self, jobs: Iterator[Job], worker_count: int, on_result: ResultCallback, on_progress: ProgressCallback
    ) -> list[Job]:
        """Run jobs until none remains or a worker dies, and return the jobs that were then unfinished."""
        with contextlib.closing(_ProcessPool(worker_count, self.core_count // worker_count, on_progress)) as pool:
            with contextlib.suppress(BrokenExecutor):
                run_submit_loop(jobs, pool, on_result)
            return pool.get_unfinished_jobs()


class _ProcessPool:
    """A `Backend` of loky processes, which need no `__main__` guard and accept functions defined in a notebook.

    A pool is never reused, because its workers would keep a module that the user has since edited and reloaded.
    """

    def __init__(self, worker_count: int, threads_per_worker: int, on_progress: ProgressCallback) -> None:
        from loky import ProcessPoolExecutor
        from loky.backend import get_context

        self._worker_count = worker_count
        self._threads_per_worker = threads_per_worker
        self._on_progress = on_progress
        self._progress_queue = get_context().SimpleQueue()
        self._executor = ProcessPoolExecutor(
            worker_count,
            timeout=_IDLE_TIMEOUT_SECONDS,
            initializer=_initialise_worker,
            initargs=(self._progress_queue,),
        )
        self._unfinished_jobs: dict[Future[object], Job] = {}
        self._rejected_jobs: list[Job] = []  # submitted after the pool broke

    def get_capacity(self) -> int:
        return _JOBS_PER_WORKER * self._worker_count

    def submit_job(self, job: Job) -> Future[object]:
        try:
            with _block_sigint():
                future = self._executor.submit(_run_in_worker, job, self._threads_per_worker)
        except BrokenExecutor:
            self._rejected_jobs.append(job)
            raise
        self._unfinished_jobs[future] = job
        return future

    def get_outcome(self, future: Future[object]) -> object:
        outcome = future.result()
        del self._unfinished_jobs[future]
        return outcome

    def poll_workers(self) -> None:
        while not self._progress_queue.empty():
            self._on_progress(self._progress_queue.get())

    def get_unfinished_jobs(self) -> list[Job]:
        return [*self._unfinished_jobs.values(), *self._rejected_jobs]

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


@contextlib.contextmanager
def _block_sigint() -> Iterator[None]:
    """Block SIGINT. Workers started in the block inherit the mask, so none prints a traceback on Ctrl-C."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # otherwise the pool starts it, which unblocks SIGINT
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialise_worker(progress_queue: SimpleQueue[float]) -> None:
    global _report_progress
    _report_progress = progress_queue.put


def _run_in_worker(job: Job, thread_count: int) -> object:
    return run_job_safely(job, thread_count, _report_progress)
