"""Comparison of planning depth with the authors' `compute_planning_depth`, built with the geometric budget.

`planning_depths.json` has the `boards` of 16 simulated games. Each of its `cases` has the `mean_depth` that their
program measured in `samples` searches per board, and the `standard_error` of that mean for these boards.
"""

import functools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from agents import Cognitive
from agents.cognitive import read_searches

MEASUREMENTS = json.loads((Path(__file__).parent / "planning_depths.json").read_text())
CASES = MEASUREMENTS["cases"]
SAMPLE_COUNT = 60
TOLERANCE_PLIES = 0.3


@functools.cache
def measure_depth_difference(case_index):
    """Return our mean depth minus the authors' for `CASES[case_index]`, and the standard error of that difference."""
    case = CASES[case_index]
    boards = np.array(MEASUREMENTS["boards"])
    depths = read_searches(Cognitive(**case["parameters"]), boards, SAMPLE_COUNT, seed=case_index).depths
    variance = depths.var(axis=1, ddof=1).mean() / depths.size
    return depths.mean() - case["mean_depth"], np.sqrt(variance + case["standard_error"] ** 2)


@pytest.mark.parametrize("case_index", range(len(CASES)))
def test_mean_depth_matches_authors_program(case_index):
    difference, standard_error = measure_depth_difference(case_index)
    assert abs(difference) <= min(TOLERANCE_PLIES, 4 * standard_error)


def test_depth_differences_are_consistent_with_sampling_error():
    differences = [measure_depth_difference(case_index) for case_index in range(len(CASES))]
    z_scores = np.array([difference / standard_error for difference, standard_error in differences if standard_error])
    assert stats.chi2.sf((z_scores**2).sum(), len(z_scores)) > 0.001
