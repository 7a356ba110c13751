"""Measuring agents against the exact solver. `docs/guides/ground_truth.md` defines each measure."""

from experiments.ground_truth.examination import examine
from experiments.ground_truth.puzzles import generate_puzzles, read_puzzles

__all__ = ["examine", "generate_puzzles", "read_puzzles"]
