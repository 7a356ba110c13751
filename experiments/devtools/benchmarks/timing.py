"""Timing that is robust to machine load: interleave the cases in rounds, and report ratios within a round."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from fourinarow_env import use_threads
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.progress import track_progress

BenchmarkCase = Callable[[int], float]  # round index -> measurement, usually operations per second


def run_interleaved(cases: Mapping[str, BenchmarkCase], round_count: int) -> pd.DataFrame:
    """Run each of `cases` in a warm-up round and then `round_count` rounds. Return a row for each of the latter."""
    total_round_count = validate_integer("rounds", round_count) + 1
    rates_by_round = []
    with track_progress("Timing", total_round_count) as on_progress:
        for round_index in range(total_round_count):
            rates_by_round.append({name: run_case(round_index) for name, run_case in cases.items()})
            on_progress(1)
    return pd.DataFrame(rates_by_round[1:])


def compare_rates(cases: Mapping[str, BenchmarkCase], round_count: int, unit: str) -> pd.DataFrame:
    """Measure interleaved cases, and the ratio of each to the previous case within a round.

    Args:
        cases: The functions that measure a rate, by name.
        round_count: Number of timing rounds.
        unit: What the rates count, such as "moves".

    Returns:
        The measurements, as `summarise_measurements` takes them.
    """
    rates = run_interleaved(cases, round_count)
    ratios = rates / rates.shift(axis="columns")
    measurements = {}
    for index, name in enumerate(cases):
        measurements[name, f"{unit} per second"] = rates[name]
        if index:
            measurements[name, "ratio to the previous case"] = ratios[name]
    return pd.DataFrame(measurements)


def combine_groups(measurements_by_group: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `measurements_by_group`, and prefix each case with the name of its group."""
    groups = []
    for group, measurements in measurements_by_group.items():
        labels = {case: f"{group}: {case}" for case in measurements.columns.unique(0)}
        groups.append(measurements.rename(columns=labels, level=0))
    return pd.concat(groups, axis="columns")


@contextlib.contextmanager
def pin_to_one_core() -> Iterator[None]:
    """Use one core. JAX has no such setting, so set the CPU affinity where supported; new threads inherit it."""
    with use_threads(1), contextlib.ExitStack() as stack:
        if hasattr(os, "sched_setaffinity"):
            available_cores = os.sched_getaffinity(0)
            stack.callback(os.sched_setaffinity, 0, available_cores)
            os.sched_setaffinity(0, {min(available_cores)})
        yield
