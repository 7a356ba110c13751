"""Reading the held-out scores of fits, and validating that they can be compared."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fitting import read_fits
from fitting.storage import Source, read_table
from fourinarow_env import InputError

DEFAULT_MODEL = "main"

_FOLD_KEY = ["participant", "condition", "fold"]
_TEXT_COLUMNS = ["participant", "condition", "model", "prior"]
_NUMERIC_COLUMNS = ["fold", "test_nll", "chance_nll"]
_CHANCE_NLL_TOLERANCE = 1e-6


class Scores(NamedTuple):
    """The result of `read_scores`.

    Attributes:
        nlls: Held-out NLLs per move, indexed by participant, condition and fold, with one column per model.
        models: The names of all models, including those without a held-out score.
        are_folds_verified: Whether all fits are known to have held out the same moves.
    """

    nlls: pd.DataFrame
    models: set[str]
    are_folds_verified: bool


def read_scores(fits: Source | Iterable[Source]) -> Scores:
    """Read `fits`, as `compare` accepts them, or raise `InputError` if they are duplicated or have different folds."""
    sources = [fits] if isinstance(fits, str | os.PathLike | pd.DataFrame) else list(fits)
    all_scores = pd.concat([_read_source_scores(source) for source in sources], ignore_index=True)
    all_scores = _add_prior_to_model_names(all_scores)
    scores = all_scores.dropna(subset=["fold", "test_nll"])
    _validate_scores(scores)
    _validate_same_folds(scores)
    return Scores(
        nlls=scores.pivot(index=_FOLD_KEY, columns="model", values="test_nll"),
        models=set(all_scores.model),
        are_folds_verified=len(sources) == 1 or bool(scores.chance_nll.notna().all()),
    )


def _read_source_scores(source: Source) -> pd.DataFrame:
    """Return one row per fit, with the text and numeric columns and a `location` for error messages."""
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        scores = _read_study_scores(Path(source))
    else:
        scores = _read_table_scores(source)
    return scores.replace({"model": {"": DEFAULT_MODEL}})


def _read_study_scores(directory: Path) -> pd.DataFrame:
    fits = read_fits(directory)
    labels = fits.reindex(columns=_TEXT_COLUMNS, fill_value="").fillna("")
    numbers = fits.reindex(columns=_NUMERIC_COLUMNS).astype(float)
    return labels.join(numbers).assign(location=str(directory))


def _read_table_scores(source: Source) -> pd.DataFrame:
    required_columns = ("participant", "fold", "test_nll")
    optional_columns = ("condition", "model", "prior", "chance_nll")
    table = read_table(source, required_columns, optional_columns)
    labels = {column: table.get_text(column) for column in _TEXT_COLUMNS}
    numbers = {column: table.parse_numbers(column, optional=True) for column in _NUMERIC_COLUMNS}
    locations = [table.get_location(row_index) for row_index in range(len(table.lines))]
    return pd.DataFrame({**labels, **numbers, "location": locations})


def _add_prior_to_model_names(scores: pd.DataFrame) -> pd.DataFrame:
    """Distinguish the fits of a model that was fitted under several priors."""
    has_multiple_priors = scores.groupby("model").prior.transform("nunique") > 1
    has_prior = scores.prior != ""
    qualified_names = scores.model + ", " + scores.prior + " prior"
    return scores.assign(model=scores.model.mask(has_multiple_priors & has_prior, qualified_names))


def _validate_scores(scores: pd.DataFrame) -> None:
    duplicates = scores[scores.duplicated([*_FOLD_KEY, "model"])]
    if not duplicates.empty:
        raise InputError(
            f"{duplicates.location.iloc[0]}: another fit has the same model, participant, condition and fold. "
            "To distinguish a restricted model from the original, fit it as --model main:NAME=VALUE"
        )
    if scores.empty:
        raise InputError("no fit has a held-out score (test_nll): fit with --cv or --fold")


def _validate_same_folds(scores: pd.DataFrame) -> None:
    """Detect different fold assignments through `chance_nll`, which depends only on the boards that were fitted."""
    chance_ranges = scores.groupby(_FOLD_KEY).chance_nll.agg(["min", "max"])
    is_mismatched = chance_ranges["max"] - chance_ranges["min"] > _CHANCE_NLL_TOLERANCE
    if is_mismatched.any():
        participant, _, fold = chance_ranges.index[is_mismatched][0]
        raise InputError(
            f"fold {fold:.0f} of participant {participant} differs between these fits: use the same file and seed"
        )
