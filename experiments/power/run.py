"""Tabulating power against the numbers of participants and moves."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import fitting
from experiments.power.prediction import estimate_information, predict_power
from experiments.power.scenario import BETWEEN_DESIGN, WITHIN_DESIGN, SampleSize, Scenario
from experiments.power.simulation import StudyJob
from experiments.statistics import compute_score_interval
from fitting.execution import open_executor, run_jobs_in_order
from fitting.inference import Settings, find_settings
from fitting.models import PUBLISHED_PRIOR, GaussianDistribution, PriorSource, read_priors
from fitting.storage import STUDY_PRIORS_FILENAME, is_study_directory
from fitting.study import MIN_POPULATION_SIZE, EmulatorSource, find_emulator
from fourinarow_env import InputError, use_threads
from fourinarow_env.runtime.errors import validate_choices, validate_integer, validate_number
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

_MAX_PARTICIPANT_COUNT = 100_000
_MAX_MOVE_COUNT = 100_000
_MAX_SIMULATED_MOVE_COUNT = 1_000_000  # in one study
_MAX_STUDY_COUNT = 10_000


def estimate_power(
    parameter: str,
    effect: float,
    *,
    design: str = WITHIN_DESIGN,
    population: PriorSource = PUBLISHED_PRIOR,
    stability: float = 0.75,
    participants: Sequence[int] = (10, 20, 40, 80, 160),
    moves: Sequence[int] = (50, 150, 450),
    model: fitting.Model | str = "main",
    emulator: EmulatorSource | None = None,
    studies: int = 0,
    settings: Settings | str = "quick",
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Estimate the probability that the 95% interval of a difference between two conditions excludes 0.

    Args:
        parameter: The parameter that differs.
        effect: The difference, in the units of `effects.csv`: for a parameter with a log scale, of its logarithm.
        design: "within" if everybody takes part in both conditions, or "between" for two equal groups.
        population: The directory of a pilot study under the population prior, or any fixed prior that `fit` accepts.
        stability: For "within", the correlation between a participant's true parameters in the two conditions.
        participants: Total numbers of participants.
        moves: Numbers of moves per participant and condition.
        model: A model that has an emulator, or its name.
        emulator: An emulator of your own, or its file.
        studies: The number of whole studies to simulate and fit at each size, as a check of the prediction.
        settings: The budget of those fits.
        seed: Seed of all simulations.
        jobs: The number of cores to use, by default all. The results do not depend on it.
        progress: Whether to display progress.

    Returns:
        One row for each number of `participants` and `moves`, with the predicted `power` and the `margin` of the
        interval. With `studies`, there is also `simulated_power`, with its 95% interval from `low` to `high`.

    Raises:
        InputError: An argument is invalid, or the model has no emulator.
    """
    scenario = _make_scenario(fitting.find_model(model), emulator, population, parameter, effect, design, stability)
    sizes = _list_sizes(participants, moves)
    study_count = validate_integer("studies", studies, minimum=0, maximum=_MAX_STUDY_COUNT)
    settings = find_settings(settings)
    seed = validate_integer("seed", seed, minimum=0)
    if study_count and max(participants) * max(moves) > _MAX_SIMULATED_MOVE_COUNT:
        raise InputError(f"to simulate studies, participants times moves must be at most {_MAX_SIMULATED_MOVE_COUNT:,}")

    with use_threads(jobs), track_progress("Measuring information", 1, progress) as on_progress:
        information = estimate_information(
            scenario, np.random.default_rng(derive_seed(seed, "information")), on_progress
        )
    table = pd.DataFrame({"participants": size.participant_count, "moves": size.move_counts[0]} for size in sizes)
    table = table.join(pd.DataFrame(predict_power(scenario, size, information) for size in sizes))
    if not study_count:
        return table
    study_jobs = [
        StudyJob(scenario, size, settings, derive_seed(seed, "study", size.participant_count, *size.move_counts, index))
        for size in sizes
        for index in range(study_count)
    ]
    with open_executor(jobs, None) as executor, track_progress("Simulating", len(study_jobs), progress) as on_progress:
        effects = pd.DataFrame(run_jobs_in_order(executor, study_jobs, on_progress))
    powers = ((effects.low > 0) | (effects.high < 0)).to_numpy().reshape(len(sizes), study_count).mean(axis=1)
    intervals = pd.DataFrame([compute_score_interval(power, study_count) for power in powers], columns=["low", "high"])
    return table.assign(simulated_power=powers).join(intervals)


def _make_scenario(
    model: fitting.Model,
    emulator: EmulatorSource | None,
    population: PriorSource,
    parameter_name: str,
    effect: float,
    design: str,
    stability: float,
) -> Scenario:
    names = [parameter.name for parameter in model.free]
    validate_choices("parameter", [parameter_name], names)
    validate_choices("design", [design], (WITHIN_DESIGN, BETWEEN_DESIGN))
    parameter = model.free[names.index(parameter_name)]
    max_effect = math.log(parameter.upper / parameter.lower) if parameter.log else parameter.upper - parameter.lower
    return Scenario(
        model=model,
        emulator=find_emulator(model, emulator),
        population=_read_population(population, model),
        parameter_index=names.index(parameter_name),
        effect=validate_number(f"the effect on {parameter_name}", effect, -max_effect, max_effect),
        design=design,
        stability=validate_number("stability", stability, 0, 1),
    )


def _read_population(source: PriorSource, model: fitting.Model) -> GaussianDistribution:
    if not isinstance(source, Mapping | pd.DataFrame) and is_study_directory(Path(source)):
        source = Path(source, STUDY_PRIORS_FILENAME)
        if not source.exists():
            raise InputError(f"the pilot study {source.parent} has no population: fit it with --prior population")
    return GaussianDistribution.from_ranges(model.free, read_priors(source, model).get_ranges(None))


def _list_sizes(participants: Sequence[int], moves: Sequence[int]) -> list[SampleSize]:
    participant_counts = {
        validate_integer("participants", count, MIN_POPULATION_SIZE, maximum=_MAX_PARTICIPANT_COUNT)
        for count in participants
    }
    move_counts = {validate_integer("moves", count, maximum=_MAX_MOVE_COUNT) for count in moves}
    if not participant_counts or not move_counts:
        raise InputError("participants and moves must each have at least one number")
    pairs = itertools.product(sorted(participant_counts), sorted(move_counts))
    return [SampleSize(participant_count, (move_count, move_count)) for participant_count, move_count in pairs]
