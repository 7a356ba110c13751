"""Reading and writing priors, and widening intervals."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fitting
from fitting.models.distributions import GaussianDistribution
from fitting.models.priors import StoredPrior, make_priors_frame, read_priors
from fourinarow_env import InputError
from tests.helpers import CENTRAL_MODEL


def test_most_specific_row_takes_precedence():
    table = pd.DataFrame(
        [
            ("", 1, "w_three", 1, 2),
            ("main:w_four=9", None, "w_center", 3, 4),
            ("main", None, "w_center", 5, 6),
            ("", None, "w_three", 7, 8),
        ],
        columns=["model", "fold", "parameter", "low", "high"],
    )
    priors = read_priors(table, fitting.find_model("main:w_four=9"))
    lower_bounds = [{name: low for name, (low, *_) in priors.get_ranges(fold).items()} for fold in (1, 2)]
    assert lower_bounds == [{"w_three": 1, "w_center": 3}, {"w_three": 7, "w_center": 3}]


def test_prior_round_trips_through_shuffled_table():
    factor = np.random.default_rng(0).normal(size=(10, 10))
    expected = GaussianDistribution(fitting.MAIN.free, np.zeros(10), factor @ factor.T / 30)
    table = make_priors_frame({("main", None): StoredPrior(expected.to_ranges(), "")}).sample(frac=1, random_state=0)
    actual = GaussianDistribution.from_ranges(fitting.MAIN.free, read_priors(table, fitting.MAIN).get_ranges(3))
    np.testing.assert_allclose(actual.mean, expected.mean, atol=1e-9)
    np.testing.assert_allclose(actual.covariance, expected.covariance, atol=1e-9)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("depth,1,2", "line 2: main has no parameter 'depth'"),
        ("drop_rate,0.3,0.1", "line 2: low must be below high"),
        ("lapse_rate,0,0.1", "line 2: .* above 0"),
        ("drop_rate,10,30", "line 2: drop_rate is fitted between 0 and 1"),
        ("drop_rate,0.2,0.2000001", "line 2: this range is too narrow"),
        ("drop_rate,0,1\nDrop_Rate,0,1", "line 3: Drop_Rate has a prior already"),
        ("drop_rate,0,x", "line 2: high is 'x'"),
        ("drop_rate,0,1,,\nw_three,0,1,1.5,", "line 3: w_three and drop_rate need one correlation"),
        ("drop_rate,0,1,,\nw_three,0,1,0.9,\nw_four,0,1,0.9,-0.9", "correlations contradict"),
    ],
)
def test_invalid_prior_error_names_file_and_line(tmp_path, rows, message):
    has_correlations = rows.count(",") > 4
    header = "parameter,low,high,drop_rate,w_three" if has_correlations else "parameter,low,high"
    path = tmp_path / "prior.csv"
    path.write_text(f"{header}\n{rows}\n")
    with pytest.raises(InputError, match=rf"prior\.csv.*{message}"):
        read_priors(path, fitting.MAIN)


def test_packaged_prior_applies_only_to_its_models():
    assert read_priors("humans", fitting.MAIN).get_ranges(None).keys() == set(fitting.MAIN.parameter_names)
    with pytest.raises(InputError, match=r"is for .*main.*, not for central"):
        read_priors("humans", CENTRAL_MODEL)


@pytest.mark.parametrize(
    ("filename", "message"),
    [
        ("model.csv", "line 3: model is 'mian' .did you mean 'main'"),
        ("correlation.csv", "line 1: unknown column 'droprate' .did you mean 'drop_rate'"),
    ],
)
def test_mistyped_name_is_rejected(filename, message):
    with pytest.raises(InputError, match=f"{filename}, {message}"):
        read_priors(Path(__file__).parents[2] / "cases" / "prior_typos" / filename, fitting.MAIN)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("drop_rate", 0.5, "correlation with drop_rate, which has no row"),
        ("w_three", 0.5, "with itself is 1"),
        ("folds", 1, "unknown column 'folds'"),
        ("model", "main:wfour=9", "row 0: .*wfour"),
    ],
)
def test_cell_that_would_be_ignored_is_rejected(column, value, message):
    with pytest.raises(InputError, match=message):
        read_priors(pd.DataFrame([{"parameter": "w_three", "low": 1, "high": 4, column: value}]), fitting.MAIN)


def test_notes_and_rows_of_other_models_are_accepted():
    table = pd.DataFrame({"model": ["main", "no_tree", "custom"], "parameter": "w_three", "low": 1, "high": 4})
    assert read_priors(table.assign(notes="pilot"), fitting.MAIN, ["custom"]).get_ranges(None) == {"w_three": [1, 4]}
    assert read_priors(table.assign(learnt_from="a_b"), fitting.MAIN).get_ranges(None) == {"w_three": [1, 4]}
