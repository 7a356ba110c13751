"""Assigning a prior to each task of a study, and estimating population priors from the tasks' training moves."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping

import numpy as np

from fitting.data.trials import ParticipantCondition, Trials
from fitting.execution import Executor
from fitting.likelihood.leakage import find_leaked_unit, hash_training_splits
from fitting.likelihood.move_sketch import MoveSketch
from fitting.models.draws import Draws
from fitting.models.priors import POPULATION_PRIOR, REFERENCE_PRIOR, ModelPriors, PriorSource, StoredPrior, read_priors
from fitting.study.tasks import Task
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Bools
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

MIN_POPULATION_SIZE = 5
_MAX_CONDITION_COUNT = 100  # the cost of a sweep is cubic in their number
_LABEL_HASH_LENGTH = 8


def assign_priors(tasks: list[Task], source: PriorSource | None) -> tuple[list[Task], dict[str, str]]:
    """Give each task its prior. A population prior is only named, because it is estimated later.

    Args:
        tasks: The tasks of a study.
        source: The `prior` argument of `fit`.

    Returns:
        The updated tasks, and for each model with free parameters a stored label that changes with its prior.

    Raises:
        InputError: The prior is invalid or was estimated from a test fold, or the population is too small.
    """
    if source is None:
        return tasks, {}
    models = {task.model.name: task.model for task in tasks if task.model.free}
    if isinstance(source, str) and source == POPULATION_PRIOR:
        _validate_population_size(tasks)
        _validate_condition_count(tasks)
        labels = dict.fromkeys(models, _make_population_label(tasks))
        return [dataclasses.replace(task, prior_name=POPULATION_PRIOR) for task in tasks], labels
    priors_by_model = {name: read_priors(source, model, models.keys()) for name, model in models.items()}
    labels = {
        name: f"{priors.name} {priors.compute_digest()[:_LABEL_HASH_LENGTH]}"
        for name, priors in priors_by_model.items()
    }
    for model_name, priors in priors_by_model.items():
        _validate_no_leakage([task for task in tasks if task.model.name == model_name], priors)
    return [_assign_stated_prior(task, priors_by_model.get(task.model.name)) for task in tasks], labels


def estimate_prior(
    tasks: list[Task], executor: Executor, *, show_progress: bool
) -> tuple[StoredPrior, Mapping[ParticipantCondition, Draws]]:
    """Estimate a population prior without using any test move.

    Args:
        tasks: The tasks of all units for one model and one test fold.
        executor: Runs the engine's jobs.
        show_progress: Whether to display progress.

    Returns:
        The prior, with the hashes of its training moves, and each unit's joint draws if the engine samples them.

    Raises:
        InputError: A job failed.
    """
    tasks = sorted(tasks, key=lambda task: (-len(task.training_trials), task.unit))  # independent of the file's order
    first_task = tasks[0]
    description = f"the prior of {first_task.model.name}"
    if first_task.fold is not None:
        description += f", fold {first_task.fold}"
    trials_by_unit = {task.unit: task.training_trials for task in tasks}
    seed = derive_seed(first_task.seed, "population")
    with track_progress(f"Learning {description}", 1, show_progress) as on_progress:
        try:
            population = first_task.engine.estimate_population(
                first_task.model, trials_by_unit, first_task.design, seed, executor, on_progress
            )
        except InputError as error:
            raise InputError(f"cannot learn {description}: {error}") from None
    trials, is_test = _join_trials(tasks)
    training_hashes = [MoveSketch.from_trials(trials[~is_test]).to_text(), *hash_training_splits(trials, is_test)]
    return StoredPrior(population.distribution.to_ranges(), " ".join(training_hashes)), population.draws_by_unit


def _assign_stated_prior(task: Task, priors: ModelPriors | None) -> Task:
    if priors is None:
        return task
    return dataclasses.replace(task, prior_name=priors.name, prior_ranges=priors.get_ranges(task.fold))


def _validate_no_leakage(tasks: list[Task], priors: ModelPriors) -> None:
    """Validate that `priors` were not estimated from the test moves of `tasks`, which have one model."""
    for fold in dict.fromkeys(task.fold for task in tasks if task.fold is not None):
        trials, is_test = _join_trials([task for task in tasks if task.fold == fold])
        if unit := find_leaked_unit(priors.get_training_hashes(fold), trials, is_test):
            raise InputError(
                f"data leakage: the prior's training set includes moves of {unit} in test fold {fold}, "
                f"so test_nll would be biased low. Use the prior {POPULATION_PRIOR!r}"
            )


def _join_trials(tasks: list[Task]) -> tuple[Trials, Bools]:
    """Return all N moves of `tasks`, which have one model and one fold, and the `[N]` mask of their test moves."""
    trials = Trials.join([task.trials for task in tasks])
    return trials, np.concatenate([task.test_mask for task in tasks])


def _validate_population_size(tasks: list[Task]) -> None:
    for fold in dict.fromkeys(task.fold for task in tasks):
        participant_count = len({task.unit.participant for task in tasks if task.fold == fold})
        if participant_count < MIN_POPULATION_SIZE:
            scope = "" if fold is None else f" in fold {fold}"
            raise InputError(
                f"prior={POPULATION_PRIOR!r} needs at least {MIN_POPULATION_SIZE} participants{scope}, "
                f"not {participant_count}. The prior {REFERENCE_PRIOR!r}, or any other, needs only one"
            )


def _validate_condition_count(tasks: list[Task]) -> None:
    condition_count = len({task.unit.condition for task in tasks})
    if condition_count > _MAX_CONDITION_COUNT:
        raise InputError(
            f"prior={POPULATION_PRIOR!r} allows at most {_MAX_CONDITION_COUNT} conditions, not {condition_count:,}. "
            "Pass a property of each participant, such as a date, in --covariates instead"
        )


def _make_population_label(tasks: list[Task]) -> str:
    """Return a label that changes with any unit's moves or terms, on which every fit depends. Its text is stored."""
    trials_by_unit = {task.unit: task.trials for task in tasks}
    digests = [(unit, trials_by_unit[unit].compute_digest()) for unit in sorted(trials_by_unit)]
    population_hash = hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:_LABEL_HASH_LENGTH]
    label = f"{POPULATION_PRIOR} of {len(trials_by_unit)}, with moves {population_hash}"
    design = tasks[0].design
    return label if design.is_empty else f"{label} and formulas {design.compute_digest()[:_LABEL_HASH_LENGTH]}"
