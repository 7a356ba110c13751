"""Running a parameter recovery."""

import numpy as np
import pandas as pd
import pytest

import fitting
from agents import Cognitive
from agents.pretrained.players import make_human
from experiments.recovery import recover
from fitting import Model, Parameter
from fourinarow_env import InputError
from tests.helpers import CENTRAL_MODEL, CentralPolicy

# The policy ignores the parameter `unused`, so that parameter is not identifiable from any number of moves.
MODEL = Model(
    "central_with_unused_parameter",
    lambda centre_weight, unused: CentralPolicy(centre_weight),
    [Parameter("centre_weight", 0.1, 3, log=True), Parameter("unused", 0, 1)],
)
FIXED_UNUSED_PARAMETER = {"unused": 0.5}


def run_recovery(moves=20, players=5, **options):
    return recover(moves, players, **{"model": MODEL, "jobs": 1, "progress": False, **options})


@pytest.mark.slow
def test_only_identifiable_parameter_is_recovered():
    recovery = run_recovery(200, 10)
    assert recovery.summary().verdict.tolist() == ["good", "not identifiable"]
    players = recovery.players
    assert (players.moves == 200).all()
    assert (players.fitted_nll <= players.true_nll + 1e-4).all()


@pytest.mark.slow
def test_recovery_resumes_with_additional_sample_size(tmp_path, capsys):
    initial_players = run_recovery(out=tmp_path, fixed=FIXED_UNUSED_PARAMETER).players
    extended_players = run_recovery([20, 30], out=tmp_path, fixed=FIXED_UNUSED_PARAMETER, progress=True).players
    assert "5 pending, 5 already saved" in capsys.readouterr().err
    pd.testing.assert_frame_equal(extended_players[:5], initial_players)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "recovery.csv"), extended_players)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary[["moves", "parameter"]].to_numpy().tolist() == [[20, "centre_weight"], [30, "centre_weight"]]
    assert (tmp_path / "recovery.png").read_bytes().startswith(b"\x89PNG")
    assert (initial_players.true_unused == 0.5).all()


def test_population_table_provides_true_parameters(tmp_path):
    population = pd.DataFrame({"participant": ["only"], "centre_weight": [0.7], "unused": [0.2]})
    recovery = run_recovery(population=population, fixed=FIXED_UNUSED_PARAMETER, out=tmp_path)
    assert recovery.players.true_centre_weight.tolist() == [0.7] * 5
    assert recovery.players.fitted_centre_weight.nunique() == 5  # the players' games have different seeds
    assert recovery.summary().verdict.tolist() == ["same in every player"]


def test_default_population_of_main_model_is_packaged_players():
    fixed = {**vars(make_human(0)), "stop_probability": 1, "lapse_rate": 0.5}
    del fixed["w_center"]
    minimal_settings = fitting.Settings(scouting_evaluations=1, approach_evaluations=1, repeats=1)
    true_values = set(run_recovery(model="main", fixed=fixed, settings=minimal_settings).players.true_w_center)
    assert len(true_values) == 5
    assert true_values < {make_human(index).w_center for index in range(40)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"players": 4}, "players"),
        ({"moves": 0}, "moves"),
        ({"moves": []}, "from 1 to"),
        ({"moves": 10**8}, "from 1 to 10,000,000"),
        ({"fixed": {"centre_weight": 1, "unused": 0}}, "nothing to recover"),
        ({"population": pd.DataFrame({"participant": [1], "centre_weight": [1]})}, "unused"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        run_recovery(**options)


def test_unmanaged_file_is_not_overwritten(tmp_path):
    (tmp_path / "summary.csv").write_text("user data")
    with pytest.raises(InputError, match=r"summary\.csv, which this recovery would overwrite"):
        run_recovery(out=tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "user data"


@pytest.mark.slow
def test_posterior_intervals_have_nominal_coverage_under_prior():
    centre_weights = np.random.default_rng(0).normal(1, 0.3, 60)
    recovery = run_recovery(
        moves=40,
        players=60,
        model=CENTRAL_MODEL,
        population=pd.DataFrame({"participant": range(60), "centre_weight": centre_weights, "right_weight": 0}),
        fixed={"right_weight": 0},
        prior={"centre_weight": (0.5, 1.5)},
        settings="quick",
    )
    assert recovery.summary().covered.tolist() == pytest.approx([0.9], abs=0.09)


def test_recovery_under_prior_includes_search_effect():
    model = fitting.Model("depth", Cognitive, [fitting.Parameter("stop_probability", 0.2, 1)])
    recovery = run_recovery(moves=20, players=5, model=model, prior={"stop_probability": (0.3, 0.8)}, settings="quick")
    players = recovery.players
    assert "search_effect" in recovery.summary().parameter.tolist()
    assert (players.search_effect_low < players.search_effect_high).all()
    assert players.true_search_effect.corr(players.true_stop_probability) < -0.9
