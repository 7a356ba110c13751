import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fitting
from experiments import analysis
from tests.experiments.analysis.helpers import TRIALS


@pytest.fixture
def rated_metrics():
    """40 participants in 3 sessions. `tree_size` increases by 7 per session, and determines `elo` up to an offset."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"participant": np.arange(120) // 3, "session": np.arange(120) % 3})
    table["condition"] = "day " + (table.session + 9).astype(str)
    table["tree_size"] = rng.normal(50 + 7 * table.session + table.participant)
    table["drop_rate"] = rng.random(120)
    table["elo"] = 3 * table.tree_size + np.where(table.session == 2, 40, 0)
    return table


def test_trends_match_participant_regressions(rated_metrics):
    trends = analysis.trends(rated_metrics, ["tree_size", "drop_rate"])
    slopes = rated_metrics.groupby("participant").tree_size.apply(lambda sizes: np.polyfit(range(3), sizes, 1)[0])
    assert trends.slope.tree_size == pytest.approx(slopes.mean())
    assert trends.p.tree_size == pytest.approx(stats.ttest_1samp(slopes, 0).pvalue)
    assert trends.p.drop_rate > 0.05


def test_trends_accept_missing_values_and_numeric_conditions():
    table = pd.DataFrame(
        {
            "participant": ["a", "a", "a", "b", "b", "b", "c"],
            "condition": [0.25, 0.5, 0.75, 0.25, 0.5, 0.75, 0.5],
            "metric": [1, 2, np.nan, 1, np.nan, 3, 9],
        }
    )
    trends = analysis.trends(table, ["metric"])
    assert trends.loc["metric", ["slope", "error", "people"]].tolist() == [1, 0, 2]


def test_mediation_residuals_equal_the_unmediated_offset(rated_metrics):
    means = analysis.mediation(rated_metrics, ["tree_size"])
    residuals = means.elo - means.predicted
    assert residuals[["day 9", "day 10", "day 11"]].tolist() == pytest.approx([-40 / 3, -40 / 3, 80 / 3])


def test_rate_participants_ranks_the_stronger_player_higher():
    ratings = analysis.rate_participants(fitting.trials_frame(TRIALS)).set_index("participant")
    assert ratings.elo.deep > ratings.elo.shallow
    assert ratings.games.tolist() == [14, 14]


def test_rate_participants_treats_trials_and_tables_identically():
    expected_ratings = analysis.rate_participants(fitting.trials_frame(TRIALS))
    pd.testing.assert_frame_equal(analysis.rate_participants(TRIALS), expected_ratings)
