"""The power of a planned study to detect an effect. `docs/methods/effects.md` explains the method."""

from experiments.power.plot import plot_power
from experiments.power.run import estimate_power

__all__ = ["estimate_power", "plot_power"]
