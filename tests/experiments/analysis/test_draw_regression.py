"""Regression on joint posterior draws, against classical tests and on the designs that would bias it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.analysis.draw_regression import regress_draws

PARTICIPANTS = pd.Index(np.arange(12).repeat(2))
IS_POST = np.tile([0.0, 1.0], 12)


def test_one_draw_gives_paired_t_test():
    rng = np.random.default_rng(0)
    values = 3 * rng.standard_normal(12)[PARTICIPANTS] + 0.5 * IS_POST + rng.standard_normal(24)
    _, effect = regress_draws(values[:, None], IS_POST[:, None], PARTICIPANTS)
    expected = stats.ttest_rel(values[1::2], values[::2])

    assert (effect.low, effect.high) == pytest.approx(expected.confidence_interval(), abs=1e-4)
    assert effect.p == pytest.approx(expected.pvalue)


def test_error_that_all_participants_share_widens_interval():
    shared_errors = stats.norm.ppf((np.arange(400) + 0.5) / 400)
    _, effect = regress_draws(IS_POST[:, None] * (1 + shared_errors), IS_POST[:, None], PARTICIPANTS)

    assert (effect.low, effect.estimate, effect.high) == pytest.approx((1 - 1.96, 1, 1 + 1.96), abs=0.03)


def test_dropout_of_weak_participants_is_not_an_effect():
    values = PARTICIPANTS.to_numpy() + 0.1 * np.random.default_rng(0).standard_normal(24)
    is_present = (IS_POST == 0) | (PARTICIPANTS >= 6)  # the conditions' means then differ by 3
    _, effect = regress_draws(values[is_present, None], IS_POST[is_present, None], PARTICIPANTS[is_present])

    assert effect.estimate == pytest.approx((values[13::2] - values[12::2]).mean(), abs=0.01)


def test_repeated_rows_do_not_narrow_interval_of_covariate():
    rng = np.random.default_rng(0)
    ages = rng.uniform(20, 60, (12, 1))
    values = 0.1 * ages + rng.standard_normal((12, 1))
    _, single = regress_draws(values, ages, pd.RangeIndex(12))
    _, repeated = regress_draws(values[PARTICIPANTS], ages[PARTICIPANTS], PARTICIPANTS)

    assert repeated == pytest.approx(single, abs=1e-5)
    assert single.estimate == pytest.approx(stats.linregress(ages[:, 0], values[:, 0]).slope, abs=1e-5)


def test_small_variable_group_gives_nominal_false_positive_rate():
    rng = np.random.default_rng(0)
    is_patient = np.arange(20)[:, None] < 5
    samples = np.where(is_patient, 3, 1) * rng.standard_normal((200, 20, 1))
    p_values = np.array([regress_draws(values, is_patient, pd.RangeIndex(20))[1].p for values in samples])

    assert (p_values < 0.05).mean() < 0.1  # ordinary least squares gives 0.22
