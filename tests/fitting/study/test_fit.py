"""`fit`: folds, fixed parameters, several models, worker processes and invalid arguments."""

import dataclasses
import importlib

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import fitting
from agents import Cognitive, Random
from fitting import Model, Parameter
from fitting.data.trials import ParticipantCondition
from fitting.execution import open_executor
from fitting.inference import IbsSearchEngine
from fitting.study.tasks import Task
from fourinarow_env import InputError
from tests.fitting.fit_helpers import FAST_SETTINGS, SAMPLED_MODEL, TRIALS, compute_exact_nll, run_fit
from tests.helpers import CENTRAL_MODEL, CentralPolicy, NeverCentrePolicy, simulate_trials

NEVER_CENTRE_MODEL = dataclasses.replace(CENTRAL_MODEL, policy=NeverCentrePolicy)


def test_test_fold_is_scored_but_does_not_affect_parameters():
    trials = TRIALS.select("a")
    is_held_out = trials.folds == 2
    fit = run_fit(trials=trials, fold=2).iloc[0]
    assert fit.train_moves == (~is_held_out).sum()
    assert fit.test_moves == is_held_out.sum()
    assert fit.test_nll == pytest.approx(compute_exact_nll([fit.centre_weight, fit.right_weight], trials[is_held_out]))

    random_moves = Random().sample(trials.boards, np.arange(len(trials)))
    modified_trials = dataclasses.replace(trials, moves=np.where(is_held_out, random_moves, trials.moves))
    modified_fit = run_fit(trials=modified_trials, fold=2).iloc[0]
    for column in ("centre_weight", "right_weight", "train_nll"):
        assert modified_fit[column] == fit[column]
    assert modified_fit.test_nll > fit.test_nll


def test_cross_validation_holds_out_each_move_once_per_condition():
    conditions = np.where(np.arange(len(TRIALS)) < 100, "early", "late").astype(object)
    trials = dataclasses.replace(TRIALS, conditions=conditions, folds=None)
    fits = run_fit(trials=trials, cv=True, fixed={"centre_weight": 1, "right_weight": 0})
    expected_keys = [
        [participant, condition, fold]
        for participant in "ab"
        for condition in ("early", "late")
        for fold in range(1, 6)
    ]
    assert fits[["participant", "condition", "fold"]].to_numpy().tolist() == expected_keys
    assert fits.test_nll @ fits.test_moves == pytest.approx(len(trials) * compute_exact_nll([1, 0], trials))


def test_fit_depends_on_seed_but_not_on_jobs_or_other_participants():
    fixed = vars(Cognitive(stop_probability=0.3, lapse_rate=0.3)).copy()
    del fixed["w_center"]
    model = fitting.MAIN.fix(**fixed)

    def fit_last_participant(**options):
        return run_fit(model, TRIALS[:60], **options).drop(columns="seconds").iloc[-1].rename(None)

    expected = fit_last_participant(participants=["b"])
    pd.testing.assert_series_equal(fit_last_participant(jobs=2), expected, check_exact=True)
    pd.testing.assert_series_equal(fit_last_participant(participants=["b"], jobs=2), expected, check_exact=True)
    assert fit_last_participant(participants=["b"], seed=1).w_center != expected.w_center


def test_parameter_on_bound_is_reported():
    model = Model("narrow", CentralPolicy, [Parameter("centre_weight", 0, 0.3), Parameter("right_weight", -1, 1)])
    assert run_fit(model, participants=["a"]).on_bound[0] == "centre_weight"


def test_fit_of_random_moves_does_not_beat_chance():
    assert not run_fit(trials=simulate_trials(Random(), games=8), participants=["a"]).beats_chance[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"participants": ["z"]}, "unknown participant 'z'; choose from a, b"),
        ({"fold": 9}, "unknown fold 9"),
        ({"fold": 1, "cv": True}, "not both"),
        ({"fixed": {"depth": 1}}, "unknown parameter 'depth'"),
        ({"model": "main", "fixed": {"drop_rate": 2}}, "drop_rate must be between 0 and 1"),
        ({"model": "mian"}, "unknown model 'mian'"),
        ({"model": Model("m", CentralPolicy, [Parameter("seconds", 0, 1)])}, "column of fits.csv"),
        ({"model": Model("m", CentralPolicy, [Parameter("absent", 0, 1)])}, "unexpected keyword argument 'absent'"),
        ({"model": Model("m", lambda board, rng, x: board.legal_moves[0], [Parameter("x", 0, 1)])}, "never plays"),
        ({"model": NEVER_CENTRE_MODEL}, "square 13: its probability is 0"),
        ({"trials": TRIALS[:1], "cv": True}, "nothing to fit"),
        ({"seed": -1}, "seed"),
        ({"settings": "fast"}, "unknown effort 'fast'; choose from quick, default, thorough"),
    ],
)
def test_invalid_arguments_raise_input_error(options, message):
    with pytest.raises(InputError, match=message):
        run_fit(**options)


def test_impossible_test_move_gives_infinite_nll(capsys):
    trials = dataclasses.replace(TRIALS, folds=np.where(TRIALS.moves == 13, 1, 2))
    fits = run_fit(NEVER_CENTRE_MODEL, trials, fold=1, fixed={"right_weight": 0}, progress=True)
    assert fits.test_nll.tolist() == [np.inf, np.inf]
    assert np.isfinite(fits.train_nll).all()
    assert "never makes one of the moves" in capsys.readouterr().err


@pytest.mark.slow
def test_workers_use_reloaded_module(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for sign, expected_weight in (("", -0.2), ("-", 0.2)):
        (tmp_path / "edited_model.py").write_text(
            "from tests.helpers import CentralPolicy\n"
            f"def build_policy(centre_weight, right_weight): return CentralPolicy(centre_weight, {sign}right_weight)"
        )
        module = importlib.reload(importlib.import_module("edited_model"))
        model = dataclasses.replace(CENTRAL_MODEL, policy=module.build_policy)
        fits = run_fit(model, fixed={"centre_weight": 0.8}, jobs=2)
        assert fits.right_weight.tolist() == pytest.approx([expected_weight] * 2, abs=0.15)


@pytest.mark.parametrize("core_count", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_progress_increments_sum_to_fit_count(core_count):
    engine = IbsSearchEngine(FAST_SETTINGS)
    tasks = [
        Task(
            ParticipantCondition(participant, ""),
            None,
            TRIALS.select(participant)[:15],
            SAMPLED_MODEL,
            engine,
            FAST_SETTINGS,
            0,
        )
        for participant in "ab"
    ]
    fits = []
    increments = []
    with open_executor(core_count, None) as executor:
        executor.run_jobs(tasks, lambda task, fit: fits.append(fit), increments.append)
    assert len(fits) == 2
    assert sum(increments) == pytest.approx(2)
    assert max(increments) < 0.5


def test_models_share_folds_and_fixed_applies_to_models_with_that_parameter():
    reduced_model = CENTRAL_MODEL.vary("reduced", remove=["right_weight"])
    trials = dataclasses.replace(TRIALS, folds=None)
    models = [CENTRAL_MODEL, reduced_model, "chance"]
    fits = run_fit(models, trials, participants=["a"], fold=1, fixed={"right_weight": 0}).set_index("model")
    assert fits.test_moves.nunique() == fits.chance_nll.nunique() == 1
    assert fits.test_nll["central"] == pytest.approx(fits.test_nll["reduced"], abs=1e-3)
    assert fits.test_nll["chance"] > fits.test_nll["reduced"]
    assert fits.right_weight.isna().to_dict() == {"central": False, "chance": True, "reduced": True}


def test_tied_parameters_are_optimised_together():
    trials = TRIALS.select("a")
    fit = run_fit(trials=trials, fixed={"right_weight": "centre_weight"}).iloc[0]
    expected = optimize.minimize_scalar(lambda weight: compute_exact_nll([weight, weight], trials))
    assert fit.centre_weight == fit.right_weight == pytest.approx(expected.x, abs=0.01)
