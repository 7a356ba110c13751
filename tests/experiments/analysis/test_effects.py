"""Regression from moves to effects, for a model whose exact likelihood makes the fit fast."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import fitting
from experiments import analysis
from experiments.cli.commands.effects import write_effects
from experiments.report.effects import build_effects_section
from experiments.report.sections import FIGURE_NAMES
from fourinarow_env import InputError
from tests.helpers import CENTRAL_MODEL, CentralPolicy, simulate_trials

MODEL_NAME = "tests.helpers:CENTRAL_MODEL"
SETTINGS = fitting.Settings(
    scouting_evaluations=8, posterior_steps=4, population_rounds=2, population_sweeps=200, population_doublings=0
)
AGES = [20, 60, 30, 50, 40, 70]
PEOPLE = pd.DataFrame({"participant": [f"p{index}" for index in range(len(AGES))], "age": AGES})
FORMULAS = ["centre_weight ~ condition", "right_weight ~ age"]


def simulate_unit(index, condition, centre_weight, game_count):
    player = CentralPolicy(centre_weight, right_weight=(AGES[index] - 45) / 100)
    trials = simulate_trials(player, game_count, 100 * game_count + index, (f"p{index}", "other")).select(f"p{index}")
    return dataclasses.replace(trials, conditions=np.full(len(trials), condition, object))


TRIALS = fitting.Trials.join(
    [
        simulate_unit(index, *arguments)
        for index in range(len(AGES))
        for arguments in [("pre", 0.5, 12), ("post", 1.3, 4), ("unused", 0, 1)]
    ]
)


def run_fit(**options):
    defaults = {"prior": "population", "formula": FORMULAS, "covariates": PEOPLE, "shared": "right_weight"}
    options = {**defaults, "conditions": ["pre", "post"], **options}
    return fitting.fit(TRIALS, CENTRAL_MODEL, settings=SETTINGS, jobs=1, progress=False, **options)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    run_fit(out=directory)
    return directory


def test_effects_within_and_between_participants_are_recovered(directory):
    study = analysis.load_study(directory, model=CENTRAL_MODEL, progress=False)
    effects = analysis.estimate_effects(study, metrics=False)
    contrast, slope = effects.table.itertuples()

    assert effects.table.term.tolist() == ["condition[post - pre]", "age"]
    assert 0.3 < contrast.low < 0.8 < contrast.high < 1.3
    assert 0 < slope.low < 0.01 < slope.high < 0.02
    assert (effects.medians.right_weight.groupby("participant").std() < 1e-9).all()


def test_command_writes_table_and_figures(directory, capsys):
    write_effects(directory, [MODEL_NAME], seed=0)

    table = pd.read_csv(directory / "effects.csv")
    assert table.columns[:5].tolist() == ["parameter", "term", "estimate", "low", "high"]
    assert "condition[post - pre]" in capsys.readouterr().out
    assert "<!-- pre -->" in (directory / "effects_by_participant.svg").read_text()


def test_report_has_section_with_effects(directory):
    study = analysis.load_study(directory, model=CENTRAL_MODEL, progress=False)
    section = build_effects_section(study, pd.DataFrame())

    assert section.table.parameter.tolist() == ["centre_weight", "right_weight"]
    assert {*section.figures} == {name for name in FIGURE_NAMES if name.startswith("effects")}


@pytest.mark.parametrize(
    ("joint_count", "message"), [(3, "only 3 of 12 fits are in the joint posterior"), (0, "under --prior population")]
)
def test_error_names_fallback_if_too_few_fits_are_joint(directory, joint_count, message):
    study = analysis.load_study(directory, model=CENTRAL_MODEL, progress=False)
    for unit in list(study.fits)[joint_count:]:
        study.fits[unit] = [dataclasses.replace(fit, draws=None, is_joint=False) for fit in study.fits[unit]]

    with pytest.raises(InputError, match=f"{message}.*falls back to IBS.*--engine ibs"):
        analysis.estimate_effects(study, metrics=False)


def test_study_resumes_only_with_same_covariates(directory):
    assert len(run_fit(out=directory, covariates=PEOPLE[::-1])) == 2 * len(AGES)
    with pytest.raises(InputError, match=r"different study.*formulas"):
        run_fit(out=directory, covariates=PEOPLE.assign(age=AGES[::-1]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "reference"}, "require --prior population"),
        ({"conditions": ["pre", "Post"]}, "condition 'Post'"),
        ({"conditions": "pre"}, "need a participant with moves in several conditions"),
        ({"covariates": None}, "a formula uses age"),
        ({"formula": ()}, "covariates need a formula"),
    ],
)
def test_invalid_design_is_refused_before_fitting(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_fit(out=tmp_path / "study", **options)
    assert not (tmp_path / "study").exists()


def test_point_estimates_have_no_effects():
    fits = pd.DataFrame([{"participant": "p0", "condition": "pre", "centre_weight": 1.0, "right_weight": 0.0}])
    study = analysis.load_study(fits, TRIALS, CENTRAL_MODEL, progress=False)

    with pytest.raises(InputError, match="under --prior population"):
        analysis.estimate_effects(study)
