"""The commands that fit simulated players: `recover` and `recover-models`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli import defaults
from experiments.cli.interrupts import print_resume_hint_on_interrupt
from experiments.cli.options import (
    MODEL_HELP,
    Effort,
    EmulatorPath,
    Engine,
    FixedParameters,
    Jobs,
    ModelSpec,
    Prior,
    ResumableDirectory,
    Seed,
    parse_repeated_assignments,
)
from experiments.cli.output import print_table

if TYPE_CHECKING:
    import pandas as pd


def recover_parameters(
    output_directory: ResumableDirectory,
    move_counts: Annotated[
        list[int] | None,
        typer.Option(
            "--moves",
            min=1,
            metavar="N",
            help=f"Moves per player. May be repeated.  [default: {defaults.RECOVERY_MOVE_COUNT}]",
        ),
    ] = None,
    player_count: Annotated[
        int, typer.Option("--players", metavar="N", help="Number of players to simulate.")
    ] = defaults.RECOVERY_PLAYER_COUNT,
    population: Annotated[
        Path | None,
        typer.Option(
            "--population",
            metavar="FILE",
            help="The true parameters: fits, or the name of a prior to sample.  [default: the packaged players]",
        ),
    ] = None,
    model: ModelSpec = defaults.MODEL,
    assignments: FixedParameters = None,
    prior: Prior = None,
    engine: Engine = defaults.ENGINE,
    emulator_path: EmulatorPath = None,
    effort: Effort = defaults.EFFORT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Simulate players and refit them, to estimate how many moves a study needs."""
    from experiments.recovery import run

    fixed_parameters = parse_repeated_assignments(assignments)
    with print_resume_hint_on_interrupt("Completed fits", output_directory):
        recovery = run.recover(
            move_counts or defaults.RECOVERY_MOVE_COUNT,
            player_count,
            model=model,
            population=population,
            fixed=fixed_parameters,
            prior=prior,
            engine=engine,
            emulator=emulator_path,
            out=output_directory,
            settings=effort,
            seed=seed,
            jobs=jobs,
        )

    for move_count, summary in recovery.summary().groupby("moves"):
        print(f"\n{player_count} simulated players, {move_count:,} moves each")
        _print_recovery_summary(summary)
    print("\nFrom low to high is a 95% interval of the rank correlation. Error and bias are medians over players.")
    if prior:
        print("covered is the fraction of players whose 90% interval contains the true value.")
    summary_path = output_directory / run.SUMMARY_FILENAME
    players_path = output_directory / run.PLAYERS_FILENAME
    print(f"Saved in {summary_path}, {players_path} and {output_directory / run.PLOT_FILENAME}")


def _print_recovery_summary(summary: pd.DataFrame) -> None:
    table = summary.set_index("parameter")
    is_factor_by_row = table.errors_are == "factors"
    for column, difference_format in (("error", ".2g"), ("bias", "+.2g")):
        table[column] = [
            f"×{value:.2f}" if is_factor else format(value, difference_format)
            for value, is_factor in zip(table[column], is_factor_by_row, strict=True)
        ]
    print_table(table.drop(columns=["moves", "errors_are"]), ".2f")


def report_model_recovery(
    output_directory: ResumableDirectory,
    models: Annotated[list[str], typer.Option("--model", metavar="NAME", help=f"{MODEL_HELP} Pass at least two.")],
    move_count: Annotated[
        int, typer.Option("--moves", min=1, metavar="N", help="Moves to fit per player. Another N are held out.")
    ] = defaults.RECOVERY_MOVE_COUNT,
    player_count: Annotated[
        int, typer.Option("--players", min=1, metavar="N", help="Players to simulate from each model.")
    ] = defaults.MODEL_RECOVERY_PLAYER_COUNT,
    population: Annotated[
        Path | None,
        typer.Option(
            "--population",
            metavar="FILE",
            help="The true parameters: fits of every model, or the name of a prior to sample.  [default: published]",
        ),
    ] = None,
    prior: Prior = None,
    engine: Engine = defaults.ENGINE,
    emulator_path: EmulatorPath = None,
    effort: Effort = defaults.EFFORT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Simulate players from each model, and count how often a comparison selects the true one."""
    from experiments.recovery import recover_models

    with print_resume_hint_on_interrupt("Completed fits", output_directory):
        recovery = recover_models(
            models,
            move_count,
            player_count,
            population=population,
            prior=prior,
            engine=engine,
            emulator=emulator_path,
            out=output_directory,
            settings=effort,
            seed=seed,
            jobs=jobs,
        )
    formats = dict.fromkeys(["difference", "difference_low", "difference_high"], "+.3f")
    print_table(recovery.matrix.drop(columns="players"), ".2f", formats, show_index=False)
    print(f"\nselected is the fraction of {player_count} simulated players for which the model predicts best.")
    print("difference is its held-out NLL per move minus the true model's. The intervals are 95% intervals.")
    print(f"Saved with a figure in {output_directory}")
