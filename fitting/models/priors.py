"""Reading and writing tables of priors. `docs/guides/priors.md` describes the format."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from agents.pretrained.package_data import DATA_DIRECTORY
from fitting.models.distributions import GaussianDistribution, Ranges
from fitting.models.model import Model, Parameter
from fitting.models.named_priors import make_published_ranges, make_reference_ranges
from fitting.models.prior_table import REQUIRED_COLUMNS, is_estimated, read_prior_table
from fitting.storage.tables import Source, Table
from fourinarow_env import InputError

# Values of the `prior` argument and of the column `prior`.
POPULATION_PRIOR = "population"
HUMANS_PRIOR = "humans"
REFERENCE_PRIOR = "reference"
PUBLISHED_PRIOR = "published"
_USER_PRIOR = "given"

# Limits on the width of an interval, relative to the plausible range.
_MIN_RELATIVE_WIDTH = 1e-4
_MAX_RELATIVE_WIDTH = 1e4

PriorKey = tuple[str, int | None]  # the model's name and the test fold
PriorSource = Source | Mapping[str, tuple[float, float]]


class StoredPrior(NamedTuple):
    """One prior in its stored form.

    Attributes:
        ranges: The intervals and correlations.
        training_hashes: Space-separated hashes of the moves from which it was estimated, if any.
    """

    ranges: Ranges
    training_hashes: str


@dataclasses.dataclass(frozen=True, eq=False)
class ModelPriors:
    """The priors of one model.

    Attributes:
        name: The value of the column `prior`.
        priors_by_fold: The prior for each test fold. The key None applies to every other fold.
    """

    name: str
    priors_by_fold: dict[int | None, StoredPrior]

    def get_ranges(self, fold: int | None) -> Ranges:
        """Return the intervals and correlations for the test `fold`, or raise `InputError` if it has no prior."""
        return self._get_prior(fold).ranges

    def get_training_hashes(self, fold: int | None) -> str:
        """Return the hashes of the training moves for the test `fold`, or raise `InputError` if it has no prior."""
        return self._get_prior(fold).training_hashes

    def compute_digest(self) -> str:
        """Return a SHA-256 of the priors. It is stored in the records of a study."""
        ranges_by_fold = [(fold, prior.ranges) for fold, prior in self.priors_by_fold.items()]
        return hashlib.sha256(json.dumps(ranges_by_fold).encode()).hexdigest()

    def _get_prior(self, fold: int | None) -> StoredPrior:
        prior = self.priors_by_fold.get(fold) or self.priors_by_fold.get(None)
        if prior is None:
            folds = ", ".join(map(str, self.priors_by_fold))
            raise InputError(f"this prior is only for folds {folds}, not for fold={fold}: add rows with no fold")
        return prior


def read_priors(source: PriorSource, model: Model, other_model_names: Collection[str] = ()) -> ModelPriors:
    """Read the priors that apply to a model.

    Args:
        source: "reference", "published", "humans", a table, or `(low, high)` for each parameter.
        model: The model.
        other_model_names: The custom models for which the table may also have rows.

    Returns:
        Its prior for each fold.

    Raises:
        InputError: The source is malformed, has no row for `model`, or has an invalid range or correlation.
    """
    if isinstance(source, str) and source in (REFERENCE_PRIOR, PUBLISHED_PRIOR):
        ranges = make_reference_ranges(model) if source == REFERENCE_PRIOR else make_published_ranges(model)
        if ranges is None:
            raise InputError(f"the prior {source!r} is for main and its variants, not for {model.name}")
        return ModelPriors(source, {None: StoredPrior(ranges, "")})
    is_packaged = isinstance(source, str) and source == HUMANS_PRIOR
    if is_packaged:
        source = DATA_DIRECTORY / "priors.csv"
    elif isinstance(source, Mapping):
        source = _tabulate_intervals(source)
    table = read_prior_table(source, model, other_model_names)
    rows_by_fold = _select_rows_by_fold(table, model)
    for rows_by_name in rows_by_fold.values():
        _validate_correlation_columns(table, model, rows_by_name)
    priors_by_fold = {fold: _parse_prior(table, rows) for fold, rows in rows_by_fold.items()}
    description = "the packaged prior" if is_packaged else table.origin.rpartition(",")[0] or "the prior"
    if not priors_by_fold:
        model_names = ", ".join(dict.fromkeys(table.get_text("model")))
        raise InputError(f"{description} is for {model_names}, not for {model.name}")
    for prior in priors_by_fold.values():
        try:
            GaussianDistribution.from_ranges(model.free, prior.ranges)
        except InputError as error:
            raise InputError(f"{description}: {error}") from None
    return ModelPriors(HUMANS_PRIOR if is_packaged else _USER_PRIOR, priors_by_fold)


def make_priors_frame(priors: Mapping[PriorKey, StoredPrior]) -> pd.DataFrame:
    """Return the table of `priors.csv`, with one row for each parameter of each of `priors`."""
    rows = []
    hash_cells = []
    for (model_name, fold), prior in sorted(priors.items(), key=str):
        training_hashes = prior.training_hashes.split()
        for index, (name, (low, high, *preceding_correlations)) in enumerate(prior.ranges.items()):
            correlations = dict(zip(prior.ranges, preceding_correlations, strict=False))
            rows.append(
                {"model": model_name, "fold": fold, "parameter": name, "low": low, "high": high, **correlations}
            )
            # The hashes are distributed over the rows, so that no cell is huge and any subset of rows detects leakage.
            hash_cells.append(" ".join(training_hashes[index :: len(prior.ranges)]))
    return pd.DataFrame(rows).astype({"fold": "Int64"}).assign(learnt_from=hash_cells)


def _tabulate_intervals(intervals: Mapping[str, tuple[float, float]]) -> pd.DataFrame:
    if not all(np.shape(interval) == (2,) for interval in intervals.values()):
        raise InputError(f"prior must give (low, high) for each parameter, not {intervals!r}")
    return pd.DataFrame([(name, *interval) for name, interval in intervals.items()], columns=list(REQUIRED_COLUMNS))


class _RowScope(NamedTuple):
    """What a row of a prior table applies to."""

    fold: int | None
    model_specificity: int  # 0 for any model, 1 for the base model's name, 2 for the full name with fixed values
    parameter_name: str


def _select_rows_by_fold(table: Table, model: Model) -> dict[int | None, dict[str, int]]:
    """For each fold and parameter, select the row that is most specific to the fold, and then to the model."""
    folds = table.parse_numbers("fold", integer=True, optional=True)
    lows = table.parse_numbers("low")
    highs = table.parse_numbers("high")
    parameters = {parameter.name.casefold(): parameter for parameter in model.parameters}
    matching_model_names = ["", model.name.casefold().partition(":")[0], model.name.casefold()]
    rows_by_scope: dict[_RowScope, int] = {}
    for row, (model_name, name) in enumerate(zip(table.get_text("model"), table.get_text("parameter"), strict=True)):
        if model_name.casefold() not in matching_model_names:
            continue
        location = table.get_location(row)
        parameter = parameters.get(name.casefold())
        if parameter is None:
            raise InputError(f"{location}: {model.name} has no parameter {name!r}, only {', '.join(parameters)}")
        _validate_interval(parameter, lows[row], highs[row], location)
        fold = None if np.isnan(folds[row]) else int(folds[row])
        scope = _RowScope(fold, matching_model_names.index(model_name.casefold()), parameter.name)
        if scope in rows_by_scope:
            raise InputError(f"{location}: {name} has a prior already")
        rows_by_scope[scope] = row
    # Later entries override earlier ones.
    sorted_scopes = sorted(rows_by_scope, key=lambda scope: (scope.fold is not None, scope.model_specificity))
    return {
        fold: {scope.parameter_name: rows_by_scope[scope] for scope in sorted_scopes if scope.fold in (None, fold)}
        for fold in dict.fromkeys(scope.fold for scope in rows_by_scope)
    }


def _validate_interval(parameter: Parameter, low: float, high: float, location: str) -> None:
    minimum = 0 if parameter.log else -math.inf
    interval = f"{low:g} to {high:g}"
    if not minimum < low < high < math.inf:
        requirement = "finite and above 0" if parameter.log else "finite"
        raise InputError(f"{location}: low must be below high, and both {requirement}, not {interval}")
    relative_width = (parameter.to_search(high) - parameter.to_search(low)) / 2
    if not _MIN_RELATIVE_WIDTH < relative_width < _MAX_RELATIVE_WIDTH:
        raise InputError(
            f"{location}: this range is too narrow or too wide: {interval}. To hold {parameter.name} constant, fix it"
        )
    if high < parameter.lower or low > parameter.upper:
        bounds = f"{parameter.lower:g} and {parameter.upper:g}"
        raise InputError(f"{location}: {parameter.name} is fitted between {bounds}, which excludes {interval}")


def _validate_correlation_columns(table: Table, model: Model, rows_by_name: dict[str, int]) -> None:
    """Reject the correlations in the selected rows that `_parse_prior` would not use."""
    # Deleting a row from an estimated prior marginalises that parameter, so its column may remain.
    column_names = rows_by_name if is_estimated(table) else model.parameter_names
    for column_name in column_names:
        correlations = table.parse_numbers(column_name, optional=True)
        for name, row in rows_by_name.items():
            if np.isnan(correlations[row]):
                continue
            location = table.get_location(row)
            if column_name not in rows_by_name:
                raise InputError(f"{location}: {name} has a correlation with {column_name}, which has no row")
            if column_name == name and not math.isclose(correlations[row], 1):
                raise InputError(f"{location}: the correlation of {name} with itself is 1, not {correlations[row]:g}")


def _parse_prior(table: Table, rows_by_name: dict[str, int]) -> StoredPrior:
    lows = table.parse_numbers("low").tolist()
    highs = table.parse_numbers("high").tolist()
    correlation_columns = {name: table.parse_numbers(name, optional=True) for name in rows_by_name}

    def parse_correlation(name: str, preceding_name: str) -> float:
        """Return the correlation, which either triangle of the matrix may give, or 0."""
        cells = (
            correlation_columns[name][rows_by_name[preceding_name]],
            correlation_columns[preceding_name][rows_by_name[name]],
        )
        values = {cell for cell in cells if not np.isnan(cell)}
        if len(values) > 1 or any(abs(value) >= 1 for value in values):
            location = table.get_location(rows_by_name[name])
            raise InputError(f"{location}: {name} and {preceding_name} need one correlation, between -1 and 1")
        return float(sum(values))

    ranges: dict[str, list[float]] = {}
    for name, row in rows_by_name.items():
        correlations = [parse_correlation(name, preceding_name) for preceding_name in ranges]
        ranges[name] = [lows[row], highs[row], *correlations]
    hash_cells = table.get_cells("learnt_from")
    return StoredPrior(ranges, " ".join(hash_cells[row] for row in rows_by_name.values()))
