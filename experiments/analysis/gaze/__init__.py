"""From an eye tracker's fixations to the dwell time on each square (thesis, section 3.4.1)."""

from experiments.analysis.gaze.dwell import Gaze, measure_gaze

__all__ = ["Gaze", "measure_gaze"]
