"""The updates of a hierarchy that leave every unit's point unchanged, and therefore need no likelihood.

Given the points, the model is a multivariate linear mixed model. The J coefficients of the mean are sampled jointly,
with the participants' effects integrated out. That is possible because a participant's average over their `n` units
has the covariance `participant + session / n`, and the deviations from that average depend on `session` alone.
"""

import numpy as np

from fitting.inference.sampling.hierarchy import Hierarchy
from fitting.inference.sampling.linear_algebra import factorise_precisions
from fourinarow_env.runtime.array_types import Floats


class GibbsUpdate:
    """The parts of the update of `hierarchy` that are the same in every sweep."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        participants = hierarchy.participants
        predictors = []
        dimensions = []
        for level in hierarchy.mean_levels:
            columns = np.eye(level.group_count)[level.group_indices] * level.weights[:, None]
            predictors.append(columns.repeat(len(level.selection), axis=1))
            dimensions.append(np.tile(level.selection.argmax(axis=1), level.group_count))
        self._dimensions = np.concatenate(dimensions)  # [J] parameter of each coefficient
        self._unit_counts = np.bincount(participants.group_indices)
        [self._mean_predictors], [self._within_predictors] = self._split_values(np.hstack(predictors)[None])
        self._distinct_counts, self._count_indices = np.unique(self._unit_counts, return_inverse=True)
        predictors_by_count = [self._mean_predictors[self._unit_counts == count] for count in self._distinct_counts]
        self._between_products = np.stack([rows.T @ rows for rows in predictors_by_count])
        self._within_products = self._within_predictors.T @ self._within_predictors

    def apply(self, points: Floats, rng: np.random.Generator) -> None:
        """Sample every effect and covariance from `rng`, given the units' `[C, U, D]` `points`."""
        hierarchy = self._hierarchy
        mean_covariances = hierarchy.participants.covariance[:, None] + sum(
            level.full_covariance[:, None] / self._distinct_counts[:, None, None] for level in hierarchy.sessions
        )
        mean_precisions = np.linalg.inv(mean_covariances)  # for each distinct number of units
        self._sample_mean_effects(points - hierarchy.origin, mean_precisions, rng)
        self._sample_individual_effects(points - hierarchy.compute_points(hierarchy.mean_levels), mean_precisions, rng)
        for level in hierarchy.levels:
            level.sample_covariance(rng)

    def _sample_mean_effects(self, offsets: Floats, mean_precisions: Floats, rng: np.random.Generator) -> None:
        levels = self._hierarchy.mean_levels
        dimensions = self._dimensions
        participant_means, deviations = self._split_values(offsets)
        weighted_means = np.matvec(mean_precisions[:, self._count_indices], participant_means)
        natural_means = (self._mean_predictors * weighted_means[..., dimensions]).sum(axis=1)
        precision = (self._between_products * mean_precisions[..., dimensions[:, None], dimensions]).sum(axis=1)
        for level in self._hierarchy.sessions:
            session_precision = level.selection.T @ level.precision @ level.selection
            natural_means += (self._within_predictors * (deviations @ session_precision)[..., dimensions]).sum(axis=1)
            precision += self._within_products * session_precision[:, dimensions[:, None], dimensions]
        variances = [np.tile(level.covariance.diagonal(axis1=1, axis2=2), level.group_count) for level in levels]
        precision += np.eye(len(dimensions)) / np.hstack(variances)[:, None]

        factors, _ = factorise_precisions(precision)
        coefficients = np.matvec(factors, np.vecmat(natural_means, factors) + rng.standard_normal(natural_means.shape))
        stops = np.cumsum([level.effects[0].size for level in levels])
        for level, effects in zip(levels, np.split(coefficients, stops[:-1], axis=1), strict=True):
            level.effects = effects.reshape(level.effects.shape)

    def _sample_individual_effects(self, residuals: Floats, mean_precisions: Floats, rng: np.random.Generator) -> None:
        participants = self._hierarchy.participants
        participant_means, _ = self._split_values(residuals)
        if not self._hierarchy.sessions:
            participants.effects = participant_means
            return
        # Matheron's rule corrects a sample from the prior. It allows the singular covariance of shared parameters.
        [sessions] = self._hierarchy.sessions
        prior_effects = participants.sample_prior_effects(participants.group_count, rng)
        prior_noise = sessions.sample_prior_effects(participants.group_count, rng) / np.sqrt(self._unit_counts)[:, None]
        errors = participant_means - prior_effects - prior_noise
        corrections = np.matvec(mean_precisions[:, self._count_indices], errors) @ participants.covariance
        participants.effects = prior_effects + corrections
        sessions.effects = (residuals - participants.compute_offsets(participants.effects)) @ sessions.selection.T

    def _split_values(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each participant's average of `[C, U, n]` `values`, and each unit's deviation from that average."""
        participants = self._hierarchy.participants
        means = participants.sum_by_group(values) / self._unit_counts[:, None]
        return means, values - means[:, participants.group_indices]
