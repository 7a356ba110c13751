"""The hyperparameters of PPO training."""

import dataclasses

from experiments.training.reinforcement.settings import BaseSettings, Fraction


@dataclasses.dataclass(frozen=True)
class Settings(BaseSettings):
    """The hyperparameters of PPO, after those of `BaseSettings`. A rollout is long enough to finish any game.

    Attributes:
        entropy_bonus: The coefficient of the entropy term.
        discount: The discount factor.
        gae_lambda: The lambda of generalised advantage estimation.
        clip_range: PPO's clipping range.
        promotion_score: A curriculum advances after a rollout with at least this score.
    """

    entropy_bonus: Fraction = 0.01
    discount: Fraction = 0.99
    gae_lambda: Fraction = 0.8
    clip_range: Fraction = 0.2
    promotion_score: Fraction = 0.7
