"""The speed of reading and validating moves, compared with only parsing the same file in pandas."""

import dataclasses
import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import agents
import fitting
from experiments.conversion import convert
from experiments.devtools.benchmarks.timing import combine_groups, compare_rates
from experiments.simulation import simulate

_MIN_MOVES_PER_GAME = 7
_MOVES_PER_PARTICIPANT = 500
_MEAN_RESPONSE_SECONDS = 5


def time_reading(row_count: int, round_count: int) -> pd.DataFrame:
    """Return the rows per second in `round_count` rounds, for `row_count` simulated moves in each of two layouts."""
    with tempfile.TemporaryDirectory() as directory:
        native_path = Path(directory, "native.csv")
        bitmask_path = Path(directory, "bitmasks.txt")
        fitting.write_trials(_simulate_trials(row_count), native_path)
        convert(native_path, "bitmask").save(bitmask_path)

        def time_layout(path: Path, delimiter: str) -> pd.DataFrame:
            readers = {"pandas": lambda: pd.read_csv(path, sep=delimiter), "ours": lambda: fitting.read_trials(path)}
            cases = {name: functools.partial(_measure_rate, read, row_count) for name, read in readers.items()}
            return compare_rates(cases, round_count, "rows")

        return combine_groups({"native": time_layout(native_path, ","), "bitmasks": time_layout(bitmask_path, "\t")})


def _simulate_trials(row_count: int) -> fitting.Trials:
    # Random games are several times as long as the shortest.
    game_count = row_count // (2 * _MIN_MOVES_PER_GAME) + _MIN_MOVES_PER_GAME
    trials = simulate(agents.Random(), agents.Random(), game_count).trials[:row_count]
    participant_indices = np.arange(len(trials)) // _MOVES_PER_PARTICIPANT
    response_times = np.random.default_rng(0).exponential(_MEAN_RESPONSE_SECONDS, len(trials))
    return dataclasses.replace(
        trials, participants=participant_indices.astype(str).astype(object), response_times=response_times.round(3)
    )


def _measure_rate(read: Callable[[], object], row_count: int, round_index: int) -> float:
    start_time = time.perf_counter()
    read()
    return row_count / (time.perf_counter() - start_time)
