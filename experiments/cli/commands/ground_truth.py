"""The commands that use the solver as ground truth: `examine` and `puzzles`."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import AGENT_HELP, Jobs, Overwrite, Seed
from experiments.cli.output import print_table
from experiments.cli.output_files import validate_output_path


def examine_agents(
    agent_specs: Annotated[list[str], typer.Argument(metavar="AGENT", help=AGENT_HELP)],
    positions_path: Annotated[
        Path | None,
        typer.Option("--positions", metavar="FILE", help="Moves whose boards replace the standard positions."),
    ] = None,
    puzzles_path: Annotated[
        Path | None, typer.Option("--puzzles", metavar="FILE", help="Puzzles from: fourinarow puzzles.")
    ] = None,
    game_count: Annotated[
        int, typer.Option("--games", min=0, metavar="N", help="Won positions to play against the perfect agent.")
    ] = defaults.EXAMINATION_GAME_COUNT,
    output_path: Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Also save the table.")] = None,
    overwrite: Overwrite = False,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Measure agents' errors against the exact solver."""
    from experiments.ground_truth import examine
    from fitting.storage import write_table

    if output_path is not None:
        validate_output_path(output_path, overwrite=overwrite)
    table = examine(agent_specs, positions_path, puzzles_path, games=game_count, seed=seed, jobs=jobs)
    print_table(table, ".1%", show_index=False)
    print("From low to high is a 95% interval. Unknown cases exceed the solver's node limit, and are excluded.")
    if output_path is not None:
        write_table(table, output_path)
        print(f"Saved in {output_path}")


def write_puzzles(
    output_path: Annotated[Path, typer.Option("--out", metavar="FILE", help="The CSV file to write.")],
    lengths: Annotated[
        list[int], typer.Option("--length", metavar="N", help="The winner's number of moves. May be repeated.")
    ] = list(defaults.PUZZLE_LENGTHS),  # noqa: B006
    count: Annotated[int, typer.Option("--count", metavar="N", help="Puzzles of each length.")] = defaults.PUZZLE_COUNT,
    overwrite: Overwrite = False,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Generate win-in-N puzzles that have exactly one winning move."""
    from experiments.ground_truth import generate_puzzles
    from fitting.storage import write_table

    validate_output_path(output_path, overwrite=overwrite)
    puzzles = generate_puzzles(lengths, count, seed=seed, jobs=jobs)
    write_table(puzzles, output_path)
    print(f"Saved {len(puzzles):,} puzzles in {output_path}")
