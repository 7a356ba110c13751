"""The MCMC updates of a population.

Gibbs updates with the units' points fixed mix well for a parameter that the moves determine. For one that they do
not, they barely move, so they alternate with Metropolis-Hastings updates that shift or scale a whole level at once.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fitting.inference.sampling.approximation import QuadraticApproximations
from fitting.inference.sampling.gibbs import GibbsUpdate
from fitting.inference.sampling.hierarchy import Hierarchy
from fitting.inference.sampling.levels import Level
from fitting.inference.sampling.proposal import MixtureProposal
from fitting.inference.sampling.study_likelihood import StudyLikelihood
from fourinarow_env.runtime.array_types import Bools, Floats, Ints

# In one sweep.
_UNIT_UPDATE_COUNT = 2
_SCALE_UPDATE_COUNT = 2

_INDEPENDENT_PROBABILITY = 0.85
_CLUSTER_COUNT = 3
_PRIOR_PROPOSAL_WEIGHT = 0.08
# The ranges of the step sizes, which are log-uniform.
_SHIFT_RANGE = (0.2, 2.5)  # in standard deviations of the units
_LOG_SCALE_RANGE = (0.15, 0.6)
_MIN_DIRECTION_WEIGHT = 0.01


class _Basis(NamedTuple):
    """d directions along which a level is shifted or scaled.

    Attributes:
        directions: `[d, d]`, one in each row.
        duals: `[d, d]` rows that extract the component of a vector along each direction.
        probabilities: `[d]` probability of selecting each direction.
    """

    directions: Floats
    duals: Floats
    probabilities: Floats

    @classmethod
    def from_directions(cls, directions: Floats, information: Floats) -> _Basis:
        """Favour those of `directions` in which `information` is low, since Gibbs updates are slow there."""
        weights = 1 / (1 + np.vecdot(directions, directions @ information)) + _MIN_DIRECTION_WEIGHT
        return cls(directions, np.linalg.inv(directions).T, weights / weights.sum())


def _make_bases(covariance: Floats, information: Floats) -> tuple[_Basis, _Basis]:
    """Return the coordinates, which the likelihood's plateaus follow, and the eigenvectors of its trade-offs."""
    factor = np.linalg.cholesky(covariance)
    _, eigenvectors = np.linalg.eigh(factor.T @ information @ factor)
    return (
        _Basis.from_directions(np.diag(np.sqrt(covariance.diagonal())), information),
        _Basis.from_directions((factor @ eigenvectors).T, information),
    )


class PopulationChains:
    """C chains over U units and D parameters.

    Attributes:
        hierarchy: The state of the chains.
        information: `[U, D, D]` curvature of a quadratic approximation of each unit's log-likelihood.
    """

    def __init__(self, likelihood: StudyLikelihood, hierarchy: Hierarchy, rng: np.random.Generator) -> None:
        self.hierarchy = hierarchy
        self._likelihood = likelihood
        self._gibbs_update = GibbsUpdate(hierarchy)
        self._rng = rng
        self._points = hierarchy.compute_points()  # [C, U, D]
        self._log_likelihoods = likelihood.compute_totals(self._points)  # [C, U]
        self._chain_count = len(self._points)
        self.adapt_proposals(self._points)

    def adapt_proposals(self, points: Floats) -> None:
        """Approximate each unit's log-likelihood around its `[S, U, D]` `points`."""
        gradients, information = self._likelihood.compute_derivatives(points)
        self._pooled = QuadraticApproximations.fit(points, gradients, information, cluster_count=1)
        clustered = QuadraticApproximations.fit(points, gradients, information, _CLUSTER_COUNT)
        self._clustered = clustered.add_constant(_PRIOR_PROPOSAL_WEIGHT)
        [self.information] = self._pooled.information
        pivot_weights = information.diagonal(axis1=2, axis2=3) + np.finfo(float).tiny
        self._pivot = np.average(points, axis=(0, 1), weights=pivot_weights)
        covariance = self.hierarchy.get_state().covariances.mean(axis=0)
        matrices = np.stack([covariance, self.information.mean(axis=0)])
        self._bases = {
            level: _make_bases(*(level.selection @ matrices @ level.selection.T)) for level in self.hierarchy.levels
        }

    def correct_likelihood(self, chain_indices: Ints) -> None:
        """Measure the error of an emulated likelihood at the current points of the chains at `chain_indices`."""
        if self._likelihood.measure_errors:
            self._likelihood.measure_errors(self._points[chain_indices], self._rng)
            self._log_likelihoods = self._likelihood.compute_totals(self._points)

    def select_chains(self, chain_indices: Ints) -> None:
        """Replace the chains by those at `[C]` `chain_indices`."""
        self.hierarchy.select_chains(chain_indices)
        self._points = self._points[chain_indices]
        self._log_likelihoods = self._log_likelihoods[chain_indices]

    def run_sweep(self) -> None:
        """Apply every kind of update."""
        hierarchy = self.hierarchy
        self._update_individuals(hierarchy.individual_levels[-1], self._clustered, _UNIT_UPDATE_COUNT)
        if hierarchy.sessions:
            self._update_individuals(hierarchy.participants, self._pooled, 1)
        self._gibbs_update.apply(self._points, self._rng)
        self._shift_level(hierarchy.study)
        if effect_levels := [*hierarchy.conditions, *hierarchy.predictors]:
            self._shift_level(self._choose_level(effect_levels))
        for _ in range(_SCALE_UPDATE_COUNT):
            self._scale_level(self._choose_level([*hierarchy.conditions, *hierarchy.individual_levels]))

    def _update_individuals(self, level: Level, approximations: QuadraticApproximations, update_count: int) -> None:
        """Move each group of `level` within or between modes, by an approximation of its conditional posterior."""
        selection = level.selection
        other_offsets = self._points - level.compute_offsets(level.effects)
        gradients = approximations.natural_means[:, None] - np.matvec(
            approximations.information[:, None], other_offsets
        )
        natural_means = np.stack([level.sum_by_group(component @ selection.T) for component in gradients])
        information = level.sum_by_group(selection @ approximations.information @ selection.T)
        weights = level.sum_by_group(approximations.weights)
        proposal = MixtureProposal.from_natural_parameters(
            weights[:, None], natural_means, level.precision[:, None] + information[:, None]
        )
        for _ in range(update_count):
            self._propose_effects(level, *proposal.propose_points(level.effects, _INDEPENDENT_PROBABILITY, self._rng))

    def _shift_level(self, level: Level) -> None:
        """Shift each effect of `level` along one direction."""
        directions, _ = self._sample_directions(level, allow_eigenvectors=True)
        steps = self._sample_steps(_SHIFT_RANGE, (*level.effects.shape[:2], 1))
        self._propose_effects(level, level.effects + steps * directions[:, None], 0)

    def _scale_level(self, level: Level) -> None:
        """Scale all effects of `level` along one direction, together with their covariance.

        The study's mean is scaled about the points that the moves determine. These then stay in position while the
        others spread over a plateau of the likelihood, such as the region beyond a bound.
        """
        study = self.hierarchy.study
        directions, duals = self._sample_directions(level, allow_eigenvectors=not level.prior.is_diagonal)
        log_scales = self._sample_steps(_LOG_SCALE_RANGE, (self._chain_count,))
        changes = np.expm1(log_scales)[:, None, None] * directions[:, :, None] * duals[:, None]
        transforms = np.eye(len(level.selection)) + changes
        covariance = transforms @ level.covariance @ transforms.mT
        study_offsets = study.effects + self.hierarchy.origin - self._pivot
        study_effects = study.effects + study_offsets @ level.selection.T @ changes.mT @ level.selection
        # The ratio of the inverse-Wishart densities, times the Jacobian. The effects' own density is unchanged.
        precision_changes = np.linalg.inv(covariance) - level.precision
        trace_changes = precision_changes.diagonal(axis1=1, axis2=2) @ level.prior_scatter
        log_ratios = -trace_changes / 2 - level.wishart_degrees_of_freedom * log_scales
        study_log_ratios = study.compute_log_priors(study_effects) - study.compute_log_priors(study.effects)
        log_ratios += log_scales + study_log_ratios[:, 0]
        is_accepted = self._propose_jointly({level: level.effects @ transforms.mT, study: study_effects}, log_ratios)
        level.covariance[is_accepted] = covariance[is_accepted]

    def _propose_jointly(self, effects_by_level: Mapping[Level, Floats], log_ratios: Floats) -> Bools:
        """Accept or reject all new effects of each chain, given the `[C]` `log_ratios` apart from the likelihood's."""
        offsets = sum(level.compute_offsets(effects - level.effects) for level, effects in effects_by_level.items())
        points = self._points + offsets
        log_likelihoods = self._likelihood.compute_totals(points)
        is_accepted = self._sample_acceptance(log_ratios + (log_likelihoods - self._log_likelihoods).sum(axis=1))
        for level, effects in effects_by_level.items():
            level.effects[is_accepted] = effects[is_accepted]
        self._accept_points(points, log_likelihoods, is_accepted[:, None])
        return is_accepted

    def _propose_effects(self, level: Level, effects: Floats, log_proposal_ratios: Floats | float) -> None:
        """Accept or reject each of the `[C, G, d]` `effects`, given their `[C, G]` Hastings corrections."""
        log_ratios = log_proposal_ratios + level.compute_log_priors(effects) - level.compute_log_priors(level.effects)
        points = self._points + level.compute_offsets(effects - level.effects)
        log_likelihoods = self._likelihood.compute_totals(points)
        is_accepted = self._sample_acceptance(log_ratios + level.sum_by_group(log_likelihoods - self._log_likelihoods))
        np.copyto(level.effects, effects, where=is_accepted[..., None])
        self._accept_points(points, log_likelihoods, is_accepted[:, level.group_indices])

    def _accept_points(self, points: Floats, log_likelihoods: Floats, is_accepted: Bools) -> None:
        np.copyto(self._points, points, where=is_accepted[..., None])
        np.copyto(self._log_likelihoods, log_likelihoods, where=is_accepted)

    def _choose_level(self, levels: list[Level]) -> Level:
        return levels[self._rng.integers(len(levels))]

    def _sample_acceptance(self, log_ratios: Floats) -> Bools:
        return log_ratios > -self._rng.exponential(size=log_ratios.shape)

    def _sample_directions(self, level: Level, *, allow_eigenvectors: bool) -> tuple[Floats, Floats]:
        """Return a direction of `level` for each chain and its dual, both `[C, d]`."""
        coordinate_basis, eigenbasis = self._bases[level]
        basis = eigenbasis if allow_eigenvectors and self._rng.random() < 1 / 2 else coordinate_basis
        indices = self._rng.choice(len(basis.directions), self._chain_count, p=basis.probabilities)
        return basis.directions[indices], basis.duals[indices]

    def _sample_steps(self, size_range: tuple[float, float], shape: tuple[int, ...]) -> Floats:
        low, high = np.log(size_range)
        return np.exp(self._rng.uniform(low, high, shape)) * self._rng.standard_normal(shape)
