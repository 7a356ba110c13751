"""Comparing fitted models by their held-out likelihood, overall and in each condition."""

from experiments.comparison.conditions import ConditionComparison, compare_by_condition
from experiments.comparison.plot import draw_comparison, draw_comparison_by_condition
from experiments.comparison.run import Comparison, compare

__all__ = [
    "Comparison",
    "ConditionComparison",
    "compare",
    "compare_by_condition",
    "draw_comparison",
    "draw_comparison_by_condition",
]
