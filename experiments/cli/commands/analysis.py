"""The commands that describe a fitted study: `metrics` and `report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import (
    BitOrder,
    Columns,
    FittedModel,
    Jobs,
    Overwrite,
    ParameterLines,
    SampleCount,
    Seed,
    SkipInvalid,
    StudyMovePaths,
    StudyOutputDirectory,
    load_trials,
)
from experiments.cli.output import print_table
from experiments.cli.output_files import validate_output_path

if TYPE_CHECKING:
    import pandas as pd

    from experiments.analysis import Study

_PARTICIPANT_METRICS_FILENAME = "participant_metrics.csv"
_MOVE_METRICS_FILENAME = "move_metrics.csv"
_PRINTED_COLUMNS = ("participant", "condition", "moves", "planning_depth", "tree_size", "drop_rate")
_MAX_PRINTED_UNIT_COUNT = 40

FitsPath = Annotated[
    Path, typer.Argument(metavar="DIR", help="A study's directory, or a table of parameters with --moves.")
]


def write_metrics(
    fits_path: FitsPath,
    move_paths: StudyMovePaths = None,
    model: FittedModel = None,
    positions_path: Annotated[
        Path | None,
        typer.Option("--positions", metavar="FILE", help="Moves whose boards replace the standard positions."),
    ] = None,
    max_nodes: Annotated[
        int,
        typer.Option("--max-nodes", min=1, metavar="N", help="The solver's node limit for each move's exact value."),
    ] = defaults.METRICS_MAX_NODES,
    has_report: Annotated[
        bool, typer.Option("--report", help="Also write the report, which then reuses these simulations.")
    ] = False,
    output_directory: StudyOutputDirectory = None,
    sample_count: SampleCount = defaults.SAMPLE_COUNT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    skip_invalid: SkipInvalid = False,
    bit_order: BitOrder = None,
    columns: Columns = None,
    lines: ParameterLines = None,
    overwrite: Overwrite = False,
) -> None:
    """Compute metrics such as planning depth for each participant, and regressors for each move."""
    from experiments import analysis
    from fitting.results import DRAWS_COLUMN
    from fitting.storage import format_csv, write_output_files
    from fourinarow_env import use_threads

    filenames = [_PARTICIPANT_METRICS_FILENAME, _MOVE_METRICS_FILENAME]
    if has_report:
        filenames += _list_report_filenames()
    output_directory = _prepare_output_directory(fits_path, output_directory, filenames, overwrite=overwrite)
    trials = (
        load_trials(move_paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=columns) if move_paths else None
    )
    positions = None
    if positions_path:
        positions = load_trials([positions_path], skip_invalid=skip_invalid, bit_order=bit_order)
    with use_threads(jobs):
        study = analysis.load_study(
            fits_path, trials, model, samples=sample_count, seed=seed, skip_invalid=skip_invalid, lines=lines
        )
        participant_metrics = analysis.participant_metrics(study, positions)
        move_metrics = analysis.move_metrics(study, max_nodes)

    participant_metrics_path = output_directory / _PARTICIPANT_METRICS_FILENAME
    move_metrics_path = output_directory / _MOVE_METRICS_FILENAME
    tables = {
        participant_metrics_path: participant_metrics.drop(columns=DRAWS_COLUMN, errors="ignore"),
        move_metrics_path: move_metrics,
    }
    write_output_files({path: format_csv(table).encode() for path, table in tables.items()})
    _print_metrics(participant_metrics)
    if unsolved_count := move_metrics.blunder.isna().sum():
        print(
            f"{unsolved_count:,} of {len(move_metrics):,} moves have no exact value. A larger --max-nodes solves more."
        )
    print(f"Saved in {participant_metrics_path} and {move_metrics_path}")
    if has_report:
        with use_threads(jobs):
            # The report always describes the standard positions.
            _save_report(study, participant_metrics if positions is None else None, output_directory)


def write_report(
    fits_path: FitsPath,
    move_paths: StudyMovePaths = None,
    model: FittedModel = None,
    output_directory: StudyOutputDirectory = None,
    sample_count: SampleCount = defaults.SAMPLE_COUNT,
    seed: Seed = defaults.SEED,
    jobs: Jobs = None,
    skip_invalid: SkipInvalid = False,
    bit_order: BitOrder = None,
    columns: Columns = None,
    lines: ParameterLines = None,
    overwrite: Overwrite = False,
) -> None:
    """Write an HTML report on a fitted study, with its figures as SVG and PDF."""
    from experiments.analysis import load_study
    from fourinarow_env import use_threads

    output_directory = _prepare_output_directory(
        fits_path, output_directory, _list_report_filenames(), overwrite=overwrite
    )
    trials = (
        load_trials(move_paths, skip_invalid=skip_invalid, bit_order=bit_order, columns=columns) if move_paths else None
    )
    with use_threads(jobs):
        study = load_study(
            fits_path, trials, model, samples=sample_count, seed=seed, skip_invalid=skip_invalid, lines=lines
        )
        _save_report(study, None, output_directory)


def _print_metrics(metrics: pd.DataFrame) -> None:
    """Print each unit's estimates in `metrics`, and then their median and range."""
    from experiments.analysis.metrics import METRIC_NAMES
    from experiments.analysis.unit_metrics import format_metrics

    table = format_metrics(metrics).filter(_PRINTED_COLUMNS)
    if not table.condition.any():
        table = table.drop(columns="condition")
    print_table(table, show_index=False, max_rows=_MAX_PRINTED_UNIT_COUNT)
    if "planning_depth_low" in metrics:
        print("The 90% intervals are in brackets.")
    print()
    print_table(metrics[list(METRIC_NAMES)].agg(["median", "min", "max"]).T, ".3g")


def _list_report_filenames() -> list[str]:
    from experiments.report import page

    return [page.PAGE_FILENAME, *(f"{page.FIGURES_DIRECTORY}/{name}" for name in page.FIGURE_FILENAMES)]


def _save_report(study: Study, metrics: pd.DataFrame | None, output_directory: Path) -> None:
    from experiments.report import page

    page.report(study, metrics).save(output_directory)
    figures_directory = output_directory / page.FIGURES_DIRECTORY
    print(f"Saved in {output_directory / page.PAGE_FILENAME}, and the figures in {figures_directory}")


def _prepare_output_directory(
    fits_path: Path, output_directory: Path | None, filenames: list[str], *, overwrite: bool
) -> Path:
    """Create and return `output_directory`, by default `fits_path`, and validate that `filenames` can be written.

    An existing file requires `overwrite`, because it may have been edited or may describe another model.
    """
    from fitting.storage import create_directory
    from fourinarow_env import InputError

    if not fits_path.exists():
        raise InputError(f"{fits_path}: no such file or directory")
    if output_directory is None and not fits_path.is_dir():
        raise InputError(f"{fits_path} is not a directory, so there is no default output directory: pass --out")
    output_directory = output_directory or fits_path
    create_directory(output_directory)
    for filename in filenames:
        path = output_directory / filename
        if path.parent.exists():
            validate_output_path(path, overwrite=overwrite)
    return output_directory
