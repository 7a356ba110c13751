"""The `emulate` command."""

from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.interrupts import print_resume_hint_on_interrupt
from experiments.cli.options import Jobs, ModelSpec, Seed


def emulate_model(
    output_directory: Annotated[
        Path,
        typer.Option("--out", metavar="DIR", help="Directory for emulator.npz. An interrupted run resumes from it."),
    ],
    model: ModelSpec = defaults.MODEL,
    batch_count: Annotated[
        int, typer.Option("--batches", min=1, metavar="N", help="Batches of simulated moves to train on.")
    ] = defaults.EMULATOR_BATCH_COUNT,
    size: Annotated[
        str, typer.Option("--size", metavar="NAME", help="small for a CPU, or large for a GPU.")
    ] = defaults.EMULATOR_SIZE,
    start_path: Annotated[
        Path | None, typer.Option("--start", metavar="FILE", help="Start from this emulator of the same size.")
    ] = None,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
) -> None:
    """Train an emulator of a model's likelihood, for fast posteriors."""
    from experiments.training.emulator.run import EMULATOR_FILENAME, train_emulator

    with print_resume_hint_on_interrupt("The batches up to the last checkpoint", output_directory):
        train_emulator(model, output_directory, batches=batch_count, size=size, start=start_path, seed=seed, jobs=jobs)
    print(f"Saved in {output_directory / EMULATOR_FILENAME}. Pass that file to fit as --emulator")
