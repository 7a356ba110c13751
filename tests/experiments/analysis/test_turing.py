"""The analysis of a Turing test, on simulated observers."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit

from experiments.analysis import analyse_turing_test
from experiments.analysis.clustered_estimates import estimate_logistic_slope, estimate_mean
from fitting.data import read_turing_judgements
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command


def make_judgements(observer_count=8, segment_count=6):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "observer": f"o{observer}",
            "segment": segment,
            "length": 1 + segment,
            "rating": rng.choice([10, 30, 50, 70, 90]),
            "is_human": segment % 2,
        }
        for observer, segment in itertools.product(range(observer_count), range(segment_count))
    )


def test_voting_rules_match_enumeration_of_tied_voters():
    judgements = make_judgements()
    segments = analyse_turing_test(judgements).segments
    for segment, rows in judgements.groupby("segment"):
        votes = np.where((rows.rating >= 50) == rows.is_human, 1, -1)
        weights = np.abs(rows.rating.to_numpy() - 50)
        panels = np.array(list(itertools.combinations(range(len(rows)), 5)))
        total_weights = weights[panels].sum(axis=1)
        panel_margins = votes[panels[total_weights == total_weights.max()]].sum(axis=1)
        expected = [np.heaviside(votes.sum(), 0.5), np.heaviside(votes @ weights, 0.5), np.mean(panel_margins > 0)]
        assert segments.loc[segment, ["majority", "weighted", "most_confident"]].tolist() == pytest.approx(expected)


def test_dispersion_matches_chi_square_test_of_homogeneity():
    test = analyse_turing_test(make_judgements())
    chi_square = stats.chi2_contingency(pd.crosstab(test.judgements.observer, test.judgements.correct))
    dispersion = test.summary.set_index("quantity").estimate.observer_dispersion
    assert dispersion == pytest.approx(chi_square.statistic / chi_square.dof)


def test_logistic_slope_on_binary_predictor_is_log_odds_ratio_with_woolf_error():
    counts = np.array([300, 100, 150, 450])
    slope = estimate_logistic_slope(np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts))
    assert slope.estimate == pytest.approx(logit(0.75) - logit(0.25))
    assert slope.error == pytest.approx(np.sqrt((1 / counts).sum()), rel=0.001)


def test_logistic_slope_is_nan_for_separable_outcomes_or_constant_predictor():
    assert np.isnan(estimate_logistic_slope([1, 2, 3, 4], [0, 0, 1, 1]).estimate)
    assert np.isnan(estimate_logistic_slope([1, 2, 3, 4], [1, 1, 1, 1], has_intercept=False).estimate)
    assert np.isnan(estimate_logistic_slope([2, 2, 2, 2], [0, 1, 0, 1]).estimate)


def test_clustered_error_includes_variance_of_both_crossed_factors():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 1)) + rng.normal(size=(1, 100)) + rng.normal(size=(100, 100))
    clusters = [pd.Series(indices.ravel()) for indices in np.indices(values.shape)]
    assert estimate_mean(values.ravel(), clusters).error == pytest.approx(np.sqrt(2 / 100), rel=0.15)


def test_headerless_layout_equals_named_columns(tmp_path):
    expected = read_turing_judgements(make_judgements())
    columns = expected.drop(columns="is_human").astype({"correct": int}).assign(timestamp=1485971046890)
    columns.to_csv(tmp_path / "turing.csv", header=False, index=False)
    pd.testing.assert_frame_equal(read_turing_judgements(tmp_path / "turing.csv"), expected)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("rating", 101, "row 7: rating must be from 0 to 100, got 101"),
        ("is_human", 2, "row 7: is_human must be 0 or 1"),
        ("is_human", 0, "^DataFrame row 7: the rows of segment 1 disagree"),
        ("length", 9, "^DataFrame row 7: segment 1 has another length"),
        ("observer", "o0", "row 7: observer o0 has already judged segment 1"),
    ],
)
def test_invalid_row_is_located(column, value, message):
    judgements = make_judgements()
    judgements.loc[7, column] = value
    with pytest.raises(InputError, match=message):
        read_turing_judgements(judgements)


def test_ratings_on_another_scale_are_rejected():
    with pytest.raises(InputError, match=r"the highest rating is 0\.9"):
        read_turing_judgements(make_judgements().eval("rating = rating / 100"))


def test_published_results_are_reproduced(human_data):
    estimates = analyse_turing_test(human_data / "lab/turing.csv").summary.set_index("quantity").estimate
    assert round(estimates.accuracy, 3) == 0.554
    assert round(estimates.confidence_slope, 2) == 1.11
    assert round(estimates.weighted_accuracy, 3) == 0.611
    assert round(estimates.weighted_information, 4) == 0.0458


@pytest.mark.slow
def test_command_saves_tables_and_figure_for_single_observer(tmp_path):
    make_judgements(observer_count=1).to_csv(tmp_path / "judgements.csv", index=False)
    invoke_command("turing", tmp_path / "judgements.csv", "--out", tmp_path)
    assert len(pd.read_csv(tmp_path / "turing_segments.csv")) == 6
    assert (tmp_path / "turing.pdf").read_bytes().startswith(b"%PDF")
