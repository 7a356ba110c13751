"""A fit under a prior: a Gaussian approximation of the posterior. `docs/methods/posteriors.md` describes the method."""

import dataclasses
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fitting.data.trials import Trials
from fitting.inference.ibs_search.fisher_scoring import estimate_gradients
from fitting.inference.ibs_search.objective import Objective
from fitting.inference.settings import Settings
from fitting.models.distributions import GaussianDistribution
from fitting.models.model import Model
from fourinarow_env.runtime.array_types import Floats
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress
from fourinarow_env.runtime.rng import derive_seed

# Probes are at least as long as typical posterior samples, so they average over plateaus and steep slopes.
# With many moves they must be longer to exceed the noise: their variance is this factor times sqrt(moves) times
# the posterior's.
_PROBE_VARIANCE_FACTOR = 0.9
# Probe lengths in search coordinates.
_INITIAL_PROBE_LENGTH = 0.7
_MAX_PROBE_LENGTH = 4.0
_STEP_SIZE = 0.7  # the fraction of the Newton step that is taken
_CONVERGENCE_RADIUS = 2.5  # in probes from the mode; the noise of one step seldom exceeds it
_WARM_UP_STEPS = 4  # steps with reduced weight in the average
_STEPS_PER_PILOT = 4
_AFFORDABLE_FRACTION = 1 / 3  # of the steps
_MAX_STEP_FACTOR = 5  # times `Settings.posterior_steps`, for a prior that is far from the mode


class QuadraticApproximation(NamedTuple):
    """A local quadratic approximation of one unit's log-likelihood.

    Attributes:
        point: `[D]` expansion point, in search coordinates.
        gradients: `[D, N]` gradients of each move's log-probability, averaged over steps.
        step_count: The number of steps in that average.
    """

    point: Floats
    gradients: Floats
    step_count: int = 0

    @classmethod
    def from_point(cls, point: Floats, move_count: int) -> QuadraticApproximation:
        """Return a flat approximation at the `[D]` `point`, for `move_count` moves."""
        return cls(point, np.zeros((len(point), move_count)))

    @property
    def information(self) -> Floats:
        """The `[D, D]` curvature, estimated by the empirical Fisher information."""
        return self.gradients @ self.gradients.T

    @property
    def natural_mean(self) -> Floats:
        """The `[D]` gradient of the approximation at the origin."""
        return self.gradients.sum(axis=1) + self.information @ self.point

    def compute_posterior(self, prior: GaussianDistribution) -> GaussianDistribution:
        """Return the normalised product of `prior` and this likelihood."""
        prior_precision = np.linalg.inv(prior.covariance)
        covariance = np.linalg.inv(prior_precision + self.information)
        mean = covariance @ (prior_precision @ prior.mean + self.natural_mean)
        return GaussianDistribution(prior.parameters, mean, covariance)


@dataclasses.dataclass(frozen=True, eq=False)
class VariationalFit:
    """A job that approximates one unit's log-likelihood in the region of its posterior.

    Attributes:
        model: The model.
        trials: The unit's training moves.
        prior: The prior.
        settings: The budget.
        seed: Seed of all random choices.
        initial_approximation: The result of an earlier job to continue from, or None.
        require_convergence: Whether to repeat the steps if they were taken too far from the mode.
        is_affordable_only: Whether to stay within each `affordable` range even if the posterior extends beyond it.
    """

    model: Model
    trials: Trials
    prior: GaussianDistribution
    settings: Settings
    seed: int
    initial_approximation: QuadraticApproximation | None = None
    require_convergence: bool = True
    is_affordable_only: bool = False

    def run(self, on_progress: ProgressCallback = ignore_progress) -> QuadraticApproximation:
        """Return the approximation, and call `on_progress` with fractions that sum to 1."""
        objective = Objective(self.model, self.trials, self.seed, restrict_to_affordable=True)
        approximation = self.initial_approximation or self._make_empty_approximation(objective)
        step_count = self.settings.posterior_steps
        if self.is_affordable_only or not any(parameter.affordable for parameter in self.model.free):
            return self._take_steps(objective, approximation, step_count, self.seed, on_progress)

        # The first steps converge where evaluations are cheap. The rest are unrestricted, and dominate the average.
        restricted_step_count = 0 if approximation.step_count else int(_AFFORDABLE_FRACTION * step_count)
        restricted_fraction = restricted_step_count / step_count
        if restricted_step_count:
            approximation = self._take_steps(
                objective,
                approximation,
                restricted_step_count,
                self.seed,
                lambda work: on_progress(restricted_fraction * work),
            )
            approximation = approximation._replace(step_count=1)
        seed = derive_seed(self.seed, "unrestricted")
        return self._take_steps(
            Objective(self.model, self.trials, seed),
            approximation,
            step_count - restricted_step_count,
            seed,
            lambda work: on_progress((1 - restricted_fraction) * work),
        )

    def _take_steps(
        self,
        objective: Objective,
        approximation: QuadraticApproximation,
        required_steps: int,
        seed: int,
        on_progress: ProgressCallback,
    ) -> QuadraticApproximation:
        rng = np.random.default_rng(derive_seed(seed, "probes"))
        point = approximation.point
        max_steps = _MAX_STEP_FACTOR * required_steps
        steps_near_mode = 0
        with threadpool_limits(1):
            for step in range(max_steps):
                preconditioner = self._compute_preconditioner(approximation, objective)
                mode = approximation.compute_posterior(self.prior).mean
                if steps_near_mode == required_steps:
                    residual = np.linalg.norm(preconditioner @ (mode - approximation.point))
                    has_converged = residual < _CONVERGENCE_RADIUS / np.sqrt(required_steps)
                    if has_converged or not self.require_convergence or step + required_steps > max_steps:
                        break
                    # The gradients were averaged while the point was still moving, so restart the average.
                    approximation = approximation._replace(step_count=0)
                    steps_near_mode = 0
                distance = max(1.0, float(np.linalg.norm(preconditioner @ (mode - point))))
                point = point + _STEP_SIZE * (mode - point) / distance  # the trust region has a radius of one probe
                if step % _STEPS_PER_PILOT == 0:
                    objective.allocate_repeats(point, self.settings.repeats)
                _, gradients = estimate_gradients(objective, point, preconditioner, rng)
                is_near_mode = distance < _CONVERGENCE_RADIUS
                approximation = _update_average(approximation, point, gradients, is_near_mode=is_near_mode)
                if is_near_mode:
                    steps_near_mode += 1
                if step < required_steps:
                    on_progress(1 / required_steps)
        return approximation

    def _make_empty_approximation(self, objective: Objective) -> QuadraticApproximation:
        """Return a flat approximation at the prior mean."""
        # Far outside a bound, both ends of a probe would be clipped to it and the gradient would be 0.
        is_far_outside = abs(self.prior.mean - objective.clip_point(self.prior.mean)) > _INITIAL_PROBE_LENGTH
        point = np.where(is_far_outside, 0, self.prior.mean)
        return QuadraticApproximation.from_point(point, len(self.trials))

    def _compute_preconditioner(self, approximation: QuadraticApproximation, objective: Objective) -> Floats:
        precision = np.linalg.inv(self.prior.covariance) + approximation.information
        dimension_count = len(precision)
        max_length = _MAX_PROBE_LENGTH if approximation.step_count else _INITIAL_PROBE_LENGTH
        noise_factor = 0 if objective.is_exact else _PROBE_VARIANCE_FACTOR * np.sqrt(len(self.trials))
        variance_factor = max(noise_factor, dimension_count)
        return np.linalg.cholesky(precision / variance_factor + np.eye(dimension_count) / max_length**2).T


def _update_average(
    approximation: QuadraticApproximation, point: Floats, gradients: Floats, *, is_near_mode: bool
) -> QuadraticApproximation:
    """Add one step to the weighted average. Warm-up steps weigh less, and steps far from the mode decay quickly."""
    previous_step_count = approximation.step_count if is_near_mode else min(approximation.step_count, 1)
    step_count = previous_step_count + 1
    weights = np.arange(1, step_count + 1).clip(max=_WARM_UP_STEPS)
    newest_weight = weights[-1] / weights.sum()
    return QuadraticApproximation(
        approximation.point + newest_weight * (point - approximation.point),
        approximation.gradients + newest_weight * (gradients - approximation.gradients),
        step_count,
    )
