"""Building a design from formulas such as "stop_probability ~ age + condition", with formulaic."""

import contextlib
import functools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from fitting.data.trials import ParticipantCondition
from fitting.regression.covariates import read_covariates
from fitting.regression.design import Design, make_unit_index
from fitting.regression.terms import find_within_terms, validate_identifiability
from fitting.storage.sorting import order_labels, parse_label_numbers
from fitting.storage.tables import Source
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices

if TYPE_CHECKING:
    from formulaic import ModelMatrix

ALL_PARAMETERS = "all"

_CONDITION = "condition"
_INTERCEPT = "Intercept"


class _Regression(NamedTuple):
    """The `parameters` on the left of a formula, and the text of the `terms` on its right."""

    parameters: list[str]
    terms: str


def make_design(
    formulas: Sequence[str],
    covariates: Source | None,
    shared: Sequence[str],
    units: Sequence[ParticipantCondition],
    parameter_names: Sequence[str],
    condition_order: Sequence[str] | None = None,
) -> Design:
    """Evaluate formulas for the units of a study.

    Args:
        formulas: Each has parameters joined by "+", or "all", then "~" and terms.
        covariates: A table with the variables other than `condition`.
        shared: The parameters that have one value for each participant.
        units: The units.
        parameter_names: The free parameters.
        condition_order: The conditions, of which the first is the reference of the contrasts. By default, numbered
            labels are sorted, and others are in the order of `units`.

    Returns:
        The design.

    Raises:
        InputError: A formula or the table is invalid, or the units do not determine every coefficient.
    """
    validate_choices("free parameter", shared, parameter_names)
    if shared and len({unit.participant for unit in units}) == len(units):
        raise InputError("shared parameters need a participant with moves in several conditions, and there is none")
    if not formulas:
        if covariates is not None:
            raise InputError('covariates need a formula that uses them, such as "stop_probability ~ age"')
        return Design(shared=shared)

    regressions = [_parse_formula(formula, parameter_names, shared) for formula in formulas]
    combined_terms = " + ".join(f"({regression.terms})" for regression in regressions)
    condition_order = condition_order or order_labels(unit.condition for unit in units)
    variables = _make_variables(_find_variable_names(combined_terms), covariates, units, condition_order)
    terms_by_parameter = {}
    for regression in regressions:
        terms = _evaluate_terms(regression.terms, variables)
        for name in regression.parameters:
            if name in terms_by_parameter:
                raise InputError(f"{name} is on the left of more than one formula")
            if name in shared and (within_terms := find_within_terms(terms)):
                raise InputError(f"{name} is shared between conditions, so it cannot depend on {within_terms[0]}")
            terms_by_parameter[name] = terms
    return Design(variables, _evaluate_terms(combined_terms, variables), terms_by_parameter, shared)


def _parse_formula(formula: str, parameter_names: Sequence[str], shared: Sequence[str]) -> _Regression:
    left, separator, terms = (part.strip() for part in formula.partition("~"))
    if not (left and separator and terms) or "~" in terms:
        raise InputError(f'formula {formula!r} must have the form "stop_probability ~ age + condition"')
    if "|" in terms:
        raise InputError(f"formula {formula!r}: omit the term with |. Every participant has random effects already")
    if left == ALL_PARAMETERS:
        return _Regression([name for name in parameter_names if name not in shared], terms)
    names = [name.strip() for name in left.split("+")]
    if unknown_names := [name for name in names if name not in parameter_names]:
        raise InputError(
            f"formula {formula!r}: {unknown_names[0]!r} is not one of the parameters {', '.join(parameter_names)}. "
            f'A metric depends on all of them, so for its effects write "{ALL_PARAMETERS} ~ {terms}"'
        )
    return _Regression(names, terms)


def _find_variable_names(terms: str) -> list[str]:
    from formulaic import Formula  # slow to import

    with _convert_formula_errors(terms):
        variables = Formula(terms).required_variables
    return sorted({str(variable) for variable in variables} - _FUNCTIONS.keys())


def _make_variables(
    names: list[str], source: Source | None, units: Sequence[ParticipantCondition], condition_order: Sequence[str]
) -> pd.DataFrame:
    """Return a table of the variables `names` for `units`, from their conditions and the covariates in `source`."""
    if "participant" in names:
        raise InputError("a formula cannot use participant. Every participant has random effects already")
    covariate_names = [name for name in names if name != _CONDITION]
    if covariate_names and source is None:
        raise InputError(f"a formula uses {covariate_names[0]}, so pass a table with that column as --covariates")
    variables = pd.DataFrame(index=range(len(units)))
    if covariate_names and source is not None:
        variables = read_covariates(source, covariate_names, units)
    if _CONDITION in names:
        variables[_CONDITION] = pd.Categorical([unit.condition for unit in units], list(condition_order))
    for name, values in variables.items():
        if values.nunique() == 1:
            raise InputError(f"{name} is {values.tolist()[0]!r} for every fit, so its effect cannot be estimated")
    return variables.set_axis(make_unit_index(units))


def _evaluate_terms(terms: str, variables: pd.DataFrame) -> pd.DataFrame:
    from formulaic import model_matrix

    with _convert_formula_errors(terms), np.errstate(all="ignore"):
        matrix = model_matrix(terms, variables.reset_index(drop=True), context=_FUNCTIONS, na_action="raise")
    if _INTERCEPT not in matrix or matrix.shape[1] == 1:
        raise InputError(f"the terms {terms!r} must keep the intercept, and have at least one variable")
    columns = pd.DataFrame(matrix.to_numpy(float), variables.index, list(matrix.columns)).drop(columns=_INTERCEPT)
    columns = columns.rename(columns=functools.partial(_name_contrasts, matrix))
    validate_identifiability(columns)
    return columns


def _name_contrasts(matrix: ModelMatrix, column_name: str) -> str:
    """State the reference level in `column_name`, so that "condition[T.post]" becomes "condition[post - pre]"."""
    for factor, state in matrix.model_spec.factor_contrasts.items():
        compared_levels = state.contrasts.get_coding_column_names(state.levels, reduced_rank=True)
        reference_levels = [level for level in state.levels if level not in compared_levels]
        variable_name = re.sub(r"^C\((\w+).*", r"\1", str(factor))
        for level in compared_levels:
            contrast = f"{variable_name}[{level} - {reference_levels[0]}]"
            column_name = column_name.replace(f"{factor}[T.{level}]", contrast)
    return column_name


@contextlib.contextmanager
def _convert_formula_errors(terms: str) -> Iterator[None]:
    from formulaic.errors import FormulaicError

    try:
        yield
    except (FormulaicError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"cannot evaluate the terms {terms!r}: {str(error).splitlines()[0]}") from None


def _get_label_numbers(labels: pd.Series[str]) -> pd.Series[float]:
    """Return the number in each of `labels`, such as 3 for "session 3"."""
    numbers = parse_label_numbers(labels.astype(str))
    if numbers is None:
        raise InputError(f"the labels {', '.join(labels.astype(str).unique())} do not differ in just one number")
    return labels.astype(str).map(numbers)


_FUNCTIONS = {"number": _get_label_numbers}  # available in a formula, beside those of formulaic
