"""How an agent's play changes over a training run, beside people's.

`docs/guides/trajectory.md` defines each measure.
"""

from experiments.trajectory.run import Trajectory, measure_trajectory

__all__ = ["Trajectory", "measure_trajectory"]
