"""The `InferenceEngine` that combines the modules of this package."""

import dataclasses
from collections.abc import Mapping

from fitting.data.trials import ParticipantCondition, Trials
from fitting.execution import Executor
from fitting.inference.ibs_search.joint_posterior import sample_joint_posterior
from fitting.inference.ibs_search.maximum_likelihood import maximise_likelihood
from fitting.inference.ibs_search.modes import fit_mixture, refine_estimate
from fitting.inference.ibs_search.population import estimate_population_prior
from fitting.inference.interface import InferenceResult, Population, Prior
from fitting.inference.sampling.convergence import measure_convergence
from fitting.inference.settings import Settings
from fitting.models.distributions import GaussianDistribution
from fitting.models.draws import Draws
from fitting.models.model import Model
from fitting.regression import Design
from fourinarow_env.runtime.progress import ProgressCallback

IBS_ENGINE = "ibs"

_SHARED_PRIOR_FRACTION = 0.2  # of the work of a joint posterior


@dataclasses.dataclass(frozen=True)
class IbsSearchEngine:
    """Maximum likelihood by Fisher scoring and PyBADS, and posteriors by a variational fit at each mode.

    Attributes:
        settings: The budget of each fit.
    """

    settings: Settings

    @property
    def name(self) -> str:
        """The identifier that is stored in each record."""
        return IBS_ENGINE

    def fit_participant(
        self, model: Model, trials: Trials, prior: Prior | None, seed: int, on_progress: ProgressCallback
    ) -> InferenceResult:
        """Implement `InferenceEngine.fit_participant`."""
        if prior is None:
            return InferenceResult(maximise_likelihood(model, trials, self.settings, seed, on_progress))
        if prior.joint_draws:
            on_progress(1)
            return _summarise_draws(model, prior.joint_draws)
        if prior.initial_values:
            return refine_estimate(
                model, trials, prior.distribution, prior.initial_values, self.settings, seed, on_progress
            )
        return fit_mixture(model, trials, prior.distribution, self.settings, seed, on_progress)

    def estimate_population(
        self,
        model: Model,
        trials_by_unit: Mapping[ParticipantCondition, Trials],
        design: Design,
        seed: int,
        executor: Executor,
        on_progress: ProgressCallback,
    ) -> Population:
        """Implement `InferenceEngine.estimate_population`."""
        is_homogeneous = design.is_empty and len({unit.condition for unit in trials_by_unit}) == 1
        prior_fraction = 1 if is_homogeneous else _SHARED_PRIOR_FRACTION
        shared_prior = estimate_population_prior(
            model, trials_by_unit, self.settings, seed, executor, lambda work: on_progress(prior_fraction * work)
        )
        if is_homogeneous:
            return Population(shared_prior.distribution)
        return sample_joint_posterior(
            model,
            trials_by_unit,
            design,
            shared_prior,
            self.settings,
            seed,
            executor,
            lambda work: on_progress((1 - prior_fraction) * work),
        )


def _summarise_draws(model: Model, draws: Draws) -> InferenceResult:
    points = draws.to_points(model)
    return InferenceResult(
        parameters=model.complete_values(draws.get_median()),
        posterior=GaussianDistribution.from_points(model.free, points),
        draws=draws,
        diagnostics=measure_convergence(points)._asdict(),
    )
