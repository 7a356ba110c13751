"""The `bench` commands."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import MODEL_HELP, EmulatorPath, MovePaths, Overwrite, Seed
from experiments.cli.output import print_scores, print_table
from experiments.cli.output_files import validate_output_path

if TYPE_CHECKING:
    import pandas as pd

    from fitting import Trials

_DEFAULT_BATCH_SIZES = (1, 64, 1024)
_DEFAULT_PARAMETER_SET_COUNT = 64
_ALTERNATIVE_UCT_C = 0.7  # a second exploration constant for OpenSpiel's bot, besides the equivalent of `Mcts`'s
_WORKFLOWS_HELP = (
    "solve, score, simulate, analyse, mcts_myopic, mcts_random, opt_rand or leaderboard. May be repeated.  "
    "[default: all]"
)

RoundCount = Annotated[int, typer.Option("--rounds", min=1, max=1000, metavar="N", help="Number of timing rounds.")]
BatchSizes = Annotated[
    list[int] | None,
    typer.Option(
        "--boards",
        min=1,
        max=1_000_000,
        metavar="N",
        help="Boards in a batch. May be repeated.  [default: 1, 64, 1024]",
    ),
]
PositionsPath = Annotated[
    Path | None, typer.Option("--positions", metavar="FILE", help="Moves whose boards to use.  [default: simulated]")
]
ReferenceCommand = Annotated[
    str | None, typer.Option("--reference", metavar="COMMAND", help="Another program to time on those boards.")
]
OutputDirectory = Annotated[
    Path | None, typer.Option("--out", metavar="DIR", help="Directory for the table and a plot.")
]

app = typer.Typer()


@app.callback(invoke_without_command=True)
def run_default_benchmarks(
    context: typer.Context,
    positions_path: PositionsPath = None,
    reference_command: ReferenceCommand = None,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Run benchmarks, interleaved with a baseline. Without a command, run kernel and width."""
    if context.invoked_subcommand is None:
        _prepare_report("width", output_directory, overwrite=overwrite)  # fail before the kernel benchmark
        benchmark_kernel(positions_path, reference_command, output_directory=output_directory, overwrite=overwrite)
        benchmark_scaling(context, output_directory=output_directory, overwrite=overwrite)
    elif positions_path or reference_command or output_directory or overwrite:
        raise typer.BadParameter(f"options must follow the benchmark's name, {context.invoked_subcommand}")


@app.command("kernel")
def benchmark_kernel(
    positions_path: PositionsPath = None,
    reference_command: ReferenceCommand = None,
    parameters: Annotated[
        str | None,
        typer.Option("--parameters", metavar="NAME=VALUE,...", help="One custom case.  [default: the standard cases]"),
    ] = None,
    round_count: RoundCount = defaults.ROUND_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Moves per second of the cognitive model."""
    import pandas as pd

    import agents
    from experiments.devtools.benchmarks.kernel import time_kernel, time_standard_cases

    write_report = _prepare_report("kernel", output_directory, overwrite=overwrite)
    trials = _load_positions(positions_path)
    if parameters:
        model = agents.from_spec(f"cognitive:{parameters}")
        measurements = time_kernel(trials, model, reference_command, round_count)
        write_report(pd.concat({parameters: measurements}, axis="columns"))
    else:
        write_report(time_standard_cases(trials, reference_command, round_count))


@app.command("fit")
def benchmark_fits(
    paths: MovePaths,
    participant_count: Annotated[
        int, typer.Option("--people", min=1, max=100_000, metavar="N", help="Fit the first N participants.")
    ] = defaults.BENCHMARK_PARTICIPANT_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Seconds and likelihood of a quick, a default and a thorough fit."""
    import fitting
    from experiments.devtools.benchmarks.fits import compare_efforts

    write_report = _prepare_report("fit", output_directory, overwrite=overwrite)
    write_report(compare_efforts(fitting.read_trials(paths), participant_count, output_directory))


@app.command("width")
def benchmark_scaling(
    context: typer.Context,
    round_count: RoundCount = defaults.SLOW_ROUND_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Time and memory of the short commands, at two sizes."""
    from experiments.devtools.benchmarks.commands import time_scaling

    write_report = _prepare_report("width", output_directory, overwrite=overwrite)
    run_cli = functools.partial(context.find_root().command.main, standalone_mode=False)
    write_report(time_scaling(run_cli, round_count))


@app.command("workflows")
def benchmark_workflows(
    paths: MovePaths,
    names: Annotated[list[str] | None, typer.Option("--only", metavar="NAME", help=_WORKFLOWS_HELP)] = None,
    participant_count: Annotated[
        int | None, typer.Option("--people", min=1, metavar="N", help="Use the first N participants.  [default: all]")
    ] = None,
    game_count: Annotated[
        int, typer.Option("--games", min=1, max=1_000_000, metavar="N", help="Games to simulate.")
    ] = defaults.BENCHMARK_GAME_COUNT,
    round_count: RoundCount = 1,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Time and memory of the longest workflows, which together take hours."""
    import fitting
    from experiments.devtools.benchmarks.commands import time_workflows

    write_report = _prepare_report("workflows", output_directory, overwrite=overwrite)
    trials = fitting.read_trials(paths)
    participants = list(dict.fromkeys(trials.participants))[:participant_count]
    write_report(time_workflows(trials.select(participants), names, game_count, round_count))


@app.command("env")
def benchmark_environment(
    round_count: RoundCount = defaults.ROUND_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Steps per second of the PettingZoo loop, compared with OpenSpiel."""
    from experiments.devtools.benchmarks.environment import time_environment

    write_report = _prepare_report("env", output_directory, overwrite=overwrite)
    write_report(time_environment(round_count))


@app.command("read")
def benchmark_reading(
    row_count: Annotated[int, typer.Option("--rows", min=1, max=5_000_000, metavar="N", help="Moves.")] = 1_000_000,
    round_count: RoundCount = defaults.ROUND_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Rows per second of reading a file of moves, compared with pandas."""
    from experiments.devtools.benchmarks.reading import time_reading

    write_report = _prepare_report("read", output_directory, overwrite=overwrite)
    write_report(time_reading(row_count, round_count))


@app.command("batched")
def benchmark_batched(
    batch_sizes: BatchSizes = None,
    round_count: RoundCount = defaults.ROUND_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Moves per second of the batched environment, compared with Pgx."""
    from experiments.devtools.benchmarks.batched import time_batched
    from experiments.devtools.benchmarks.timing import combine_groups

    write_report = _prepare_report("batched", output_directory, overwrite=overwrite)
    groups = {f"batch of {size}": time_batched(size, round_count) for size in batch_sizes or _DEFAULT_BATCH_SIZES}
    write_report(combine_groups(groups))


@app.command("overhead")
def benchmark_overhead(
    batch_sizes: BatchSizes = None,
    round_count: RoundCount = defaults.ROUND_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Overhead of the batched environment, relative to the cognitive model's search time."""
    from experiments.devtools.benchmarks.batched import time_overhead, time_sample_calls
    from experiments.devtools.benchmarks.timing import combine_groups

    write_report = _prepare_report("overhead", output_directory, overwrite=overwrite)
    groups = {f"batch of {size}": time_overhead(size, round_count) for size in batch_sizes or _DEFAULT_BATCH_SIZES}
    write_report(combine_groups(groups | {"1 board": time_sample_calls(round_count)}))


@app.command("mcts")
def benchmark_mcts(
    simulation_count: Annotated[
        int, typer.Option("--simulations", min=1, max=1_000_000, metavar="N", help="Simulations per move.")
    ] = defaults.MCTS_SIMULATION_COUNT,
    game_count: Annotated[
        int,
        typer.Option(
            "--games", min=0, max=1_000_000, metavar="N", help="Also play this many games against OpenSpiel's bot."
        ),
    ] = 0,
    round_count: RoundCount = defaults.ROUND_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulations per second of MCTS, compared with OpenSpiel's."""
    import agents
    from experiments import evaluation
    from experiments.devtools.benchmarks.search import OpenSpielMcts, time_mcts

    write_report = _prepare_report("mcts", output_directory, overwrite=overwrite)
    write_report(time_mcts(simulation_count, round_count))
    if game_count:
        opponents = {
            f"MCTSBot, uct_c={uct_c:g}": OpenSpielMcts(simulation_count, uct_c)
            for uct_c in (OpenSpielMcts.uct_c, _ALTERNATIVE_UCT_C)
        }
        print_scores(evaluation.evaluate(agents.Mcts(simulation_count), opponents, game_count))


@app.command("self-play")
def benchmark_self_play(
    seconds: Annotated[
        float, typer.Option("--seconds", min=0, metavar="S", help="Also train for this long with each search.")
    ] = 0,
    round_count: RoundCount = defaults.ROUND_COUNT,
    seed: Seed = defaults.SEED,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulations per second of AlphaZero's search, compared with mctx and OpenSpiel."""
    from experiments.devtools.benchmarks.self_play import compare_training, time_searches

    write_report = _prepare_report("self-play", output_directory, overwrite=overwrite)
    write_report(time_searches(round_count))
    if seconds:
        print_table(compare_training(seconds, seed), ".1%", show_index=False, column_formats={"seconds": ".0f"})


@app.command("solver")
def benchmark_solver(
    positions_path: PositionsPath = None,
    min_stone_count: Annotated[
        int, typer.Option("--least-stones", min=0, max=35, metavar="N", help="Exclude boards with fewer stones.")
    ] = 8,
    round_count: RoundCount = defaults.SLOW_ROUND_COUNT,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Boards per second that the solver solves."""
    from experiments.devtools.benchmarks.search import time_solver
    from fourinarow_env.rules import count_stones

    write_report = _prepare_report("solver", output_directory, overwrite=overwrite)
    boards = _load_positions(positions_path).boards
    boards = boards[count_stones(boards) >= min_stone_count]
    print(f"Boards: {len(boards):,}")
    write_report(time_solver(boards, round_count))


@app.command("web")
def benchmark_server(
    participant_count: Annotated[
        int, typer.Option("--players", min=1, max=500, metavar="N", help="Concurrent simulated participants.")
    ] = defaults.LOAD_TEST_PARTICIPANT_COUNT,
    duration_seconds: Annotated[
        float, typer.Option("--seconds", min=0.1, max=3600, metavar="S", help="Duration at each request rate.")
    ] = defaults.LOAD_TEST_SECONDS,
    output_directory: OutputDirectory = None,
    overwrite: Overwrite = False,
) -> None:
    """Response latency of an experiment's server."""
    from experiments.devtools.benchmarks.web import measure_latencies

    write_report = _prepare_report("web", output_directory, overwrite=overwrite)
    write_report(measure_latencies(participant_count, duration_seconds))


@app.command("emulator")
def benchmark_emulator(
    paths: MovePaths,
    model_name: Annotated[str, typer.Option("--model", metavar="NAME", help=MODEL_HELP)] = defaults.MODEL,
    emulator_path: EmulatorPath = None,
    set_count: Annotated[
        int, typer.Option("--sets", min=2, max=100_000, metavar="N", help="Parameter sets in each region.")
    ] = _DEFAULT_PARAMETER_SET_COUNT,
    participant_count: Annotated[
        int,
        typer.Option("--participants", min=1, max=100_000, metavar="N", help="Participants whose likelihood to check."),
    ] = defaults.BENCHMARK_PARTICIPANT_COUNT,
    seed: Seed = defaults.SEED,
) -> None:
    """An emulator's error on these moves."""
    import fitting
    from experiments.devtools.benchmarks import emulator as benchmarks
    from experiments.devtools.benchmarks.likelihood_errors import measure_likelihood_errors
    from fitting.study import find_emulator

    model = fitting.find_model(model_name)
    emulator = find_emulator(model, emulator_path)
    trials = fitting.read_trials(paths)
    print("KL divergence from the model, in nats per move:")
    print_table(benchmarks.measure_divergences(emulator, model, trials.boards, set_count, seed), ".4f")

    participants = list(dict.fromkeys(trials.participants))[:participant_count]
    errors = measure_likelihood_errors(emulator, model, trials.select(participants), seed)
    print("\nMean square error of the total log-likelihood, less the noise of IBS, in squared nats:")
    print_table(errors.agg(["mean", "sem"]).T, ".2f")


def _load_positions(path: Path | None) -> Trials:
    """Read the moves in `path`, or simulate games of the cognitive model if it is None."""
    import agents
    import fitting
    from experiments.simulation import simulate

    if path:
        return fitting.read_trials(path)
    return simulate(agents.Cognitive(), agents.Cognitive()).trials


def _prepare_report(name: str, output_directory: Path | None, *, overwrite: bool) -> Callable[[pd.DataFrame], None]:
    """Validate the output paths of the benchmark `name`, and return a function that reports its measurements."""
    from fitting.storage import RunDirectory

    paths = []
    if output_directory is not None:
        paths = [output_directory / f"{name}.csv", output_directory / f"{name}.png"]
        with RunDirectory(output_directory, "benchmark").lock():
            for path in paths:
                validate_output_path(path, overwrite=overwrite)
    return functools.partial(_write_report, paths)


def _write_report(paths: list[Path], measurements: pd.DataFrame) -> None:
    """Print the summary of `measurements`. Unless `paths` is empty, save its table and its plot there."""
    from experiments.devtools.benchmarks.report import plot_summary, summarise_measurements
    from experiments.plotting import render_figure
    from fitting.storage import format_csv, write_output_files

    summary = summarise_measurements(measurements)
    print_table(summary, _format_measurement, show_index=False)
    print(f"Measurements per row: {len(measurements)}. The error is the standard error of their mean.")
    if not paths:
        print("With --out DIR, this is saved with a plot.\n")
        return
    table_path, plot_path = paths
    plot = render_figure(plot_summary(summary), "png")
    write_output_files({table_path: format_csv(summary).encode(), plot_path: plot})
    print(f"Saved in {table_path} and {plot_path}\n")


def _format_measurement(value: float) -> str:
    """Format `value` with at least three significant digits, and without an exponent if it is large."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
