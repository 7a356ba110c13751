"""The comparison of models by condition."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.comparison import compare, compare_by_condition
from fitting.storage.directory_listing import is_study_output
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command

NLL_OFFSETS = {
    "pre": {"main": 0, "a": 0.1, "b": 0.2, "c": 0.3},
    "post": {"main": 0, "a": -0.1, "b": 0.2, "c": 0.3},
}


def make_fits():
    """Return fits in which each participant has an offset for each model, which is common to both conditions."""
    rng = np.random.default_rng(0)
    participant_offsets = rng.normal(0, 0.03, (10, 4))
    return pd.DataFrame(
        {
            "participant": f"p{participant_index}",
            "condition": condition,
            "fold": 1,
            "model": model,
            "test_nll": 2 + offset + participant_offsets[participant_index, model_index] + rng.normal(0, 0.01),
        }
        for condition, offsets in NLL_OFFSETS.items()
        for model_index, (model, offset) in enumerate(offsets.items())
        for participant_index in range(10)
    )


def get_differences(fits, condition):
    nlls = fits[fits.condition == condition].pivot(index="participant", columns="model", values="test_nll")
    return nlls.a - nlls.main


def test_each_condition_equals_comparison_of_its_fits():
    table = compare_by_condition(make_fits()).table
    expected = compare(make_fits().query("condition == 'post'")).table.set_index("model")
    actual = table[table.condition == "post"].drop(columns="condition").set_index("model")
    pd.testing.assert_frame_equal(actual, expected, check_like=True)


def test_contrast_within_participants_matches_paired_t_test():
    fits = make_fits()
    row = compare_by_condition(fits).contrasts.set_index("model").loc["a"]
    expected = stats.ttest_rel(get_differences(fits, row.condition), get_differences(fits, row.other_condition))
    assert [row.low, row.high, row.p] == pytest.approx([*expected.confidence_interval(), expected.pvalue])


def test_contrast_between_participants_has_welch_standard_error():
    fits = make_fits().query("(condition == 'pre') == (participant < 'p4')")
    row = compare_by_condition(fits).contrasts.set_index("model").loc["a"]
    samples = get_differences(fits, row.condition), get_differences(fits, row.other_condition)
    t_statistic = stats.ttest_ind(*samples, equal_var=False).statistic
    assert row.p == pytest.approx(2 * stats.t.sf(abs(t_statistic), 3))


def test_rank_correlation_matches_spearman():
    row = compare_by_condition(make_fits()).rankings.iloc[0]
    expected = stats.spearmanr(*(list(offsets.values()) for offsets in NLL_OFFSETS.values())).statistic
    assert [row.correlation, row.low, row.high] == pytest.approx([expected] * 3)


def test_single_condition_is_rejected():
    with pytest.raises(InputError, match=r"2 conditions, got \['pre'\]"):
        compare_by_condition(make_fits().query("condition == 'pre'"))


@pytest.mark.slow
def test_command_handles_infinite_nll_and_missing_model(tmp_path):
    fits = make_fits().query("model != 'c' or condition == 'pre'").copy()
    fits.loc[15, "test_nll"] = np.inf
    fits.to_csv(tmp_path / "fits.csv", index=False)
    invoke_command("compare", tmp_path / "fits.csv", "--by-condition", "--out", tmp_path)
    contrasts = pd.read_csv(tmp_path / "comparison_contrasts.csv").set_index("model")
    assert contrasts.p.isna().to_dict() == {"a": True, "b": False}
    assert all(is_study_output(path) for path in tmp_path.iterdir())
