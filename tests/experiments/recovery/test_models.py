"""Model recovery."""

import pandas as pd
import pytest
from scipy import stats

import fitting
from experiments.recovery import recover_models
from experiments.recovery.models import compute_recovery_matrix
from fourinarow_env import InputError


def test_matrix_shares_ties_and_has_wilson_intervals():
    nlls = {"a": [(1, 2), (1, 3), (1, 2), (3, 2)], "b": [(2, 2), (2, 2), (2, 1), (2, 1)]}
    scores = pd.DataFrame(
        {"true_model": true_model, "player": player, "fitted_model": fitted_model, "test_nll": nll}
        for true_model, rows in nlls.items()
        for player, row in enumerate(rows)
        for fitted_model, nll in zip("ab", row, strict=True)
    )
    matrix = compute_recovery_matrix(scores)
    assert matrix.selected.tolist() == [0.75, 0.25, 0.25, 0.75]
    assert matrix.difference.tolist() == [0, 0.75, 0.5, 0]
    assert [matrix.low[0], matrix.high[0]] == pytest.approx(stats.binomtest(3, 4).proportion_ci(method="wilson"))


def test_single_model_and_existing_results_are_rejected(tmp_path):
    with pytest.raises(InputError, match="at least 2 different models"):
        recover_models(["main", "main"])
    (tmp_path / "model_recovery.csv").write_text("the user's table")
    with pytest.raises(InputError, match=r"contains model_recovery\.csv"):
        recover_models(["chance", "no_tree"], moves=3, players=1, out=tmp_path)


@pytest.mark.slow
def test_nested_model_is_selected_despite_fewer_parameters(tmp_path):
    settings = fitting.Settings(particles=64, final_repeats=10)
    options = {"prior": "published", "settings": settings, "jobs": 1, "progress": False, "out": tmp_path}
    matrix = recover_models(["chance", "main:stop_probability=1"], moves=40, players=3, **options).matrix
    assert matrix.selected.tolist() == [1, 0, 0, 1]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "model_recovery.csv"), matrix)
