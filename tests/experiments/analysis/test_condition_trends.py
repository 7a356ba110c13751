"""Trends in estimates that a population prior has pooled."""

import numpy as np
import pandas as pd
import pytest

from experiments import analysis
from fitting.models import Draws
from fourinarow_env import InputError


def make_pooled_metrics(effect, effect_sd):
    """Give 30 participants the same uncertain effect, as shrinkage does."""
    rng = np.random.default_rng(0)
    shared_effects = rng.normal(effect, effect_sd, (1, 400))
    rows = []
    for participant in range(30):
        for condition in range(2):
            values = 5 + condition * shared_effects + rng.normal(0, 0.1, shared_effects.shape)
            draws = Draws({"planning_depth": values})
            rows.append((str(participant), str(condition), values.mean(), True, draws))
    return pd.DataFrame(rows, columns=["participant", "condition", "planning_depth", "pooled", "draws"])


def test_shared_uncertainty_is_not_reported_as_effect():
    metrics = make_pooled_metrics(effect=0.5, effect_sd=1)
    trend = analysis.trends(metrics, ["planning_depth"]).iloc[0]
    naive_trend = analysis.trends(metrics.drop(columns=["pooled", "draws"]), ["planning_depth"]).iloc[0]

    assert naive_trend.p < 1e-9
    assert trend.p > 0.5
    assert trend.error == pytest.approx(1, rel=0.1)


def test_certain_effect_is_significant():
    trend = analysis.trends(make_pooled_metrics(effect=0.5, effect_sd=0.05), ["planning_depth"]).iloc[0]

    assert trend.slope == pytest.approx(0.5, abs=0.02)
    assert trend.p < 1e-6


def test_pooled_estimates_without_draws_are_rejected():
    with pytest.raises(InputError, match="requires their draws"):
        analysis.trends(make_pooled_metrics(0.5, 1).drop(columns="draws"), ["planning_depth"])


def test_fit_outside_population_is_omitted(capsys):
    metrics = make_pooled_metrics(0.5, 0.05)
    metrics.loc[0, "draws"] = None

    assert analysis.trends(metrics, ["planning_depth"]).people.tolist() == [29]
    assert "omits 1 fits" in capsys.readouterr().err


@pytest.mark.parametrize("labels", [("pre", "post"), ("a1", "b2"), ("day 1 run 2", "day 2 run 1"), ("5 s", "none")])
def test_labels_without_order_require_one(labels):
    table = pd.DataFrame({"participant": list("aabb"), "condition": labels * 2, "metric": [0, 1, 0, 3]})

    assert analysis.trends(table, ["metric"], order=labels).slope.tolist() == [2]
    with pytest.raises(InputError, match="no order"):
        analysis.trends(table, ["metric"])
