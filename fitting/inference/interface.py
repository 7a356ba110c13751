"""The interface between a study and the method that estimates its parameters."""

import dataclasses
from collections.abc import Mapping
from typing import Protocol

from fitting.data.trials import ParticipantCondition, Trials
from fitting.execution import Executor
from fitting.models.distributions import GaussianDistribution
from fitting.models.draws import Draws
from fitting.models.model import Model
from fitting.regression import Design
from fourinarow_env.runtime.progress import ProgressCallback


@dataclasses.dataclass(frozen=True, eq=False)
class Prior:
    """A prior over one unit's free parameters.

    Attributes:
        distribution: The distribution.
        joint_draws: The unit's part of a population's joint posterior, if the prior was estimated by sampling that.
        initial_values: An earlier estimate under this prior, which replaces the initial points of the model.
    """

    distribution: GaussianDistribution
    joint_draws: Draws | None = None
    initial_values: Mapping[str, float] | None = None


@dataclasses.dataclass(frozen=True, eq=False)
class Population:
    """What an engine infers about a population.

    Attributes:
        distribution: The distribution of the parameters of a further participant.
        draws_by_unit: The joint posterior of the units, if the engine samples it.
    """

    distribution: GaussianDistribution
    draws_by_unit: Mapping[ParticipantCondition, Draws] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, eq=False)
class InferenceResult:
    """What an engine infers about one unit.

    Attributes:
        parameters: The point estimate of every parameter, including the fixed ones.
        posterior: The posterior over the free parameters, or its Gaussian approximation if there are `draws`. It is
            None for a fit without a prior.
        draws: Draws from the posterior. After maximum likelihood, they are under the reference prior.
        diagnostics: Further results, by their column in `fits.csv`.
        emulated_nll: The NLL per move at `parameters`, by the corrected emulator, if one was used.
    """

    parameters: dict[str, float]
    posterior: GaussianDistribution | None = None
    draws: Draws | None = None
    diagnostics: Mapping[str, float] = dataclasses.field(default_factory=dict)
    emulated_nll: float | None = None


class InferenceEngine(Protocol):
    """A picklable inference method with its settings. Its results depend only on the arguments of each call."""

    @property
    def name(self) -> str:
        """The identifier that is stored in each record. A study does not resume with another engine."""

    def fit_participant(
        self, model: Model, trials: Trials, prior: Prior | None, seed: int, on_progress: ProgressCallback
    ) -> InferenceResult:
        """Estimate the parameters that explain one set of moves.

        Args:
            model: The model.
            trials: The training moves.
            prior: The prior, or None for maximum likelihood.
            seed: Seed of all random choices.
            on_progress: Called with fractions of the work that sum to 1.

        Returns:
            The point estimate, and the posterior if there is a prior.

        Raises:
            ImpossibleMoveError: An observed move has probability 0 at the model's starting values.
        """

    def estimate_population(
        self,
        model: Model,
        trials_by_unit: Mapping[ParticipantCondition, Trials],
        design: Design,
        seed: int,
        executor: Executor,
        on_progress: ProgressCallback,
    ) -> Population:
        """Estimate the distribution of the parameters over participants.

        Args:
            model: A model with at least one free parameter.
            trials_by_unit: The training moves of each unit. The result may depend on the order of the units.
            design: The regressions and the shared parameters.
            seed: Seed of all random choices.
            executor: Runs the jobs.
            on_progress: Called with fractions of the work that sum to 1.

        Returns:
            The population.

        Raises:
            InputError: A job failed.
        """
