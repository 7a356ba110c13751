"""Converting the rows of a `FitsTable` to fits of their models."""

import difflib
import functools
import math

from agents.cognitive.variants import make_cognitive
from fitting.data.trials import ParticipantCondition
from fitting.models.catalogue import BUILTIN_PARAMETER_NAMES, find_builtin_model
from fitting.models.model import Model, Parameter
from fitting.models.priors import POPULATION_PRIOR
from fitting.results.builds import MIXED_MODEL_NAME
from fitting.results.fits_table import FitsTable
from fitting.results.fitted_row import FittedRow
from fourinarow_env import InputError
from fourinarow_env.runtime.log import logger

_EMULATOR_ENGINE = "emulator"  # in the column `engine`
_MIXED_MODEL_BOUND = 1e9  # effectively unbounded: the policy validates its parameters


def parse_fitted_rows(table: FitsTable, model: Model | None, source_name: str) -> tuple[list[FittedRow], list[str]]:
    """Convert the rows of a table to fits.

    Args:
        table: The table. If it collects errors, its invalid rows are skipped.
        model: The model whose rows to convert, or None for the rows of every built-in model.
        source_name: The name of the table's source, for error messages.

    Returns:
        The fits, and the location and cause of each skipped row.

    Raises:
        InputError: A parameter's column is missing, or a row is invalid and `table` does not collect errors.
    """
    model_filter = None if table.is_model_inferred else model
    participants = table.get_text("participant")
    conditions = table.get_text("condition")
    model_names = table.get_text("model")
    posteriors = table.get_text("posterior")
    engines = table.get_text("engine")
    priors = table.get_text("prior")
    draws = table.draws or [None] * len(posteriors)
    search_evidences = table.get_numbers("search_evidence").tolist()
    r_hats = table.get_numbers("r_hat")
    folds = [None if math.isnan(fold) else int(fold) for fold in table.get_numbers("fold", integer=True)]
    get_column = functools.cache(lambda name: table.get_numbers(name).tolist())
    models_by_name = _resolve_models(table, model_filter)

    is_valid = table.get_valid_mask()
    fits_by_row = {}
    for row, model_name in enumerate(model_names):
        row_model = models_by_name[model_name]
        if row_model is None or not is_valid[row]:
            continue
        _validate_parameter_columns(table, row_model, source_name)
        cell_values = {name: get_column(name)[row] for name in row_model.parameter_names}
        stated_values = {name: value for name, value in cell_values.items() if not math.isnan(value)}
        is_sampled = engines[row] == _EMULATOR_ENGINE or not math.isnan(r_hats[row])
        # The column only approximates a posterior that has draws, and would misstate the intervals of the metrics.
        is_approximate = is_sampled or bool(engines[row] and row_model.other_starts)
        fits_by_row[row] = FittedRow(
            location=table.text.get_location(row),
            unit=ParticipantCondition(participants[row], conditions[row]),
            fold=folds[row],
            model=row_model,
            values={**row_model.complete_values(cell_values), **stated_values},
            posterior="" if is_approximate and draws[row] is None else posteriors[row],
            draws=draws[row],
            search_evidence=search_evidences[row],
            r_hat=float(r_hats[row]),
            is_joint=is_sampled and priors[row] == POPULATION_PRIOR,
        )

    causes_by_row = {}
    for row, fit in fits_by_row.items():
        try:
            if not model_names[row]:
                _validate_fixed_values(fit)
            if table.text.collects_errors:
                fit.build_policy()  # validates the values
        except InputError as error:
            causes_by_row[row] = str(error)
    table.reject_rows(causes_by_row)
    errors_by_row = table.get_errors()
    valid_fits = [fit for row, fit in fits_by_row.items() if row not in errors_by_row]
    return valid_fits, list(errors_by_row.values())


def _resolve_models(table: FitsTable, model_filter: Model | None) -> dict[str, Model | None]:
    """Resolve each distinct `model` cell, and log those that name no known model, because they may be mistyped."""
    model_names = table.get_text("model")
    models_by_name = {}
    for name in dict.fromkeys(model_names):
        location = table.text.get_location(model_names.index(name))
        try:
            models_by_name[name] = _resolve_model(name, model_filter, table)
        except InputError as error:
            raise InputError(f"{location}: {error}") from None
        is_builtin = name == MIXED_MODEL_NAME or find_builtin_model(name.partition(":")[0]) is not None
        may_be_requested = model_filter is None or difflib.get_close_matches(name, [model_filter.name])
        if models_by_name[name] is None and may_be_requested and not is_builtin:
            logger.warning(f"{location}: model {name!r} is not a built-in model, so its rows are not read")
    return models_by_name


def _resolve_model(name: str, model_filter: Model | None, table: FitsTable) -> Model | None:
    """Return the model of the rows whose `model` cell is `name`, or None if those rows are to be skipped."""
    if model_filter is not None:
        return model_filter if name.casefold() in ("", model_filter.name.casefold()) else None
    if name != MIXED_MODEL_NAME:
        return find_builtin_model(name or "main")
    parameters = [
        Parameter(parameter_name, -_MIXED_MODEL_BOUND, _MIXED_MODEL_BOUND)
        for parameter_name in BUILTIN_PARAMETER_NAMES
        if table.has_values(parameter_name)
    ]
    return Model(MIXED_MODEL_NAME, make_cognitive, parameters)


def _validate_parameter_columns(table: FitsTable, model: Model, source_name: str) -> None:
    missing_names = [parameter.name for parameter in model.free if not table.has_column(parameter.name)]
    if missing_names:
        raise InputError(
            f"{source_name}: missing column {', '.join(missing_names)}, which the model {model.name} needs"
        )


def _validate_fixed_values(fit: FittedRow) -> None:
    """Validate that the values of a row without a model name satisfy the constraints of `fit.model`."""
    expected_values = fit.model.complete_values(fit.values)
    for name, value in fit.values.items():
        if math.isnan(value):
            raise InputError(f"{name} is blank")
        if value != expected_values[name]:
            raise InputError(f"with {name} {value:g}, this is not a fit of {fit.model.name}")
