"""The terms of the population model.

`docs/methods/posteriors.md` and `docs/methods/effects.md` state the model and its priors.

A unit's point in search coordinates is the sum of the study's mean and the effects of its condition, its predictors,
its participant and the unit itself.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fitting.data.trials import ParticipantCondition
from fitting.inference.sampling.levels import CovariancePrior, Level
from fitting.models.distributions import GaussianDistribution
from fitting.regression import Design, make_predictor_blocks
from fourinarow_env.runtime.array_types import Bools, Floats, Ints

_STUDY_PRIOR = CovariancePrior(relative_scale=1)
_CONDITION_PRIOR = CovariancePrior(relative_scale=0.2, degrees_of_freedom=2)
_PARTICIPANT_PRIOR = CovariancePrior(relative_scale=0.4, degrees_of_freedom=4, is_diagonal=False)
_SESSION_PRIOR = CovariancePrior(relative_scale=0.2, degrees_of_freedom=4, is_diagonal=False)  # within a participant
# For each standard deviation of a predictor, which is half the difference between two equal groups.
_FORMULA_PRIOR = CovariancePrior(relative_scale=0.5)
_NUISANCE_PRIOR = CovariancePrior(relative_scale=0.15)


class HierarchyState(NamedTuple):
    """A summary of C chains.

    Attributes:
        points: `[C, U, D]` parameters of each unit.
        means: `[C, U, D]` population mean at each unit's condition and predictors.
        covariances: `[C, D, D]` covariance of the units around those means.
    """

    points: Floats
    means: Floats
    covariances: Floats


class Hierarchy:
    """The levels of a study. Initially, all units of a chain are at its mean.

    Args:
        units: The U units.
        design: The regressions and the shared parameters.
        reference: The prior of the study's mean, which is diagonal. Its width also scales the other priors.
        initial_means: `[C, D]` initial mean of each chain.

    Attributes:
        origin: `[D]` point at which every effect is 0.
        study: The level with one group.
        conditions: The level of the conditions, as a list that is empty if they have no effects of their own.
        predictors: A level with one group for each predictor.
        participants: The level of the participants.
        sessions: The level of the units, as a list that is empty if no participant has several.
    """

    def __init__(
        self,
        units: Sequence[ParticipantCondition],
        design: Design,
        reference: GaussianDistribution,
        initial_means: Floats,
    ) -> None:
        names = [parameter.name for parameter in reference.parameters]
        ones = np.ones(len(units))

        def make_level(labels: object, prior: CovariancePrior, is_affected: Bools, weights: Floats = ones) -> Level:
            _, group_indices = np.unique(np.array(labels), return_inverse=True)
            variances = reference.covariance.diagonal()
            return Level.create(group_indices, weights, is_affected, prior, variances, len(initial_means))

        is_any = np.ones(len(names), np.bool_)
        is_varying = ~np.isin(names, design.shared)
        has_condition_means = is_varying & ~np.isin(names, list(design.terms_by_parameter))
        participants = [unit.participant for unit in units]
        conditions = [unit.condition for unit in units]
        self.origin = reference.mean
        self.study = make_level(ones, _STUDY_PRIOR, is_any)
        self.study.effects[:, 0] = initial_means - reference.mean
        self.conditions = []
        if len(set(conditions)) > 1 and has_condition_means.any():
            self.conditions.append(make_level(conditions, _CONDITION_PRIOR, has_condition_means))
        self.predictors = [
            make_level(
                ones, _NUISANCE_PRIOR if block.is_nuisance else _FORMULA_PRIOR, np.isin(names, block.names), column
            )
            for block in make_predictor_blocks(design, units, names)
            for column in block.columns.T
        ]
        self.participants = make_level(participants, _PARTICIPANT_PRIOR, is_any)
        self.sessions = []
        if len(set(participants)) < len(units) and is_varying.any():
            self.sessions.append(make_level(range(len(units)), _SESSION_PRIOR, is_varying))

    @property
    def mean_levels(self) -> list[Level]:
        """The levels that sum to the population's mean."""
        return [self.study, *self.conditions, *self.predictors]

    @property
    def individual_levels(self) -> list[Level]:
        """The levels that sum to the deviation from that mean."""
        return [self.participants, *self.sessions]

    @property
    def levels(self) -> list[Level]:
        """Every level."""
        return [*self.mean_levels, *self.individual_levels]

    def compute_points(self, levels: Sequence[Level] | None = None) -> Floats:
        """Return the `[C, U, D]` points of the units, as the sum of the effects of `levels`, by default all."""
        return self.origin + sum(level.compute_offsets(level.effects) for level in levels or self.levels)

    def get_state(self) -> HierarchyState:
        """Return a copy of the current values."""
        covariances = np.sum([level.full_covariance for level in self.individual_levels], axis=0)
        return HierarchyState(self.compute_points(), self.compute_points(self.mean_levels), covariances)

    def select_chains(self, chain_indices: Ints) -> None:
        """Replace the chains by those at `[C]` `chain_indices`."""
        for level in self.levels:
            level.effects = level.effects[chain_indices]
            level.covariance = level.covariance[chain_indices]


def compute_contrast_variances(reference: GaussianDistribution, name: str) -> Floats:
    """Approximate by `[D]` normal variances the prior of the difference between two equally large conditions.

    Args:
        reference: The reference prior.
        name: The only parameter that has the condition in its formula.

    Returns:
        The variances, in search coordinates.
    """
    is_named = [parameter.name == name for parameter in reference.parameters]
    # The named parameter's predictor is -1 or 1. Each of the others has two independent effects.
    ratios = np.where(is_named, (2 * _FORMULA_PRIOR.relative_scale) ** 2, 2 * _CONDITION_PRIOR.relative_scale**2)
    return ratios * reference.covariance.diagonal()
