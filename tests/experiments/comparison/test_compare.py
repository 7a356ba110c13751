"""The paired comparison of models."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from experiments.comparison import compare
from fourinarow_env import InputError

NLL_OFFSETS = {"main": 0, "no_three": 0.2, "=mine$": -0.03}


def make_fits(participant_count=12):
    rng = np.random.default_rng(0)
    baseline_nlls = rng.normal(2, 0.3, participant_count)
    return pd.DataFrame(
        {
            "participant": f"p{participant_index}",
            "condition": condition,
            "fold": fold,
            "model": model,
            "chance_nll": 3.2,
            "test_nll": baseline_nlls[participant_index] + nll_offset + rng.normal(0, 0.05),
        }
        for model, nll_offset in NLL_OFFSETS.items()
        for participant_index in range(participant_count)
        for condition in ("early", "late")
        for fold in (1, 2)
    )


def make_fits_with_infinite_nll():
    """Return fits in which one test NLL of `no_three` is infinite."""
    fits = make_fits()
    fits.loc[50, "test_nll"] = np.inf
    return fits


def test_differences_match_paired_t_test_over_participants():
    table = compare(make_fits()).table.set_index("model")
    participant_nlls = make_fits().pivot_table("test_nll", "participant", "model")
    assert table.index.tolist() == ["=mine$", "main", "no_three"]
    for model in ("=mine$", "no_three"):
        expected = stats.ttest_rel(participant_nlls[model], participant_nlls.main)
        row = table.loc[model]
        assert [row.low, row.high, row.p] == pytest.approx([*expected.confidence_interval(), expected.pvalue])
        assert row.nll == pytest.approx(participant_nlls[model].mean())
        assert row.better_for == (participant_nlls[model] < participant_nlls.main).sum()


def test_undefined_t_test_has_nan_p_value():
    table = compare(make_fits_with_infinite_nll()).table.set_index("model")
    columns = ["difference", "low", "high", "p"]
    np.testing.assert_equal(table.loc["main", columns].tolist(), [0, 0, 0, np.nan])
    np.testing.assert_equal(table.loc["no_three", columns].tolist(), [np.inf, np.nan, np.nan, np.nan])


def test_comparison_uses_only_folds_common_to_model_and_reference():
    fits = make_fits()
    is_common_fold = fits.participant.isin(["p0", "p1"]) & (fits.fold == 1)
    partial_fits = fits[(fits.model != "no_three") | is_common_fold]
    row = compare([partial_fits[:30], partial_fits[30:]]).table.set_index("model").loc["no_three"]
    expected_nlls = fits[is_common_fold].groupby("model").test_nll.mean()
    assert row.participants == 2
    assert row.fits == 4
    assert row.difference == pytest.approx(expected_nlls.no_three - expected_nlls.main)


@pytest.mark.parametrize("fits", [make_fits(), make_fits(participant_count=1), make_fits_with_infinite_nll()])
def test_save_writes_table_and_plot(tmp_path, fits):
    compare(fits).save(tmp_path)
    assert "'=mine$" in pd.read_csv(tmp_path / "comparison.csv").model.tolist()
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("fits", "message"),
    [
        (make_fits().assign(test_nll=np.nan), "no fit has a held-out score"),
        (make_fits().query("(model == 'main') == (fold == 1)"), "no other model was fitted on a fold"),
        (make_fits().query("model == 'main'"), "fits of main only"),
        (pd.concat([make_fits(), make_fits()[:1]]), "row 144: another fit has the same"),
        (
            make_fits().assign(chance_nll=lambda fits: fits.chance_nll + (fits.index == 1)),
            "fold 2 of participant p0 differs",
        ),
    ],
)
def test_incomparable_fits_are_rejected(fits, message):
    with pytest.raises(InputError, match=message):
        compare(fits)
