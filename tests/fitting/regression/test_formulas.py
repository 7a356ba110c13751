"""Formulas, covariates and the predictors that they give."""

import numpy as np
import pandas as pd
import pytest

from fitting.data import ParticipantCondition
from fitting.regression import Design, make_design, make_predictor_blocks
from fourinarow_env import InputError

PARAMETERS = ["x", "y", "z"]
PEOPLE = "participant,age,group\n0,20,old\n1,31.5,new\n2,40,old\n3,55,new\n4,60,old\n"


def make_units(conditions=("pre", "post")):
    return [ParticipantCondition(str(index), condition) for index in range(5) for condition in conditions]


@pytest.fixture
def build_design(tmp_path):
    def build(*formulas, text=PEOPLE, shared=(), units=None, order=None, encoding="utf-8"):
        (tmp_path / "people.csv").write_text(text, encoding)
        return make_design(formulas, tmp_path / "people.csv", shared, units or make_units(), PARAMETERS, order)

    return build


def test_terms_name_both_levels_of_each_contrast(build_design):
    design = build_design("x ~ age + condition * group")

    assert design.terms.loc["3", "post"].to_dict() == {
        "age": 55,
        "condition[post - pre]": 1,
        "group[new - old]": 1,
        "condition[post - pre]:group[new - old]": 1,
    }


@pytest.mark.parametrize(
    ("formula", "conditions", "order", "expected_term", "expected_values"),
    [
        ("x ~ condition", ("pre", "post"), ["post", "pre"], "condition[pre - post]", [1, 0]),
        ("x ~ C(condition, levels=['post', 'pre'])", ("pre", "post"), None, "condition[pre - post]", [1, 0]),
        ("x ~ condition", ("10 s", "5 s"), None, "condition[10 s - 5 s]", [1, 0]),
        ("x ~ condition", ("1", "2"), None, "condition[2 - 1]", [0, 1]),
        ("x ~ number(condition)", ("day_10", "day_2"), None, "number(condition)", [10, 2]),
    ],
)
def test_conditions_are_ordered_only_by_number_or_on_request(
    build_design, formula, conditions, order, expected_term, expected_values
):
    terms = build_design(formula, units=make_units(conditions), order=order).terms

    assert terms.loc["0"].to_dict("list") == {expected_term: expected_values}


def test_saved_variant_of_table_gives_same_design(build_design):
    rows = PEOPLE.replace(",", ";").replace(".", ",").replace("age", "Age").replace("\n", "\r\n")
    text = f"Our people\r\n{rows}\r\n9;unknown;\r\n"  # participant 9 has no moves
    formula = "x ~ age + group"

    assert (
        build_design(formula, text=text, encoding="utf-16").compute_digest() == build_design(formula).compute_digest()
    )


def test_covariates_can_belong_to_conditions(build_design):
    terms = build_design("x ~ log(dose)", text="condition,dose\npost,100\npre,1\n").terms

    assert terms.loc["2"].iloc[:, 0].tolist() == pytest.approx([0, np.log(100)])


@pytest.mark.parametrize(
    ("formula", "old", "new", "message"),
    [
        ("x ~ age", "2,40", "2,4O", "line 4: age is '4O', not a number"),
        ("x ~ age", "2,40", "2,NA", "line 4: age is missing"),
        ("x ~ age", "2,40", "7,40", "people.csv has no row for participant '2'"),
        ("x ~ age", "2,40", "1,40", "line 4: participant '1' is in an earlier row too"),
        ("x ~ age", "participant", "id", "need a column participant"),
        ("x ~ group", "40,old", "40,Old", "line 4: group is 'Old', but 'old' in an earlier row"),
        ("x ~ group", "40,old", "40,odd", "depends on participant '2' alone"),
        ("x ~ group", "new", "old", "group is 'old' for every fit"),
        ("x ~ height", "", "", "line 1: missing column height"),
        ("x ~ age + I(2 * age)", "", "", "is constant or a combination of the earlier terms"),
        ("x ~ log(age - 20)", "", "", "is not finite"),
        ("x ~ age - 1", "", "", "must keep the intercept"),
        ("x ~ age + (1 | participant)", "", "", "random effects already"),
        ("x ~ number(condition)", "", "", "do not differ in just one number"),
        ("x ~ age +", "", "", "cannot evaluate"),
        ("x ~ lg(age)", "", "", "lg"),
        ("age", "", "", "must have the form"),
        ("planning_depth ~ age", "", "", 'write "all ~ age"'),
        ("x + x ~ age", "", "", "more than one formula"),
        ("z ~ condition", "", "", "z is shared between conditions"),
    ],
)
def test_invalid_input_names_its_cause(build_design, formula, old, new, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, text=PEOPLE.replace(old, new), shared=["z"])


def test_design_is_restored_from_its_units(build_design):
    design = build_design("x ~ age", "y ~ condition + group")
    restored = Design.from_unit_designs({unit: design.get_unit_design(unit) for unit in make_units()})

    pd.testing.assert_frame_equal(restored.covariates, design.covariates)
    pd.testing.assert_frame_equal(restored.terms, design.terms)
    assert restored.compute_digest() == design.compute_digest()


def get_projections(design, units):
    blocks = make_predictor_blocks(design, units, PARAMETERS)
    return {(*block.names, block.is_nuisance): block.columns @ block.columns.T for block in blocks}


def test_prior_does_not_depend_on_reference_level_or_units_of_covariate(build_design):
    units = make_units(("a", "b", "c"))
    first = get_projections(build_design("x ~ age * condition", units=units), units)
    second_design = build_design("x ~ I(12e3 * age - 5) * condition", units=units, order=["c", "a", "b"])

    for key, projection in get_projections(second_design, units).items():
        assert projection == pytest.approx(first[key], abs=1e-8)


def test_other_parameters_get_terms_as_nuisance_predictors(build_design):
    design = build_design("x ~ age + age:condition", shared=["z"])
    counts = {key: round(np.trace(matrix) / 10) for key, matrix in get_projections(design, make_units()).items()}

    # `x` lacks the condition, `y` has its own mean in each, and `z` is constant within a participant.
    assert counts == {("x", False): 2, ("x", True): 1, ("y", True): 2, ("z", True): 1}


@pytest.mark.parametrize(("unit_id", "row_id"), [("zo\u00eb", "zoe\u0308"), ("zoe\u0308", "zo\u00eb")])
def test_ids_match_in_either_unicode_normal_form(build_design, unit_id, row_id):
    units = [*make_units(), ParticipantCondition(unit_id, "pre")]
    design = build_design("x ~ age", text=f"{PEOPLE}{row_id},77,new\n", units=units)

    assert design.terms.loc[(unit_id, "pre"), "age"] == 77
