"""Distributing work over threads."""

import multiprocessing
import threading
import time

import numpy as np
import pytest

from agents import Cognitive
from fourinarow_env import make_seeds, use_threads
from fourinarow_env.runtime.threads import get_thread_count, map_in_threads, run_chunks_in_parallel


@pytest.mark.parametrize("thread_count", [1, 2, 5])
@pytest.mark.parametrize("row_count", [0, 1, 7, 1000])
def test_chunks_cover_each_row_once(thread_count, row_count):
    processed_rows = []
    with use_threads(thread_count):
        run_chunks_in_parallel(lambda start, stop: processed_rows.extend(range(start, stop)), row_count, 1e-3)
    assert sorted(processed_rows) == list(range(row_count))


@pytest.mark.parametrize("item_count", [0, 1, 9])
def test_map_preserves_order_and_limits_nested_threads(item_count):
    def square_after_delay(item):
        time.sleep(0.02 if item == 0 else 0)  # the first item finishes last
        return item**2, get_thread_count()

    with use_threads(2):
        results = map_in_threads(square_after_delay, range(item_count))
    assert results == [(item**2, 1) for item in range(item_count)]


def test_exception_in_worker_thread_propagates_to_caller():
    worker_failed = threading.Event()

    def fail_in_worker(start, stop):
        if threading.current_thread() is threading.main_thread():
            worker_failed.wait(10)
        else:
            worker_failed.set()
            raise ZeroDivisionError

    with use_threads(2), pytest.raises(ZeroDivisionError):
        run_chunks_in_parallel(fail_in_worker, 100, seconds_per_row=1)


def test_interrupt_cancels_remaining_chunks():
    completed_chunks = []

    def interrupt_main_thread(start, stop):
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        time.sleep(0.01)
        completed_chunks.append(start)

    with use_threads(2), pytest.raises(KeyboardInterrupt):
        run_chunks_in_parallel(interrupt_main_thread, 1000, seconds_per_row=1)
    assert len(completed_chunks) < 500


def sample_opening_moves():
    with use_threads(2):
        return Cognitive().sample(np.zeros((500, 2), np.int64), make_seeds(0, 500)).tolist()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_child_can_use_threads():
    expected = sample_opening_moves()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(sample_opening_moves).get(60) == expected
