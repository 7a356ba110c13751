"""The `compare` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from experiments.cli.options import Overwrite
from experiments.cli.output import print_table
from experiments.cli.output_files import save_results, validate_output_files

if TYPE_CHECKING:
    import pandas as pd

_COMPARISON_FORMATS = {"nll": ".3f", "difference": "+.3f", "low": "+.3f", "high": "+.3f", "p": ".2g"}
_MAX_PRINTED_CONTRAST_COUNT = 30
_UNSAVED_COMPARISON_HINT = "To save the table and a plot, pass --out DIR."


def compare_models(
    study_paths: Annotated[
        list[Path], typer.Argument(metavar="DIR", help="Studies' directories, or tables like fits.csv.")
    ],
    reference: Annotated[
        str | None, typer.Option("--reference", metavar="NAME", help="The model to compare with.  [default: main]")
    ] = None,
    output_directory: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Directory for the table and the plot.  [default: the study's]"),
    ] = None,
    by_condition: Annotated[
        bool, typer.Option("--by-condition", help="Compare within each condition, and test for changes between them.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Compare fitted models by their held-out likelihood, paired by participant."""
    from experiments.comparison.run import OUTPUT_FILENAMES, compare
    from fitting.storage import create_directory

    if output_directory is None and len(study_paths) == 1 and study_paths[0].is_dir():
        output_directory = study_paths[0]
    if by_condition:
        _compare_by_condition(study_paths, reference, output_directory, overwrite=overwrite)
        return
    comparison = compare(study_paths, reference)
    _print_comparison(comparison.table, "model", comparison.reference, comparison.notes)
    if output_directory is None:
        print(_UNSAVED_COMPARISON_HINT)
        return
    create_directory(output_directory)
    validate_output_files(output_directory, OUTPUT_FILENAMES, overwrite=overwrite)
    comparison.save(output_directory)
    print("Saved in", " and ".join(str(output_directory / filename) for filename in OUTPUT_FILENAMES))


def _compare_by_condition(
    study_paths: list[Path], reference: str | None, output_directory: Path | None, *, overwrite: bool
) -> None:
    from experiments.comparison import compare_by_condition, draw_comparison_by_condition

    comparison = compare_by_condition(study_paths, reference)
    _print_comparison(comparison.table, "condition", comparison.reference, comparison.notes)
    print("\nThe difference in condition minus the difference in other_condition")
    print_table(comparison.contrasts, "+.3f", {"p": ".2g"}, show_index=False, max_rows=_MAX_PRINTED_CONTRAST_COUNT)
    if not comparison.rankings.empty:
        print("\nThe rank correlation of the models between conditions")
        print_table(comparison.rankings, ".2f", show_index=False, max_rows=_MAX_PRINTED_CONTRAST_COUNT)
    if output_directory is None:
        print(_UNSAVED_COMPARISON_HINT)
        return
    tables = {
        "comparison_by_condition": comparison.table,
        "comparison_contrasts": comparison.contrasts,
        "comparison_rankings": comparison.rankings,
    }
    figures = {"comparison_by_condition": draw_comparison_by_condition(comparison.table, comparison.reference)}
    save_results(output_directory, tables, figures, overwrite=overwrite)


def _print_comparison(table: pd.DataFrame, index_column: str, reference: str, notes: list[str]) -> None:
    print_table(table.drop(columns=["nll_se", "fits"]).set_index(index_column), column_formats=_COMPARISON_FORMATS)
    print(f"\nHeld-out NLL per move, and its difference from {reference}: lower is better.")
    print("From low to high is a 95% interval over participants, with no correction for the number of models.")
    for note in notes:
        print(f"Note: {note}.")
