"""Comparing each model's held-out NLL with a reference model's, on the same folds of the same participants.

Participants are the sampling unit: each contributes one mean difference to a paired t-test, whatever their number of
folds and conditions.
"""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from experiments.comparison.paired import compare_with_reference
from experiments.comparison.plot import draw_comparison
from experiments.comparison.scores import DEFAULT_MODEL, Scores, read_scores
from experiments.plotting import render_figure
from fitting.storage import Source, format_csv, write_output_files
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices

TABLE_FILENAME = "comparison.csv"
PLOT_FILENAME = "comparison.png"
OUTPUT_FILENAMES = (TABLE_FILENAME, PLOT_FILENAME)


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`.

    Attributes:
        table: One row per model, best first. `docs/guides/comparison.md` describes the columns.
        reference: The name of the reference model.
        notes: Messages about models that were excluded and checks that could not be made.
    """

    table: pd.DataFrame
    reference: str
    notes: list[str]

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Write the table and its plot into an existing `directory`."""
        contents = {
            Path(directory, TABLE_FILENAME): format_csv(self.table).encode(),
            Path(directory, PLOT_FILENAME): render_figure(draw_comparison(self.table, self.reference), "png"),
        }
        write_output_files(contents)


def compare(fits: Source | Iterable[Source], reference: str | None = None) -> Comparison:
    """Compare cross-validated models by paired differences of their held-out NLL.

    Args:
        fits: One or more study directories, or tables with `participant`, `fold`, `model` and `test_nll`.
        reference: The model whose NLL is subtracted. By default it is `main`, or else the best model.

    Returns:
        The comparison of every model that has a held-out fold in common with `reference`.

    Raises:
        InputError: A fit is duplicated, the fits have different folds, or fewer than two models can be paired.
    """
    return compare_scores(read_scores(fits), reference)


def compare_scores(scores: Scores, reference: str | None) -> Comparison:
    """Compare the models in `scores` with `reference`, as `compare` does."""
    nlls = scores.nlls
    reference = _select_reference(nlls, reference)
    paired_models = [model for model in nlls if (nlls[model] + nlls[reference]).notna().any()]
    if len(paired_models) < 2:
        raise InputError(f"no other model was fitted on a fold and participant of the reference model {reference}")

    excluded_models = sorted(scores.models - set(paired_models))
    notes = [f"{model} is excluded: it has no held-out fold in common with {reference}" for model in excluded_models]
    if not scores.are_folds_verified:
        notes.append("a table has no chance_nll, so it cannot be verified that all fits held out the same moves")
    table = pd.DataFrame(compare_with_reference(str(model), nlls[model], nlls[reference]) for model in paired_models)
    return Comparison(table.sort_values("difference", kind="stable", ignore_index=True), reference, notes)


def _select_reference(nlls: pd.DataFrame, reference: str | None) -> str:
    """Validate `reference` against the columns of `nlls`, or select the default if it is None."""
    if len(nlls.columns) < 2:
        raise InputError(f"there are fits of {nlls.columns[0]} only: fit with --model once for each model to compare")
    if reference:
        validate_choices("model", [reference], nlls.columns)
        return reference
    return DEFAULT_MODEL if DEFAULT_MODEL in nlls else str(nlls.mean().idxmin())
