"""The `build` commands, which regenerate the packaged data."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import Jobs, MovePaths, Overwrite, ResumableDirectory, Seed
from experiments.cli.output_files import validate_output_path

app = typer.Typer(help="Regenerate the packaged data files.", no_args_is_help=True)


@app.command("book")
def write_book(
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="Output file. The packaged one is agents/data/book.npz.")
    ],
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Build the opening book of the perfect agent."""
    from agents.solver.perfect import save_book
    from experiments.devtools.assets.book import build_book
    from fourinarow_env import use_threads

    validate_output_path(output_path, overwrite=overwrite)
    with use_threads(jobs):
        book = build_book()
    save_book(book, output_path)
    print(f"Saved {len(book):,} boards in {output_path}")


@app.command("opening-values")
def write_opening_values(
    output_path: Annotated[
        Path,
        typer.Option("--out", metavar="FILE", help="Output file. The packaged one is agents/data/opening_values.npz."),
    ],
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Solve every board with at most three stones."""
    from agents.solver.opening_values import save_opening_values
    from experiments.devtools.assets.opening_values import build_opening_values
    from fourinarow_env import use_threads

    validate_output_path(output_path, overwrite=overwrite)
    with use_threads(jobs):
        results = build_opening_values()
    save_opening_values(results, output_path)
    print(f"Saved {len(results):,} boards in {output_path}")


@app.command("ladder")
def write_ladder(
    output_directory: ResumableDirectory,
    game_count: Annotated[
        int, typer.Option("--games", min=1, max=10_000, metavar="N", help="Games per rated pair.")
    ] = defaults.LADDER_GAME_COUNT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Build the ladder, and rate all named agents."""
    from experiments.devtools.assets.ladder import build_ladder
    from fourinarow_env import use_threads

    with use_threads(jobs):
        build_ladder(output_directory, game_count, seed)
    print(f"Saved ladder.csv and ratings.csv in {output_directory}. The packaged ones are in agents/data.")


@app.command("weights")
def print_optimal_weights(paths: MovePaths) -> None:
    """Fit the weights of the optimal_weights model to the boards of these moves."""
    import fitting
    from experiments.devtools.assets.weights import fit_optimal_weights

    weights, correlation = fit_optimal_weights(fitting.read_trials(paths).boards)
    for name, weight in weights.items():
        print(f"{name} {weight:.4g}")
    print(f"Correlation {correlation:.3f}")


@app.command("positions")
def write_positions(
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="Output file. The packaged one is agents/data/positions.csv.")
    ],
    overwrite: Overwrite = False,
) -> None:
    """Simulate the positions on which metrics are measured."""
    from experiments.analysis.positions import simulate_positions
    from fitting.storage import write_table

    validate_output_path(output_path, overwrite=overwrite)
    positions = simulate_positions()
    write_table(positions, output_path)
    print(f"Saved {len(positions):,} positions in {output_path}")


@app.command("population")
def write_population(
    study_directory: Annotated[Path, typer.Argument(metavar="STUDY", help="A study fitted with --prior population.")],
    output_directory: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Output directory. The packaged files are in agents/data.")
    ],
    overwrite: Overwrite = False,
) -> None:
    """Summarise the reference population of the workbench's player fit."""
    from experiments.devtools.assets.population import POPULATION_FILENAME, PRIOR_FILENAME, build_population
    from fitting.storage import create_directory

    create_directory(output_directory)
    for filename in (POPULATION_FILENAME, PRIOR_FILENAME):
        validate_output_path(output_directory / filename, overwrite=overwrite)
    build_population(study_directory, output_directory)
    print(f"Saved {POPULATION_FILENAME} and {PRIOR_FILENAME} in {output_directory}")
