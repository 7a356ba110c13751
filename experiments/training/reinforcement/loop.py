"""The training loop: run a rollout, evaluate at growing intervals, and save a checkpoint after every rollout."""

import dataclasses
import math
import time
from typing import TYPE_CHECKING

import pandas as pd

from agents.trained import load_trained_agent
from experiments.evaluation import evaluate
from experiments.training.reinforcement.checkpoint import CheckpointStore
from experiments.training.reinforcement.learner import Learner
from experiments.training.reinforcement.settings import BaseSettings
from fourinarow_env import InputError, Policy
from fourinarow_env.policies.pool import Opponent
from fourinarow_env.runtime.errors import validate_integer, validate_number
from fourinarow_env.runtime.log import logger
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

if TYPE_CHECKING:
    from experiments.training.reinforcement.scalar_log import ScalarLog

_MAX_STEP_COUNT = 10**12
_MAX_MINUTES = 525_600  # a year
_DEFAULT_MINUTES = 5


@dataclasses.dataclass(frozen=True, eq=False)
class Training:
    """The result of a training run.

    Attributes:
        agent: The agent in `agent.npz`: a `Network` from PPO, or a `GuidedMcts` from AlphaZero.
        curve: The learning curve, as in `curve.csv`.
        steps: The number of steps in the whole run.
        minutes: The duration of the whole run.
    """

    agent: Policy
    curve: pd.DataFrame
    steps: int
    minutes: float


@dataclasses.dataclass(frozen=True)
class Budget:
    """The limits of a whole run, which stops at whichever it reaches first. Either may be infinite."""

    max_seconds: float
    max_steps: float

    @classmethod
    def from_arguments(cls, minutes: float | None, steps: int | None) -> Budget:
        """Validate the arguments `minutes` and `steps` of `train`, and apply the default if both are None."""
        if minutes is None:
            minutes = _DEFAULT_MINUTES if steps is None else math.inf
        elif not 0 < validate_number("minutes", minutes) <= _MAX_MINUTES:
            raise InputError(f"minutes must be a finite number above 0 and at most {_MAX_MINUTES:,}, not {minutes}")
        max_steps = math.inf if steps is None else validate_integer("steps", steps, maximum=_MAX_STEP_COUNT)
        return cls(60 * minutes, max_steps)

    def get_consumed_fraction(self, elapsed_seconds: float, step_count: int) -> float:
        """Return the fraction of the budget, at most 1, that `elapsed_seconds` and `step_count` represent."""
        return min(1, max(elapsed_seconds / self.max_seconds, step_count / self.max_steps))


class TrainingLoop:
    """A new or resumed training run.

    Args:
        learner: The network and its optimiser, into which any checkpoint is loaded.
        evaluation_opponents: The opponents on the learning curve, by name.
        store: The run's files.
        log: Receives the statistics of each rollout and evaluation.
        settings: The hyperparameters.
        seed: Seed of the run.
        start_time: When this invocation started, by `time.monotonic`.
        show_progress: Whether to display progress.

    Raises:
        InputError: The directory holds a corrupt checkpoint or a different run.
    """

    def __init__(
        self,
        learner: Learner,
        evaluation_opponents: dict[str, Opponent],
        store: CheckpointStore,
        log: ScalarLog,
        settings: BaseSettings,
        *,
        seed: int,
        start_time: float,
        show_progress: bool,
    ) -> None:
        self._learner = learner
        self._evaluation_opponents = evaluation_opponents
        self._store = store
        self._log = log
        self._settings = settings
        self._seed = seed
        self._show_progress = show_progress
        self._state, learner_arrays = store.load_checkpoint()
        if learner_arrays:
            try:
                learner.load_arrays(learner_arrays)
            except (KeyError, RuntimeError, TypeError) as error:
                raise InputError(f"{store.checkpoint_path} is corrupt: {error!r}") from None
        self._time_origin = start_time - self._state.elapsed_seconds

    @property
    def _step_count(self) -> int:
        return self._state.rollout_count * self._settings.steps_per_rollout

    @property
    def _opponent_name(self) -> str:
        return self._learner.get_opponent_name(self._state)

    def run(self, budget: Budget) -> Training:
        """Train until the whole run has consumed `budget`, and return the result."""
        state = self._state
        consumed_fraction = budget.get_consumed_fraction(state.elapsed_seconds, self._step_count)
        if consumed_fraction == 1:
            self._log_status(
                f"This run has already completed {self._format_progress()}. To continue, raise minutes or steps."
            )
        else:
            if state.rollout_count:
                self._log_status(f"Resuming after {self._format_progress()}")
            self._log_status(f"Training against {self._opponent_name} on {self._learner.device_name}")
        with track_progress("Training", 1, self._show_progress) as on_progress:
            on_progress(consumed_fraction)
            if not state.curve_rows:
                self._evaluate_agent(self._opponent_name)
                self._save_checkpoint()
            while consumed_fraction < 1:
                self._run_rollout()
                previous_fraction = consumed_fraction
                consumed_fraction = budget.get_consumed_fraction(state.elapsed_seconds, self._step_count)
                on_progress(consumed_fraction - previous_fraction)
        evaluated_opponents = {row["opponent"] for row in state.curve_rows if row["steps"] == self._step_count}
        if self._evaluation_opponents.keys() - evaluated_opponents:
            self._evaluate_agent(self._opponent_name)
        self._save_checkpoint()
        curve = pd.DataFrame(state.curve_rows)
        self._store.save_curve(curve)
        agent = load_trained_agent(self._store.agent_path)
        return Training(agent, curve, self._step_count, state.elapsed_seconds / 60)

    def _run_rollout(self) -> None:
        state = self._state
        opponent_name = self._opponent_name
        statistics = self._learner.run_rollout(state, list(map(self._store.get_snapshot_path, state.snapshot_steps)))
        state.rollout_count += 1
        self._log.add_scalars(statistics, self._step_count)
        state.elapsed_seconds = time.monotonic() - self._time_origin
        # After 1, 4, 9, ... rollouts: frequently while the agent improves quickly, and rarely in a long run.
        is_evaluation_due = math.isqrt(state.rollout_count) ** 2 == state.rollout_count
        if is_evaluation_due:
            self._save_snapshot()
            self._evaluate_agent(opponent_name)
        if self._opponent_name != opponent_name:
            self._log_status(f"Advancing to {self._opponent_name}")
        self._save_checkpoint()
        if is_evaluation_due:
            self._store.save_curve(pd.DataFrame(state.curve_rows))

    def _evaluate_agent(self, training_opponent_name: str) -> None:
        """Add a point to the learning curve for each opponent, replacing any at the same step count."""
        state = self._state
        scores = evaluate(
            self._learner.make_evaluated_agent(),
            self._evaluation_opponents,
            self._settings.evaluation_games,
            seed=derive_seed(self._seed, "curve", state.rollout_count),
            progress=False,
        )
        state.curve_rows = [
            row
            for row in state.curve_rows
            if row["steps"] < self._step_count or row["opponent"] not in self._evaluation_opponents
        ]
        progress_columns = {
            "steps": self._step_count,
            "minutes": state.elapsed_seconds / 60,
            "training_against": training_opponent_name,
        }
        state.curve_rows += [{**progress_columns, **row} for row in scores.to_dict("records")]  # type: ignore[dict-item]
        scores_by_name = dict(zip(scores.opponent, scores.score, strict=True))
        self._log.add_scalars({f"score/{name}": score for name, score in scores_by_name.items()}, self._step_count)
        summaries = [f"{score:.1%} against {name}" for name, score in scores_by_name.items()]
        self._log_status(f"{self._format_progress()}: {', '.join(summaries)}")

    def _save_snapshot(self) -> None:
        self._store.save_snapshot(self._learner.export_network(), self._step_count)
        self._state.snapshot_steps.append(self._step_count)

    def _save_checkpoint(self) -> None:
        self._store.save_checkpoint(self._state, self._learner.dump_arrays(), self._learner.export_network())

    def _format_progress(self) -> str:
        return f"{self._step_count:,} steps in {self._state.elapsed_seconds / 60:.1f} minutes"

    def _log_status(self, message: str) -> None:
        if self._show_progress:
            logger.info(message)
