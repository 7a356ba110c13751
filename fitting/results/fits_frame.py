"""Building the table of `fits.csv` from fits."""

import json
import math
from collections.abc import Iterable
from decimal import Decimal

import pandas as pd
from pydantic import TypeAdapter

from fitting.data.trials import ParticipantCondition
from fitting.results.records import DIAGNOSTIC_COLUMNS, DRAWS_COLUMN, KEY_COLUMNS, RESULT_COLUMNS, Fit
from fitting.storage.sorting import get_natural_sort_key

_FIT_ADAPTER = TypeAdapter(Fit)


def make_fits_frame(fits: Iterable[Fit]) -> pd.DataFrame:
    """Build the table of `fits.csv`, with the further column `draws` if any fit has draws.

    Args:
        fits: One or more fits, in any order.

    Returns:
        One row per fit, sorted by unit, model and fold, with a column for each parameter.
    """
    sorted_fits = sorted(fits, key=_make_sort_key)
    rows = [_FIT_ADAPTER.dump_python(fit, exclude={DRAWS_COLUMN}) for fit in sorted_fits]
    keys = pd.DataFrame(rows, columns=list(KEY_COLUMNS)).astype({"fold": "Int64"})
    parameters = pd.DataFrame([fit.parameters for fit in sorted_fits])
    results = pd.DataFrame(rows, columns=list(RESULT_COLUMNS)).astype({"test_nll": float, "test_nll_se": float})
    posteriors = pd.DataFrame([_make_posterior_columns(fit) for fit in sorted_fits])
    diagnostics = pd.DataFrame([fit.diagnostics for fit in sorted_fits], columns=list(DIAGNOSTIC_COLUMNS))
    diagnostics = diagnostics.dropna(axis="columns", how="all")
    if any(fit.engine for fit in sorted_fits):
        diagnostics.insert(0, "engine", [fit.engine for fit in sorted_fits])
    if any(fit.draws for fit in sorted_fits):
        diagnostics[DRAWS_COLUMN] = pd.Series([fit.draws for fit in sorted_fits], dtype=object)
    return pd.concat([keys, parameters, results, posteriors, diagnostics], axis=1)


def _make_posterior_columns(fit: Fit) -> dict[str, str | float]:
    if not fit.prior:
        return {}
    columns: dict[str, str | float] = {"prior": fit.prior}
    for name, interval in fit.intervals.items():
        columns[f"{name}_low"] = interval[0]
        columns[f"{name}_high"] = interval[1]
    columns["posterior"] = json.dumps(fit.posterior)
    return columns


def _make_sort_key(fit: Fit) -> tuple[list[list[str | Decimal]], ParticipantCondition, str, float]:
    natural_keys = [get_natural_sort_key(label) for label in fit.unit]
    fold = -math.inf if fit.fold is None else fit.fold
    return natural_keys, fit.unit, fit.model, fold
