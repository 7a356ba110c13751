"""Distributing the rows of a batch over threads.

Kernels are serial and run in a thread pool. numba's `parallel=True` is not used because it fails in forked children
and on concurrent entry from two threads, and cannot be interrupted.
"""

import contextlib
import functools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.limits import MAX_JOB_COUNT

_MIN_CHUNK_SECONDS = 200e-6  # below this, waking a thread costs more than it saves
_MAX_CHUNK_SECONDS = 0.02  # bounds the latency of Ctrl-C, and the idle time while the last chunk finishes
_CHUNKS_PER_THREAD = 8

_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@functools.cache
def get_core_count() -> int:
    """Return the number of cores that this process may use, given its affinity and any container quota."""
    import loky

    return loky.cpu_count()


def get_thread_count() -> int:
    """Return the thread limit set by `use_threads`, or else the number of cores."""
    return _thread_limit.get() or get_core_count()


@contextlib.contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Limit the number of threads that batches use inside the block. Results do not depend on the limit.

    Args:
        count: The maximum number of threads. None keeps the current limit, which is initially every core.

    Raises:
        InputError: `count` is not a positive integer.
    """
    limit = (
        _thread_limit.get()
        if count is None
        else validate_integer("the number of threads", count, maximum=MAX_JOB_COUNT)
    )
    token = _thread_limit.set(limit)
    try:
        yield
    finally:
        _thread_limit.reset(token)


def run_chunks_in_parallel(task: Callable[[int, int], None], row_count: int, seconds_per_row: float) -> None:
    """Call `task(start, stop)` on disjoint row ranges that cover `range(row_count)`.

    Args:
        task: Processes rows `start` to `stop - 1`. It runs concurrently in the calling thread and in pool threads.
        row_count: The number of rows.
        seconds_per_row: An estimate of the cost of a row, which determines the chunk size.
    """
    total_seconds = row_count * seconds_per_row
    if total_seconds < 2 * _MIN_CHUNK_SECONDS:
        task(0, row_count)
        return
    thread_count = get_thread_count()
    chunk_size = math.ceil(_get_chunk_seconds(total_seconds, thread_count) / seconds_per_row)
    chunk_starts = iter(range(0, row_count, chunk_size))

    def run_remaining_chunks() -> None:
        for start in chunk_starts:
            task(start, min(start + chunk_size, row_count))

    worker_count = min(thread_count, row_count // chunk_size) - 1
    futures = [_get_thread_pool(os.getpid()).submit(run_remaining_chunks) for _ in range(worker_count)]
    try:
        run_remaining_chunks()
    finally:
        for _ in chunk_starts:  # after an exception, exhaust the iterator so that the workers stop
            pass
        for future in futures:
            if not future.cancel():
                future.result()


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to items that each take milliseconds or longer.

    Args:
        function: Called once per item, with a thread limit of 1 so that nested batches do not oversubscribe.
        items: The arguments.

    Returns:
        The results, in the order of `items`.
    """
    results: dict[int, Result] = {}

    def map_chunk(start: int, stop: int) -> None:
        with use_threads(1):
            for index in range(start, stop):
                results[index] = function(items[index])

    run_chunks_in_parallel(map_chunk, len(items), seconds_per_row=_MAX_CHUNK_SECONDS)
    return [results[index] for index in range(len(items))]


def _get_chunk_seconds(total_seconds: float, thread_count: int) -> float:
    if thread_count == 1:
        return _MAX_CHUNK_SECONDS
    chunk_seconds = total_seconds / (_CHUNKS_PER_THREAD * thread_count)
    return min(max(chunk_seconds, _MIN_CHUNK_SECONDS), _MAX_CHUNK_SECONDS)


@functools.cache
def _get_thread_pool(process_id: int) -> ThreadPoolExecutor:
    """Return the pool of one process. A forked child inherits its parent's pool object but none of its threads."""
    return ThreadPoolExecutor(get_core_count(), thread_name_prefix="fourinarow")
