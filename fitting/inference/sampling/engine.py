"""The `InferenceEngine` for a model that has an emulator."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from threadpoolctl import threadpool_limits

from fitting.data.trials import ParticipantCondition, Trials
from fitting.emulation import Emulator
from fitting.execution import Executor, run_jobs_in_order
from fitting.inference.interface import InferenceResult, Population, Prior
from fitting.inference.sampling.convergence import CHAIN_COUNT
from fitting.inference.sampling.corrected_likelihood import CorrectedLikelihood
from fitting.inference.sampling.population import sample_population
from fitting.inference.sampling.study_likelihood import make_study_likelihood
from fitting.inference.sampling.unit_fit import UnitFit
from fitting.inference.settings import Settings
from fitting.models.model import Model
from fitting.models.named_priors import make_reference_prior, sample_initial_points
from fitting.regression import Design
from fourinarow_env.runtime.progress import ProgressCallback

EMULATOR_ENGINE = "emulator"


@dataclasses.dataclass(frozen=True)
class EmulatorEngine:
    """Posteriors by sampling, and maximum likelihood by a global search, on a corrected emulated likelihood.

    Attributes:
        emulator: An emulator whose domain includes every model that this engine receives.
        settings: The budget of each fit.
    """

    emulator: Emulator
    settings: Settings

    @property
    def name(self) -> str:
        """The identifier that is stored in each record, which includes the emulator's hash."""
        return f"{EMULATOR_ENGINE} {self.emulator.digest}"

    def fit_participant(
        self, model: Model, trials: Trials, prior: Prior | None, seed: int, on_progress: ProgressCallback
    ) -> InferenceResult:
        """Implement `InferenceEngine.fit_participant`."""
        with threadpool_limits(1):  # more BLAS threads could change the rounding
            likelihood = CorrectedLikelihood(self.emulator, model, trials)
            fit = UnitFit(likelihood, self.settings.particles, seed)
            fit.correct_likelihood(prior, self.settings.repeats)
            result = fit.run(prior)
            if likelihood.has_search_lesion:
                diagnostics = {"search_evidence": fit.estimate_search_evidence(), **result.diagnostics}
                result = dataclasses.replace(result, diagnostics=diagnostics)
        on_progress(1)
        return result

    def estimate_population(
        self,
        model: Model,
        trials_by_unit: Mapping[ParticipantCondition, Trials],
        design: Design,
        seed: int,
        executor: Executor,
        on_progress: ProgressCallback,
    ) -> Population:
        """Implement `InferenceEngine.estimate_population`, as one job that uses every thread."""
        job = _PopulationJob(self, model, trials_by_unit, design, seed)
        [population] = run_jobs_in_order(executor, [job], on_progress)
        return population


@dataclasses.dataclass(frozen=True, eq=False)
class _PopulationJob:
    """A job that samples the joint posterior of a study."""

    engine: EmulatorEngine
    model: Model
    trials_by_unit: Mapping[ParticipantCondition, Trials]
    design: Design
    seed: int

    def run(self, on_progress: ProgressCallback) -> Population:
        units = list(self.trials_by_unit)
        rng = np.random.default_rng(self.seed)
        settings = self.engine.settings
        unit_trials = list(self.trials_by_unit.values())
        with threadpool_limits(1):
            draws = sample_population(
                make_study_likelihood(self.engine.emulator, self.model, unit_trials, settings.repeats),
                units,
                self.design,
                make_reference_prior(self.model),
                sample_initial_points(self.model, CHAIN_COUNT, rng),
                settings.population_sweeps,
                rng,
                on_progress,
                settings.population_doublings,
            )
        return draws.to_population(self.model, units, self.design)
