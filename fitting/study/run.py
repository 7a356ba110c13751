"""Fitting every participant of a study."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from fitting.data import Sources, read_trials
from fitting.data.trials import Trials
from fitting.execution import Executor, Failure, open_executor
from fitting.inference import MAX_R_HAT, Settings, describe_settings, find_settings
from fitting.models.catalogue import find_models
from fitting.models.model import Model
from fitting.models.priors import POPULATION_PRIOR, PriorSource
from fitting.results.fits_frame import make_fits_frame
from fitting.results.manifest import StudyManifest
from fitting.results.records import Fit, format_fit_key
from fitting.results.store import StudyStore, open_study_store
from fitting.results.stored_study import read_engine_names
from fitting.storage.tables import Source, format_errors
from fitting.study.designs import assign_design
from fitting.study.engines import AUTOMATIC_ENGINE, EmulatorSource, select_engines
from fitting.study.planning import fix_parameters, list_labels, plan_tasks, select_conditions
from fitting.study.priors import assign_priors, estimate_prior
from fitting.study.tasks import Task
from fourinarow_env import InputError
from fourinarow_env.runtime.errors import validate_integer
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress


class FailedFitsError(InputError):
    """Some fits of a study failed. It is raised after the others have finished.

    Attributes:
        failures: The cause of each failure, by a description of the fit.
        fits: The successful fits, or None if there are none.
    """

    def __init__(self, failures: dict[str, str], fits: pd.DataFrame | None) -> None:
        self.failures = failures
        self.fits = fits
        causes = format_errors((f"{name}: {cause}" for name, cause in failures.items()), len(failures))
        success_count = 0 if fits is None else len(fits)
        super().__init__(f"{len(failures)} of {len(failures) + success_count} fits failed\n{causes}")


def fit(
    trials: Sources | Trials,
    model: Model | str | Sequence[Model | str] = "main",
    *,
    out: str | os.PathLike[str] | None = None,
    participants: Iterable[str | int] | None = None,
    conditions: Iterable[str | int] | None = None,
    cv: bool = False,
    fold: int | None = None,
    fixed: Mapping[str, float | str] | None = None,
    prior: PriorSource | None = None,
    formula: str | Sequence[str] = (),
    covariates: Source | None = None,
    shared: str | Sequence[str] = (),
    engine: str = AUTOMATIC_ENGINE,
    emulator: EmulatorSource | None = None,
    settings: Settings | str = "default",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Fit one or more models to each participant and condition.

    Args:
        trials: The observed moves, or anything that `read_trials` accepts.
        model: A model or its name, or several, which then share the folds.
        out: A directory that receives each fit as it finishes, and from which the same call resumes.
        participants: The ids to fit. By default, all are fitted.
        conditions: The conditions to fit, of which the first is the reference of a contrast. By default, all.
        cv: Whether to hold out each fold in turn.
        fold: The only fold to hold out. With neither `cv` nor `fold`, every move is fitted.
        fixed: Parameters to set to a value or tie to another parameter, in every model that has them.
        prior: "population" to estimate one from these participants, "reference", "published", "humans", a table, or
            `(low, high)` for each parameter. The fits then have intervals. With None they are maximum-likelihood fits.
        formula: One or more regressions of the population's mean, such as "stop_probability ~ age + condition".
        covariates: A CSV file or DataFrame with the variables of `formula`, by `participant`, `condition` or both.
        shared: Parameters that have one value for each participant, in all their conditions.
        engine: "auto" uses an emulator for each model that has one, and otherwise IBS. "ibs" and "emulator"
            require that engine.
        emulator: An emulator of your own, or its file.
        settings: The budget: "quick", "default", "thorough", or a `Settings`.
        seed: Seed of the fits, and of the folds if `trials` has none.
        jobs: The number of cores to use, by default all. The results do not depend on it.
        scheduler: The address of a Dask scheduler, whose workers then run the fits.
        progress: Whether to display progress.

    Returns:
        One row per fit, with the columns of `fits.csv`, and `draws` if any fit has posterior draws.

    Raises:
        InputError: An argument or a file is invalid, or `out` holds a different study.
        FailedFitsError: Some fits failed.
    """
    if cv and fold is not None:
        raise InputError(f"pass cv=True to hold out every fold or fold={fold} to hold out one, not both")
    seed = validate_integer("seed", seed, minimum=0)
    settings = find_settings(settings)
    models = fix_parameters(find_models(model), fixed or {})
    all_trials = read_trials(trials)
    condition_order = None if conditions is None else list_labels(conditions)
    output_directory = None if out is None else Path(out)
    stored_engine_names = {} if output_directory is None else read_engine_names(output_directory)
    engines = select_engines(models, engine, emulator, settings, stored_engine_names)
    tasks = plan_tasks(
        select_conditions(all_trials.select(participants), condition_order),
        models,
        engines,
        cross_validate=cv,
        fold=fold,
        settings=settings,
        seed=seed,
    )
    tasks = assign_design(tasks, prior, list_labels(formula), covariates, list_labels(shared), condition_order)
    tasks, prior_labels = assign_priors(tasks, prior)
    engine_names = {model_name: model_engine.name for model_name, model_engine in engines.items()}
    manifest = StudyManifest.create(all_trials, models, prior_labels, engine_names, describe_settings(settings), seed)

    with open_executor(jobs, scheduler) as executor, open_study_store(output_directory, manifest) as store:
        store.save_moves(all_trials, {task.unit for task in tasks})
        _estimate_missing_priors(tasks, store, executor, show_progress=progress)
        failures = _run_pending_tasks(tasks, store, executor, show_progress=progress)

    fits = [store.fits[task.key] for task in tasks if task.key in store.fits]
    _warn_about_convergence(fits)
    if failures:
        raise FailedFitsError(failures, make_fits_frame(fits) if fits else None)
    return make_fits_frame(fits)


def _estimate_missing_priors(tasks: list[Task], store: StudyStore, executor: Executor, *, show_progress: bool) -> None:
    """Estimate and store each population prior that a pending task needs."""
    required_keys = {
        task.prior_key
        for task in tasks
        if task.key not in store.fits and task.prior_name == POPULATION_PRIOR and task.model.free
    }
    for key in sorted(required_keys - store.priors.keys(), key=str):
        population_tasks = [task for task in tasks if task.prior_key == key]
        prior, joint_draws = estimate_prior(population_tasks, executor, show_progress=show_progress)
        store.add_prior(key, prior, joint_draws)


def _run_pending_tasks(
    tasks: list[Task], store: StudyStore, executor: Executor, *, show_progress: bool
) -> dict[str, str]:
    """Run and store the fits that `store` lacks, and return the cause of each failure."""
    pending_tasks = [_attach_population_prior(task, store) for task in tasks if task.key not in store.fits]
    pending_tasks.sort(key=lambda task: -len(task.trials))  # longest first, to balance the workers' load
    stored_count = len(tasks) - len(pending_tasks)
    finished_counts = itertools.count(stored_count + 1)
    failures: dict[str, str] = {}

    def handle_result(task: Task, outcome: Fit | Failure) -> None:
        if isinstance(outcome, Failure):
            failures[format_fit_key(task.key)] = outcome.cause
            message = f"{format_fit_key(task.key)} failed: {outcome.cause}"
        else:
            store.add_fit(outcome)
            message = str(outcome)
        if show_progress:
            logger.info(f"[{next(finished_counts)}/{len(tasks)}] {message}")

    if show_progress:
        model_names = ", ".join(dict.fromkeys(task.model.name for task in tasks))
        logger.info(f"Fitting {model_names}: {len(pending_tasks)} pending, {stored_count} already saved")
    with track_progress("Fitting", len(pending_tasks), show_progress) as on_progress:
        executor.run_jobs(pending_tasks, handle_result, on_progress)
    return failures


def _attach_population_prior(task: Task, store: StudyStore) -> Task:
    if task.prior_name != POPULATION_PRIOR or task.prior_key not in store.priors:
        return task
    joint_draws = store.joint_draws[task.prior_key].get(task.unit)
    return dataclasses.replace(task, prior_ranges=store.priors[task.prior_key].ranges, joint_draws=joint_draws)


def _warn_about_convergence(fits: list[Fit]) -> None:
    unconverged_count = sum(fit.diagnostics.get("r_hat", 1) > MAX_R_HAT for fit in fits)
    if unconverged_count:
        logger.warning(
            f"r_hat exceeds {MAX_R_HAT} in {unconverged_count} of {len(fits)} fits, so their intervals are imprecise. "
            "--effort thorough samples for longer"
        )
