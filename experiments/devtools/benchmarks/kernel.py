"""Moves per second of the cognitive model, on one core and on all cores, compared with a reference program."""

import dataclasses
import functools
import shlex
import subprocess
import time

import numpy as np
import pandas as pd

import agents
from experiments.devtools.benchmarks.timing import BenchmarkCase, run_interleaved
from fitting import Trials
from fitting.data import format_bitboards
from fourinarow_env import InputError, Policy, make_seeds, use_threads
from fourinarow_env.rules import SQUARE_COUNT, count_stones
from fourinarow_env.runtime.array_types import Boards
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.threads import get_core_count

_BOARDS_PER_ROUND = 1000
_MIN_SECONDS_PER_ROUND = 0.5  # the boards are repeated with new seeds for this long
_REPEATS_PER_CALL = 10  # copies of the boards in one `sample` call

_VARIANT_PLACEHOLDER = "{variant}"


@dataclasses.dataclass(frozen=True)
class _Workload:
    """A model, and the positions on which to time it.

    Attributes:
        overrides: The parameters that differ from the agent's defaults.
        agent: The name of the main model or of a variant.
        min_stone_count: Minimum number of stones on a board.
        max_stone_count: Maximum number of stones on a board.
    """

    overrides: dict[str, float] = dataclasses.field(default_factory=dict)
    agent: str = "cognitive"
    min_stone_count: int = 0
    max_stone_count: int = SQUARE_COUNT - 1


_STANDARD_WORKLOADS = {
    "typical": _Workload(),
    "no tree": _Workload({"stop_probability": 1}),
    "shallow tree": _Workload({"stop_probability": 0.05}),
    "deep tree": _Workload({"stop_probability": 0.001}),
    "narrow pruning": _Workload({"pruning_threshold": 0.75}),
    "narrowest pruning": _Workload({"pruning_threshold": 0.1}),
    "wide pruning": _Workload({"pruning_threshold": 10}),
    "early positions": _Workload(max_stone_count=6),
    "late positions": _Workload(min_stone_count=20),
    "triangle": _Workload({"w_triangle": 0.5}, agent="triangle"),
    "fixed_branching": _Workload(agent="fixed_branching"),
    "stopping_rule": _Workload(agent="stopping_rule"),
}


def time_standard_cases(trials: Trials, reference_command: str | None = None, round_count: int = 9) -> pd.DataFrame:
    """Run `time_kernel` across the range of the parameters, and on the slowest variants.

    Args:
        trials: The moves whose boards are sampled. A case for which there is no board is skipped.
        reference_command: As in `time_kernel`. "{variant}" in it is replaced by the agent's name, and without that
            placeholder the variants have no reference.
        round_count: Number of timing rounds.

    Returns:
        The measurements of each case.
    """
    stone_counts = count_stones(trials.boards)
    measurements_by_case = {}
    for name, workload in _STANDARD_WORKLOADS.items():
        is_in_range = (workload.min_stone_count <= stone_counts) & (stone_counts <= workload.max_stone_count)
        if is_in_range.any():
            logger.info(f"Case: {name}")
            model = agents.make(workload.agent, **workload.overrides)
            command = _select_reference_command(reference_command, workload.agent)
            measurements_by_case[name] = time_kernel(trials[is_in_range], model, command, round_count)
    return pd.concat(measurements_by_case, axis="columns")


def _select_reference_command(template: str | None, agent: str) -> str | None:
    if template and (agent == _Workload.agent or _VARIANT_PLACEHOLDER in template):
        return template.replace(_VARIANT_PLACEHOLDER, agent)
    return None


def time_kernel(
    trials: Trials, model: Policy, reference_command: str | None = None, round_count: int = 9
) -> pd.DataFrame:
    """Measure the moves per second of a model.

    Args:
        trials: The moves from whose boards each round takes a new sample.
        model: The cognitive model.
        reference_command: A program to time too, which implements the protocol in `docs/evidence/performance.md`.
        round_count: Number of timing rounds.

    Returns:
        A row for each round, and a column for each quantity. Speedups are computed within a round.

    Raises:
        InputError: The reference program fails or prints no duration.
    """

    def sample_boards(round_index: int) -> Boards:
        indices = np.random.default_rng(round_index).integers(len(trials), size=_BOARDS_PER_ROUND)
        return trials.boards[indices]

    def measure_rate(thread_count: int, round_index: int) -> float:
        boards = np.tile(sample_boards(round_index), (_REPEATS_PER_CALL, 1))
        move_count = 0
        with use_threads(thread_count):
            start_time = time.perf_counter()
            while time.perf_counter() - start_time < _MIN_SECONDS_PER_ROUND:
                seeds = make_seeds(round_index, len(boards), move_count)
                move_count += len(model.sample(boards, seeds))
            return move_count / (time.perf_counter() - start_time)

    cases: dict[str, BenchmarkCase] = {}
    if reference_command:
        cases["reference"] = lambda round_index: _measure_reference_rate(
            reference_command, model, sample_boards(round_index)
        )
    cases["one core"] = functools.partial(measure_rate, 1)
    cases["all cores"] = functools.partial(measure_rate, get_core_count())
    rates = run_interleaved(cases, round_count)

    measurements = {"moves per second, one core": rates["one core"]}
    if reference_command:
        measurements["moves per second, reference"] = rates["reference"]
        measurements["speedup over the reference"] = rates["one core"] / rates["reference"]
    measurements["speedup on all cores"] = rates["all cores"] / rates["one core"]
    return pd.DataFrame(measurements)


def _measure_reference_rate(command: str, model: Policy, boards: Boards) -> float:
    """Pass the parameters of `model` and `boards` to `command`, and convert the seconds that it prints to a rate."""
    parameter_line = " ".join(str(getattr(model, name)) for name in vars(agents.Cognitive()))
    bitboard_pairs = zip(format_bitboards(boards[:, 0]), format_bitboards(boards[:, 1]), strict=True)
    board_lines = [f"{black} {white}" for black, white in bitboard_pairs]
    stdin_text = "\n".join([parameter_line, *board_lines]) + "\n"
    try:
        process = subprocess.run(shlex.split(command), input=stdin_text, capture_output=True, text=True, check=True)
        return len(boards) / float(process.stdout)
    except (OSError, subprocess.CalledProcessError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"the reference program {command!r} must run and print its time in seconds: {error}") from None
