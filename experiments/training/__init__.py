"""Training a network by reinforcement learning, by imitation or as an emulator. Only training needs the `rl` extra."""

from experiments.training.alphazero.settings import AlphaZeroSettings
from experiments.training.emulator.run import train_emulator
from experiments.training.imitation.run import imitate, imitate_large
from experiments.training.ppo.settings import Settings
from experiments.training.reinforcement.loop import Training
from experiments.training.reinforcement.settings import BaseSettings
from experiments.training.run import train

__all__ = [
    "AlphaZeroSettings",
    "BaseSettings",
    "Settings",
    "Training",
    "imitate",
    "imitate_large",
    "train",
    "train_emulator",
]
