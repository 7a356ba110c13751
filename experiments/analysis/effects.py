"""The effects of conditions and covariates on parameters and metrics, in a study under the population prior."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from experiments.analysis.draw_regression import regress_draws, stack_draws
from experiments.analysis.fitted_study import Study
from experiments.analysis.metric_draws import sample_metrics
from fitting.data import ParticipantCondition
from fitting.models import Draws
from fitting.regression import ALL_PARAMETERS, Design, make_design, validate_identifiability
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress

LOG_SCALE = "log"
_LINEAR_SCALE = "linear"
_GRID_SIZE = 9  # values of a numeric covariate at which the mean is estimated
_FALLBACK_ADVICE = (
    "A fit is omitted from the joint posterior if it falls back to IBS because the emulator is inaccurate on its "
    "moves. To include such fits, fit into a new directory with --engine ibs"
)


@dataclasses.dataclass(frozen=True, eq=False)
class Effects:
    """The result of `estimate_effects`.

    Attributes:
        table: One row per `parameter` or metric and `term`, with the `estimate`, its 95% interval from `low` to
            `high`, `p` and the `scale`. On the scale "log", the effect is on the natural logarithm.
        covariates: The variables of the formulas, indexed by participant and condition.
        medians: The posterior median of each parameter or metric in `table`, with the same index.
        means: For each `parameter`, `variable` and `value` of it, the `estimate` of the population's mean, from `low`
            to `high`. It is in the parameter's own units, and is not adjusted for the other variables.
    """

    table: pd.DataFrame
    covariates: pd.DataFrame
    medians: pd.DataFrame
    means: pd.DataFrame


class _Response(NamedTuple):
    """A parameter or metric, with its `[U, S]` `values` on its `scale`, and the `terms` that it is regressed on."""

    name: str
    scale: str
    values: Floats
    terms: pd.DataFrame

    def convert_to_units(self, values: Floats) -> Floats:
        """Convert `values` from the scale of the regression."""
        return np.exp(values) if self.scale == LOG_SCALE else values


def estimate_effects(study: Study, metrics: Mapping[ParticipantCondition, Draws] | bool = True) -> Effects:
    """Estimate the effect of each term of a study's formulas or, if it has none, the contrasts of its conditions.

    Args:
        study: Fits to all moves, under the population prior.
        metrics: Whether to include the derived metrics, which require simulation. It can also be each unit's result
            of `sample_metrics`.

    Returns:
        The effects.

    Raises:
        InputError: The study has no joint posterior, or has neither a formula nor several conditions.
    """
    draws_by_unit = _get_joint_draws(study)
    try:
        design = _get_design(draws_by_unit)
    except InputError as error:
        if len(draws_by_unit) == len(study.fits):
            raise
        raise InputError(
            f"only {len(draws_by_unit)} of {len(study.fits)} fits are in the joint posterior, which is too few to "
            f"estimate the effects. {_FALLBACK_ADVICE}"
        ) from error
    responses = list(_iterate_parameters(study, draws_by_unit, design))
    if metrics:
        metric_draws = metrics if isinstance(metrics, Mapping) else _sample_all_metrics(study, list(draws_by_unit))
        responses += _iterate_metrics([metric_draws[unit] for unit in draws_by_unit], design)
    medians = {response.name: response.convert_to_units(np.median(response.values, axis=1)) for response in responses}
    return Effects(
        table=pd.concat([_tabulate_effects(response) for response in responses], ignore_index=True),
        covariates=design.covariates,
        medians=pd.DataFrame(medians, design.covariates.index),
        means=pd.DataFrame([row for response in responses for row in _iterate_means(response, design.covariates)]),
    )


def _get_joint_draws(study: Study) -> dict[ParticipantCondition, Draws]:
    fits = [study.fits[unit][0] for unit in study.trials.get_rows_by_unit()]  # the first condition is the reference
    draws_by_unit = {fit.unit: fit.draws for fit in fits if fit.fold is None and fit.draws and fit.draws.is_joint}
    if not draws_by_unit:
        message = "effects require fits to all moves under --prior population, in their study's directory"
        has_separate_posterior = any(fit.fold is None and fit.posterior and not fit.is_joint for fit in fits)
        raise InputError(f"{message}. {_FALLBACK_ADVICE}" if has_separate_posterior else message)
    if len(draws_by_unit) < len(fits):
        omitted_units = "; ".join(str(fit.unit) for fit in fits if fit.unit not in draws_by_unit)
        logger.warning(f"The effects omit the fits by IBS, which are not in the joint posterior: {omitted_units}")
    return draws_by_unit


def _get_design(draws_by_unit: Mapping[ParticipantCondition, Draws]) -> Design:
    if unit_designs := {unit: draws.design for unit, draws in draws_by_unit.items() if draws.design}:
        design = Design.from_unit_designs(unit_designs)
        validate_identifiability(design.terms)  # some units may have been omitted since the fit
        return design
    if len({unit.condition for unit in draws_by_unit}) == 1:
        raise InputError("effects require a formula or several conditions")
    parameter_names = list(next(iter(draws_by_unit.values())).values)
    return make_design([f"{ALL_PARAMETERS} ~ condition"], None, (), list(draws_by_unit), parameter_names)


def _iterate_parameters(
    study: Study, draws_by_unit: Mapping[ParticipantCondition, Draws], design: Design
) -> Iterator[_Response]:
    sampled_names = next(iter(draws_by_unit.values())).values.keys()
    for parameter in study.model.parameters:
        if parameter.name not in sampled_names & design.terms_by_parameter.keys():
            continue
        values = stack_draws(draws_by_unit.values(), parameter)
        scale = LOG_SCALE if parameter.log else _LINEAR_SCALE
        yield _Response(parameter.name, scale, values, design.terms_by_parameter[parameter.name])


def _iterate_metrics(metric_draws: list[Draws], design: Design) -> Iterator[_Response]:
    for name in metric_draws[0].values:
        values = np.stack([draws.values[name].ravel() for draws in metric_draws])
        if name not in design.terms_by_parameter and np.isfinite(values).all() and np.ptp(values):
            yield _Response(name, _LINEAR_SCALE, values, design.terms)


def _sample_all_metrics(study: Study, units: list[ParticipantCondition]) -> dict[ParticipantCondition, Draws]:
    metric_draws = {}
    with track_progress("Metrics", len(units), study.progress) as on_progress:
        for unit in units:
            metric_draws[unit] = sample_metrics(study.fits[unit], seed=study.seed)
            on_progress(1)
    return metric_draws


def _tabulate_effects(response: _Response) -> pd.DataFrame:
    terms = response.terms
    _, *coefficients = regress_draws(response.values, terms.to_numpy(), terms.index.get_level_values("participant"))
    keys = pd.DataFrame({"parameter": response.name, "term": terms.columns})
    return keys.join(pd.DataFrame(coefficients)).assign(scale=response.scale)


def _iterate_means(response: _Response, covariates: pd.DataFrame) -> Iterator[dict[str, object]]:
    """Yield the rows of `Effects.means`. Each is the intercept of a regression whose terms are 0 at that value."""
    participants = covariates.index.get_level_values("participant")
    for variable, column in covariates.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            indicators = pd.get_dummies(column.cat.remove_unused_categories(), dtype=float)
            terms_by_value = {level: indicators.drop(columns=level).to_numpy() for level in indicators}
        else:
            grid = np.linspace(column.min(), column.max(), _GRID_SIZE)
            terms_by_value = {value: column.to_numpy()[:, None] - value for value in grid}
        for value, terms in terms_by_value.items():
            intercept, *_ = regress_draws(response.values, terms, participants)
            estimate, low, high = response.convert_to_units(np.array(intercept[:3]))
            keys = {"parameter": response.name, "variable": variable, "value": value}
            yield {**keys, "estimate": estimate, "low": low, "high": high}
