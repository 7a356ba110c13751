"""The `power` command."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import Effort, EmulatorPath, Jobs, ModelSpec, Overwrite, Seed
from experiments.cli.output import print_table
from experiments.cli.output_files import save_results, validate_output_files

_RESULT_STEM = "power"


def estimate_study_power(
    effect: Annotated[
        str,
        typer.Argument(
            metavar="NAME=DIFFERENCE",
            help="The effect, such as drop_rate=0.1. For a parameter with a log scale, it is on the natural logarithm.",
        ),
    ],
    design: Annotated[
        str, typer.Option("--design", metavar="NAME", help="within (participants) or between (two groups).")
    ] = defaults.POWER_DESIGN,
    population: Annotated[
        str,
        typer.Option(
            "--population",
            metavar="NAME",
            help="A pilot study's directory, published, humans, reference or a prior's file.",
        ),
    ] = defaults.POWER_POPULATION,
    stability: Annotated[
        float,
        typer.Option("--stability", metavar="R", help="The correlation of true parameters between two conditions."),
    ] = defaults.POWER_STABILITY,
    participant_counts: Annotated[
        list[int], typer.Option("--participants", metavar="N", help="Participants in total. May be repeated.")
    ] = list(defaults.POWER_PARTICIPANT_COUNTS),  # noqa: B006
    move_counts: Annotated[
        list[int], typer.Option("--moves", metavar="N", help="Moves per participant and condition. May be repeated.")
    ] = list(defaults.POWER_MOVE_COUNTS),  # noqa: B006
    model: ModelSpec = defaults.MODEL,
    emulator_path: EmulatorPath = None,
    study_count: Annotated[
        int, typer.Option("--studies", metavar="N", help="Also simulate and fit this many studies of each size.")
    ] = 0,
    effort: Effort = defaults.POWER_EFFORT,
    output_directory: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Directory for power.csv and its figure.")
    ] = None,
    overwrite: Overwrite = False,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Estimate the power to detect an effect, for several numbers of participants and moves."""
    from agents.specs import parse_assignments
    from experiments.power import estimate_power, plot_power
    from experiments.result_files import FIGURE_FORMATS
    from fitting.storage import create_directory
    from fourinarow_env import InputError

    effects = parse_assignments(effect)
    if len(effects) != 1:
        raise InputError(f"the effect must be on one parameter, such as drop_rate=0.1, got {effect!r}")
    [(parameter, difference)] = effects.items()
    if output_directory is not None:
        create_directory(output_directory)
        filenames = [f"{_RESULT_STEM}.{suffix}" for suffix in ("csv", *FIGURE_FORMATS)]
        validate_output_files(output_directory, filenames, overwrite=overwrite)
    table = estimate_power(
        parameter,
        difference,
        design=design,
        population=population,
        stability=stability,
        participants=participant_counts,
        moves=move_counts,
        model=model,
        emulator=emulator_path,
        studies=study_count,
        settings=effort,
        seed=seed,
        jobs=jobs,
    )
    print_table(table, ".0%", {"margin": ".3g"}, show_index=False)
    print("Power is the probability that the effect's 95% interval excludes 0, and margin is half its expected width.")
    if output_directory is not None:
        save_results(output_directory, {_RESULT_STEM: table}, {_RESULT_STEM: plot_power(table)}, overwrite=overwrite)
