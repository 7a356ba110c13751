"""The hyperparameters of AlphaZero."""

import dataclasses
from typing import Annotated

from pydantic import Field

from experiments.training.reinforcement.settings import (
    BaseSettings,
    BatchSize,
    EpochCount,
    Fraction,
    GameCount,
    Integer,
    Number,
    RoundCount,
)


@dataclasses.dataclass(frozen=True)
class AlphaZeroSettings(BaseSettings):
    """The hyperparameters of AlphaZero, in addition to those of `BaseSettings`.

    Attributes:
        simulations: Simulations per move in self-play, and in the games of the learning curve.
        agent_simulations: Simulations per move with which the saved agent plays by default.
        prior_temperature: The divisor of the network's logits in self-play. Above 1, a move's probability recovers
            unless its value is lower, so that self-play keeps trying it.
        random_opening_rate: The fraction of games that start with 1 to 6 uniformly random moves.
        exploration_rate: The fraction of moves that are sampled from a flattened prior, instead of the search's.
        value_lambda: The lambda of the return, which mixes the values of later searches into a value target.
    """

    rounds: RoundCount = 4
    batch_size: BatchSize = 256
    epochs: EpochCount = 2
    learning_rate: Fraction = 0.005
    evaluation_games: GameCount = dataclasses.field(default=200, kw_only=True)
    simulations: Annotated[Integer, Field(ge=2, le=10_000)] = 32
    agent_simulations: Annotated[Integer, Field(ge=1, le=100_000)] = 800
    prior_temperature: Annotated[Number, Field(ge=1, le=100)] = 1.5
    random_opening_rate: Fraction = 0.6
    exploration_rate: Fraction = 0.15
    value_lambda: Fraction = 0.8
