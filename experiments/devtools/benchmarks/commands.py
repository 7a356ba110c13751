"""The duration, CPU time and peak memory of whole commands, each in a new process."""

import functools
import io
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pandas as pd

import fitting
from experiments.devtools.benchmarks import probe
from experiments.devtools.benchmarks.timing import run_interleaved
from fourinarow_env.runtime.errors import InputError, validate_choices, validate_integer
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress

# A command line is the arguments of `python`. Commands run in order in one directory, so they can read earlier outputs.
_CLI = "-m experiments"
_FIRST_MOVE_SCRIPT = "import agents, fourinarow_env as f; agents.Cognitive().sample([f.Board()], f.make_seeds(0, 1))"
# An empty NUMBA_CACHE_DIR would not do, because the kernels in the package's directory are read as well.
_DISABLE_CACHE_SCRIPT = "import numba.core.caching as caching; caching.Cache.enable = caching.Cache.disable"
_SOLVE_SCRIPT = "import sys, agents, fitting; agents.solve(fitting.read_trials(sys.argv[1]).boards)"

_START_UP_COMMANDS = {
    "--help": f"{_CLI} --help",
    "first move": f"-c '{_FIRST_MOVE_SCRIPT}'",
    "first move, compiling": f"-c '{_DISABLE_CACHE_SCRIPT}; {_FIRST_MOVE_SCRIPT}'",
}
_SCALED_COMMANDS = {
    "simulate": "simulate cognitive cognitive --games {games} --out moves{games}.csv",
    "convert": "convert moves{games}.csv --to bitmask --out bitmasks{games}.txt",
    "score, myopic": "score moves{games}.csv --agent cognitive:stop_probability=1 --repeats 2",
    "evaluate ppo": "evaluate ppo cognitive --games {games}",
    "tournament": "tournament cognitive greedy --games {games} --out tournament{games}",
    "rate": "rate tournament{games}/games.pgn --out ratings{games}",
}
_GAME_COUNTS = (300, 3000)
_SLOW_MODELS = ("mcts_myopic", "mcts_random", "opt_rand")


def time_scaling(run_cli: Callable[[list[str]], object], round_count: int = 3) -> pd.DataFrame:
    """Measure start-up, and the short commands at two sizes that differ by a factor of ten.

    Args:
        run_cli: Runs a `fourinarow` command in this process, given its arguments. That times its Python call.
        round_count: Number of timing rounds.

    Returns:
        The measurements of each command.
    """
    cli_commands = {"solve, 4 stones": "solve --moves 13,22,12,11"}
    for name, template in _SCALED_COMMANDS.items():
        for game_count in _GAME_COUNTS:
            cli_commands[f"{name}, {game_count:,} games"] = template.format(games=game_count)

    with tempfile.TemporaryDirectory() as root_directory:

        def time_call(command: str, round_index: int) -> float:
            working_directory = Path(root_directory, str(round_index))
            working_directory.mkdir(exist_ok=True)
            with chdir(working_directory), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                start_time = time.perf_counter()
                run_cli(shlex.split(command))
                return time.perf_counter() - start_time

        # These run first, because their warm-up round also compiles the kernels for the new processes.
        calls = {case: functools.partial(time_call, command) for case, command in cli_commands.items()}
        call_seconds = run_interleaved(calls, round_count)

    commands = _START_UP_COMMANDS | {case: f"{_CLI} {command}" for case, command in cli_commands.items()}
    measurements = time_commands(commands, round_count)
    for case in call_seconds:
        measurements[case, "seconds in Python"] = call_seconds[case]
    return measurements[list(commands)]


def time_workflows(
    trials: fitting.Trials, names: Iterable[str] | None = None, game_count: int = 200_000, round_count: int = 1
) -> pd.DataFrame:
    """Measure the longest workflows.

    Args:
        trials: The moves to solve, score, fit and analyse.
        names: The workflows to run. By default, all of them.
        game_count: The number of games for `simulate`.
        round_count: Number of timing rounds.

    Returns:
        The measurements of each command.

    Raises:
        InputError: A name is unknown, or a command fails.
    """
    with tempfile.TemporaryDirectory() as input_directory:
        moves_path = Path(input_directory, "moves.csv")
        workflows = _define_workflows(shlex.quote(str(moves_path)), game_count)
        names = list(names or workflows)
        validate_choices("workflow", names, workflows)
        fitting.write_trials(trials, moves_path)
        commands = {case: command for name in names for case, command in workflows[name].items()}
        return time_commands(commands, round_count)


def _define_workflows(moves: str, game_count: int) -> dict[str, dict[str, str]]:
    """Return the commands of each workflow by case, for the quoted path `moves` and `game_count` simulated games."""
    fit = f"{_CLI} fit {moves} --prior population"
    return {
        "solve": {"solve": f"-c '{_SOLVE_SCRIPT}' {moves}"},
        "score": {"score": f"{_CLI} score {moves} --agent cognitive"},
        "simulate": {"simulate": f"{_CLI} simulate cognitive cognitive --games {game_count} --out simulated.csv"},
        "analyse": {
            "fit main": f"{fit} --out study",
            "metrics": f"{_CLI} metrics study",
            "report": f"{_CLI} report study",
            "metrics --report": f"{_CLI} metrics study --report --overwrite",
        },
        **{
            name: {f"fit {name}": f"{fit} --model {name} --fold 1 --effort quick --out {name}"} for name in _SLOW_MODELS
        },
        "leaderboard": {"leaderboard": f"{_CLI} leaderboard {moves} --every-fold --out leaderboard"},
    }


def time_commands(commands: Mapping[str, str], round_count: int) -> pd.DataFrame:
    """Measure `commands`, by case, in `round_count` rounds. Each round starts in an empty directory."""
    rounds = []
    with track_progress("Timing", validate_integer("rounds", round_count) * len(commands)) as on_progress:
        for _ in range(round_count):
            usage_by_case = {}
            with tempfile.TemporaryDirectory() as working_directory:
                for case, command in commands.items():
                    usage = _measure_command(command, working_directory)
                    # A later command can fail after hours, which would otherwise lose this result.
                    logger.info(f"{case}: " + ", ".join(f"{value:.3g} {quantity}" for quantity, value in usage.items()))
                    usage_by_case[case] = usage
                    on_progress(1)
            rounds.append(pd.concat(usage_by_case))
    return pd.DataFrame(rounds)


def _measure_command(command: str, working_directory: str) -> pd.Series:
    arguments = [sys.executable, "-m", probe.__name__, *shlex.split(command)]
    process = subprocess.run(arguments, cwd=working_directory, capture_output=True, text=True, check=False)
    if process.returncode:
        raise InputError(f"python {command} failed: {process.stderr.strip()}")
    return pd.Series(json.loads(process.stdout))
