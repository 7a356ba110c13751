"""The `reproduce` command."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.interrupts import print_resume_hint_on_interrupt
from experiments.cli.options import Effort, Jobs, Seed
from experiments.cli.output import print_table

REPRODUCTION_NAMES_HELP = (
    "states, myopic, statistics, turing, generalization, response_times, expertise, time_pressure, repetition, "
    "opening_book or ibs."
)
_DEFAULT_OUTPUT_DIRECTORY = Path("reproductions")


def reproduce_result(
    name: Annotated[str, typer.Argument(metavar="NAME", help=REPRODUCTION_NAMES_HELP)],
    data_directory: Annotated[
        Path | None,
        typer.Option("--data", metavar="DIR", help="A directory with the authors' files.  [default: download them]"),
    ] = None,
    output_directory: Annotated[
        Path,
        typer.Option(
            "--out", metavar="DIR", help="Directory for fits and results. An interrupted run resumes from it."
        ),
    ] = _DEFAULT_OUTPUT_DIRECTORY,
    fits_path: Annotated[
        Path | None,
        typer.Option("--fits", metavar="PATH", help="Analyse these parameters, such as the published ones."),
    ] = None,
    prior: Annotated[
        str,
        typer.Option(
            "--prior", metavar="NAME", help="population, published, reference, or none for maximum likelihood by IBS."
        ),
    ] = defaults.REPRODUCTION_PRIOR,
    effort: Effort = defaults.EFFORT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Rerun a published analysis, and compare the results with the published ones."""
    from experiments import reproductions

    with print_resume_hint_on_interrupt("Completed fits", output_directory):
        reproduction = reproductions.reproduce(
            name, output_directory, data_directory, fits=fits_path, prior=prior, settings=effort, seed=seed, jobs=jobs
        )
    print_table(reproduction.findings.set_index("finding"), column_formats={"ours": ".4g", "error": ".2g"})
    print(f"\nThe error is one standard error. Saved with a figure in {reproduction.files[0].parent}")
