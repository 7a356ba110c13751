"""How well the moves determine parameters and models: recovery on simulated players, and reliability on real ones."""

from experiments.recovery.models import ModelRecovery, recover_models
from experiments.recovery.players import simulate_player
from experiments.recovery.reliability import Reliability, measure_reliability
from experiments.recovery.run import Recovery, recover

__all__ = [
    "ModelRecovery",
    "Recovery",
    "Reliability",
    "measure_reliability",
    "recover",
    "recover_models",
    "simulate_player",
]
