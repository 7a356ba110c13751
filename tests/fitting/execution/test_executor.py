"""The local executors. The tests of `fit` and `tournament` cover the Dask executor."""

import dataclasses
import os

import pytest

from fitting.execution import Failure, open_executor


@dataclasses.dataclass(frozen=True)
class InverseJob:
    """Computes `1 / value`, and kills its process if `value` is negative."""

    value: int

    def run(self, on_progress):
        if self.value < 0:
            os._exit(1)
        on_progress(1)
        return 1 / self.value


def test_exception_and_crash_fail_only_their_own_jobs():
    outcomes = []
    with open_executor(2, None) as executor:
        jobs = (InverseJob(value) for value in (1, 0, -1, 2, 4, 8))
        executor.run_jobs(jobs, lambda job, outcome: outcomes.append((job.value, outcome)))
    assert sorted(value for value, _ in outcomes) == [-1, 0, 1, 2, 4, 8]
    failures = {value: outcome.cause for value, outcome in outcomes if isinstance(outcome, Failure)}
    assert failures.keys() == {0, -1}
    assert "ZeroDivisionError" in failures[0]
    assert "its process died" in failures[-1]


def test_in_process_executor_takes_each_job_after_previous_result():
    results = []
    increments = []

    def generate_jobs():
        for index in range(3):
            assert len(results) == index
            yield InverseJob(index + 1)

    with open_executor(2, None, use_processes=False) as executor:
        executor.run_jobs(generate_jobs(), lambda job, outcome: results.append(outcome), increments.append)
    assert results == pytest.approx([1, 1 / 2, 1 / 3])
    assert sum(increments) == 3
