"""One fit as a job: estimate a unit's parameters, and score them on its training and test moves."""

import dataclasses
import math
import time
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from fitting.data.trials import ParticipantCondition, Trials
from fitting.inference import IbsSearchEngine, InferenceEngine, InferenceResult, Prior, Settings
from fitting.likelihood.estimation import ImpossibleMoveError, Likelihood, log_likelihood
from fitting.models.distributions import GaussianDistribution, Ranges
from fitting.models.draws import Draws
from fitting.models.model import Model
from fitting.models.priors import PriorKey
from fitting.regression import Design
from fitting.results.records import Fit, FitKey, format_fit_key
from fourinarow_env.policies.learning import Player
from fourinarow_env.runtime.array_types import Bools
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import ProgressCallback, ignore_progress
from fourinarow_env.runtime.rng import derive_seed

_SIGNIFICANCE_LEVEL = 0.05  # of the test against chance
# An emulated NLL is accepted if it differs from that by IBS by at most the sum of these terms.
_TOLERANCE_PER_MOVE = 0.02  # nats
_TOLERANCE = 3.0  # nats, over all moves
_TOLERANCE_STANDARD_ERRORS = 2
_MAX_RELATIVE_ERROR_OF_START = 3  # times that tolerance; up to this, the emulator's estimate is a start for IBS
_FALLBACK_FRACTION = 0.2  # of the reported progress, which is reserved for a second fit


@dataclasses.dataclass(frozen=True, eq=False)
class Task:
    """Everything that one fit depends on, so that any process computes the same result.

    Attributes:
        unit: The participant and condition.
        fold: The test fold, or None to train on every move.
        trials: All the unit's moves, with their folds.
        model: The model.
        engine: The inference method.
        settings: The budget.
        seed: Seed of the study.
        prior_name: The value of the column `prior`, which is empty for maximum likelihood.
        prior_ranges: The prior, or None if there is none or it has not been estimated yet.
        joint_draws: The unit's part of the population's joint posterior, if that has been sampled.
        design: The regressions and the shared parameters of a population prior.
    """

    unit: ParticipantCondition
    fold: int | None
    trials: Trials
    model: Model
    engine: InferenceEngine
    settings: Settings
    seed: int
    prior_name: str = ""
    prior_ranges: Ranges | None = None
    joint_draws: Draws | None = None
    design: Design = dataclasses.field(default_factory=Design)

    @property
    def key(self) -> FitKey:
        """What identifies the fit within a study."""
        return self.unit, self.model.name, self.fold

    @property
    def prior_key(self) -> PriorKey:
        """What identifies the fit's population prior within a study."""
        return self.model.name, self.fold

    @property
    def training_trials(self) -> Trials:
        """The moves outside the test fold."""
        return self.trials[~self.test_mask]

    @property
    def test_trials(self) -> Trials:
        """The moves in the test fold."""
        return self.trials[self.test_mask]

    @property
    def test_mask(self) -> Bools:
        """Whether each of `trials` is in the test fold."""
        if self.fold is None or self.trials.folds is None:
            return np.zeros(len(self.trials), np.bool_)
        return np.equal(self.trials.folds, self.fold)

    def run(self, on_progress: ProgressCallback = ignore_progress) -> Fit:
        """Return the fit, and call `on_progress` with fractions that sum to about 1."""
        start_time = time.perf_counter()
        seed = derive_seed(self.seed, *self.unit, "all" if self.fold is None else self.fold)
        training_trials = self.training_trials
        engine, result, training = self._fit_with_fallback(seed, on_progress)
        test_nll, test_nll_se = self._score_test_trials(self.model.build(result.parameters), derive_seed(seed, "test"))
        names_on_bound = [
            parameter.name for parameter in self.model.free if parameter.is_on_bound(result.parameters[parameter.name])
        ]
        fit = Fit(
            participant=self.unit.participant,
            condition=self.unit.condition,
            model=self.model.name,
            fold=self.fold,
            parameters=result.parameters,
            train_nll=training.nll,
            train_nll_se=training.nll_se,
            test_nll=test_nll,
            test_nll_se=test_nll_se,
            train_moves=len(training_trials),
            test_moves=len(self.test_trials),
            chance_nll=training_trials.compute_chance_nll(),
            beats_chance=self._is_better_than_chance(training.nll + 2 * training.nll_se),
            on_bound=" ".join(names_on_bound),
            seconds=round(time.perf_counter() - start_time, 2),
            engine=engine.name.split()[0],  # without an emulator's hash
            diagnostics=result.diagnostics,
            draws=result.draws,
        )
        return fit if result.posterior is None else self._add_posterior(fit, result.posterior)

    def _fit_with_fallback(
        self, seed: int, on_progress: ProgressCallback
    ) -> tuple[InferenceEngine, InferenceResult, Likelihood]:
        """Fit by the task's engine, and again by IBS if an emulated likelihood differs too much from that by IBS."""
        engine = self.engine
        result, training = self._fit_and_score(
            engine, self._make_prior(self.joint_draws), seed, lambda work: on_progress((1 - _FALLBACK_FRACTION) * work)
        )
        if result.emulated_nll is None:
            on_progress(_FALLBACK_FRACTION)
            return engine, result, training

        emulator_error = result.emulated_nll - training.nll
        relative_error = abs(emulator_error) / _compute_tolerance(training)
        if relative_error <= 1:
            on_progress(_FALLBACK_FRACTION)
        else:
            logger.warning(f"{format_fit_key(self.key)}: the emulator is inaccurate, so a slower fit by IBS follows")
            initial_values = result.parameters if relative_error <= _MAX_RELATIVE_ERROR_OF_START else None
            engine = IbsSearchEngine(self.settings)
            prior = self._make_prior(initial_values=initial_values)
            result, training = self._fit_and_score(
                engine, prior, seed, lambda work: on_progress(_FALLBACK_FRACTION * work)
            )
        diagnostics = {**result.diagnostics, "emulator_error": emulator_error}
        return engine, dataclasses.replace(result, diagnostics=diagnostics), training

    def _fit_and_score(
        self, engine: InferenceEngine, prior: Prior | None, seed: int, on_progress: ProgressCallback
    ) -> tuple[InferenceResult, Likelihood]:
        """Fit the training moves, and score them by IBS on new samples, as an optimiser's best value is biased."""
        trials = self.training_trials
        result = engine.fit_participant(self.model, trials, prior, seed, on_progress)
        policy = self.model.build(result.parameters)
        return result, log_likelihood(
            policy, trials, repeats=self.settings.final_repeats, seed=derive_seed(seed, "train")
        )

    def _make_prior(
        self, joint_draws: Draws | None = None, initial_values: dict[str, float] | None = None
    ) -> Prior | None:
        if not self.prior_ranges or not self.model.free:
            return None
        distribution = GaussianDistribution.from_ranges(self.model.free, self.prior_ranges)
        return Prior(distribution, joint_draws, initial_values)

    def _add_posterior(self, fit: Fit, posterior: GaussianDistribution) -> Fit:
        ties = {name: target for name, target in self.model.fixed.items() if isinstance(target, str)}
        stored_posterior: dict[str, str | Sequence[float]] = {**posterior.to_ranges(), **ties}
        all_intervals = (fit.draws or posterior).get_intervals()
        intervals = {parameter.name: all_intervals[parameter.name] for parameter in self.model.free}
        return dataclasses.replace(fit, prior=self.prior_name, intervals=intervals, posterior=stored_posterior)

    def _score_test_trials(self, policy: Player, seed: int) -> tuple[float | None, float | None]:
        """Return the NLL per move on the test fold and its standard error, or None twice without test moves."""
        if not self.test_trials:
            return None, None
        try:
            likelihood = log_likelihood(policy, self.test_trials, repeats=self.settings.final_repeats, seed=seed)
        except ImpossibleMoveError:  # for example at a lapse rate of 0, which is a result and not a failure
            return math.inf, 0.0
        return likelihood.nll, likelihood.nll_se

    def _is_better_than_chance(self, training_nll: float) -> bool:
        """Apply a likelihood-ratio test, because free parameters improve the likelihood even of random moves."""
        training_trials = self.training_trials
        log_likelihood_ratio = len(training_trials) * (training_trials.compute_chance_nll() - training_nll)
        degrees_of_freedom = max(len(self.model.free), 1)
        return bool(2 * log_likelihood_ratio > chdtri(degrees_of_freedom, _SIGNIFICANCE_LEVEL))


def _compute_tolerance(likelihood: Likelihood) -> float:
    """Return the largest acceptable difference between an emulated NLL per move and `likelihood.nll`."""
    return _TOLERANCE_PER_MOVE + _TOLERANCE / len(likelihood.log_probs) + _TOLERANCE_STANDARD_ERRORS * likelihood.nll_se
