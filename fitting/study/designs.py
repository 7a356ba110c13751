"""Assigning the regressions and the shared parameters of a population to the tasks of a study."""

import dataclasses

from fitting.models.priors import POPULATION_PRIOR, PriorSource
from fitting.regression import make_design
from fitting.storage.tables import Source
from fitting.study.tasks import Task
from fourinarow_env import InputError


def assign_design(
    tasks: list[Task],
    prior: PriorSource | None,
    formulas: list[str],
    covariates: Source | None,
    shared: list[str],
    condition_order: list[str] | None,
) -> list[Task]:
    """Give each task the study's design. Each model uses the parts of it that name its own free parameters.

    Args:
        tasks: The tasks of a study.
        prior: The `prior` argument of `fit`.
        formulas: The formulas.
        covariates: The table of their variables.
        shared: The parameters that have one value for each participant.
        condition_order: The conditions that the user selected, or None.

    Returns:
        The updated tasks.

    Raises:
        InputError: The design is invalid, or the prior does not support one.
    """
    if not formulas and not shared and covariates is None:
        return tasks
    if not (isinstance(prior, str) and prior == POPULATION_PRIOR):
        raise InputError(f"formulas, covariates and shared parameters require --prior {POPULATION_PRIOR}")
    units = list(dict.fromkeys(task.unit for task in tasks))
    parameter_names = list(dict.fromkeys(parameter.name for task in tasks for parameter in task.model.free))
    design = make_design(formulas, covariates, shared, units, parameter_names, condition_order)
    return [dataclasses.replace(task, design=design) for task in tasks]
