"""Which fits a study consists of: its models, units and folds."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from fitting.data.histories import attach_histories_if_learner
from fitting.data.trials import ParticipantCondition, Trials
from fitting.inference import InferenceEngine, Settings
from fitting.likelihood.estimation import warn_if_exact_scoring_is_lost
from fitting.likelihood.leakage import validate_no_leakage
from fitting.models.model import Model
from fitting.results.records import RESERVED_PARAMETER_NAMES
from fitting.study.tasks import Task
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_choices


def fix_parameters(models: list[Model], fixed: Mapping[str, float | str]) -> list[Model]:
    """Fix parameters in every model in which they are free.

    Args:
        models: The models.
        fixed: For each parameter, a value or the name of another parameter to tie it to.

    Returns:
        The restricted models. A value that a model fixes itself is kept, because it defines that model.

    Raises:
        InputError: A name in `fixed` is free in no model, or a parameter has the name of a column of `fits.csv`.
    """
    parameter_names = dict.fromkeys(name for model in models for name in model.parameter_names)
    validate_choices("parameter", fixed, parameter_names)
    if reserved_names := parameter_names.keys() & RESERVED_PARAMETER_NAMES:
        raise InputError(f"a parameter cannot be named {min(reserved_names)!r}, which is a column of fits.csv")
    free_names_by_model = [{parameter.name for parameter in model.free} for model in models]
    if already_fixed_names := fixed.keys() - set().union(*free_names_by_model):
        raise InputError(f"{min(already_fixed_names)} is fixed already, by the model itself")
    return [
        model.fix(**{name: value for name, value in fixed.items() if name in free_names})
        for model, free_names in zip(models, free_names_by_model, strict=True)
    ]


def list_labels(labels: Iterable[str | int] | str | int) -> list[str]:
    """Return the distinct `labels` as text, in order. A single label is accepted too."""
    return list(dict.fromkeys(map(str, [labels] if isinstance(labels, str | int) else labels)))


def select_conditions(trials: Trials, conditions: list[str] | None) -> Trials:
    """Return the moves of `trials` in `conditions`, or all with None. Raise `InputError` for an unknown condition."""
    if conditions is None:
        return trials
    validate_choices("condition", conditions, dict.fromkeys(trials.conditions))
    return trials[pd.Index(trials.conditions).isin(conditions)]


def plan_tasks(
    trials: Trials,
    models: list[Model],
    engines: Mapping[str, InferenceEngine],
    *,
    cross_validate: bool,
    fold: int | None,
    settings: Settings,
    seed: int,
) -> list[Task]:
    """Validate the moves for each model, and list one task per unit, test fold and model.

    Args:
        trials: The moves of the selected participants.
        models: The models.
        engines: The inference method of each model, by its name.
        cross_validate: Whether every fold is held out in turn.
        fold: The only test fold, or None.
        settings: The budget.
        seed: Seed of the study, which also assigns folds if `trials` has none.

    Returns:
        The tasks, without priors.

    Raises:
        InputError: A model cannot use the moves, a fold leaves no training moves, or a network was trained on one.
    """
    players = {model.name: model.build(model.start()) for model in models}
    for player in players.values():
        trials.validate_orientation(player)
        warn_if_exact_scoring_is_lost(player)
        trials = attach_histories_if_learner(player, trials)
    tasks = [
        Task(unit, test_fold, unit_trials, model, engines[model.name], settings, seed)
        for unit, test_fold, unit_trials in _split_by_unit_and_fold(trials, cross_validate, fold, seed)
        for model in models
    ]
    if not tasks:
        raise InputError("there are no moves to fit")
    for model_name, test_fold in dict.fromkeys((task.model.name, task.fold) for task in tasks):
        validate_no_leakage(players[model_name], trials, test_fold, seed)
    return tasks


def _split_by_unit_and_fold(
    trials: Trials, cross_validate: bool, fold: int | None, seed: int
) -> Iterator[tuple[ParticipantCondition, int | None, Trials]]:
    """Yield each unit with each of its test folds and all its moves."""
    folds = trials.assign_folds(seed)
    if fold is not None:
        validate_choices("fold", [fold], np.unique(folds).tolist())
        fold = int(fold)
    trials = dataclasses.replace(trials, folds=folds)
    for unit, rows in trials.get_rows_by_unit().items():
        unit_trials = trials[rows]
        test_folds = np.unique(folds[rows]).tolist() if cross_validate else [fold]
        for test_fold in test_folds:
            if np.all(folds[rows] == test_fold):
                raise InputError(f"{unit} has no moves outside fold {test_fold}, which leaves nothing to fit")
            yield unit, test_fold, unit_trials
