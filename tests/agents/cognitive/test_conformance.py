"""Comparison with the authors' program, whose move counts on simulated positions are in `move_counts.json`."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import agents
from agents import Cognitive
from fourinarow_env import make_seeds, move_probabilities
from tests.helpers import compute_homogeneity_p_value

CASES = json.loads((Path(__file__).parent / "move_counts.json").read_text())
MAIN_CASES = ["main_typical", "main_shallow", "main_careless"]
VARIANT_CASES = list(CASES)[5:]
CASES_WITH_ITERATIONS = [name for name, case in CASES.items() if "mean_iterations" in case["positions"][0]]
SAMPLE_COUNT = 10_000


def parse_boards(case_name):
    positions = CASES[case_name]["positions"]
    return np.array([[int(position[colour][::-1], 2) for colour in ("black", "white")] for position in positions])


def compute_conformance_p_value(case_name, policy):
    counts = np.rint(SAMPLE_COUNT * move_probabilities(policy, parse_boards(case_name), SAMPLE_COUNT))
    expected_counts = [position["counts"] for position in CASES[case_name]["positions"]]
    return compute_homogeneity_p_value(counts, expected_counts)


@pytest.mark.parametrize("case_name", CASES)
def test_move_distribution_matches_authors_program(case_name):
    model = agents.make("cognitive", **CASES[case_name]["parameters"])
    assert compute_conformance_p_value(case_name, model) > 0.001


@pytest.mark.parametrize("case_name", VARIANT_CASES)
@pytest.mark.slow
def test_conformance_check_detects_missing_variant_rule(case_name):
    parameters = CASES[case_name]["parameters"]
    main_parameters = {name: value for name, value in parameters.items() if name in vars(Cognitive())}
    model = Cognitive(**{**CASES["main_shallow"]["parameters"], **main_parameters})
    assert compute_conformance_p_value(case_name, model) < 0.001


@pytest.mark.parametrize("case_name", MAIN_CASES)
@pytest.mark.slow
def test_conformance_check_detects_15_percent_parameter_error(case_name):
    model = Cognitive(**CASES[case_name]["parameters"])
    perturbed_model = dataclasses.replace(model, passive_scale=1.15 * model.passive_scale)
    assert compute_conformance_p_value(case_name, perturbed_model) < 0.001


@pytest.mark.parametrize("case_name", CASES_WITH_ITERATIONS)
def test_mean_iteration_count_matches_authors_program(case_name):
    case = CASES[case_name]
    sample_count = 3000
    boards = np.repeat(parse_boards(case_name), sample_count, axis=0)
    model = agents.make("cognitive", **case["parameters"])
    iteration_counts = model.count_iterations(boards, make_seeds(0, len(boards))).reshape(-1, sample_count)
    expected_means = np.array([position["mean_iterations"] for position in case["positions"]])
    rounding_variance = 0.01**2 / 12  # the expected means have two decimal places
    variances = iteration_counts.var(axis=1) * (1 / sample_count + 1 / case["samples"]) + rounding_variance
    chi_squared = ((iteration_counts.mean(axis=1) - expected_means) ** 2 / variances).sum()
    assert stats.chi2.sf(chi_squared, len(expected_means)) > 0.001
