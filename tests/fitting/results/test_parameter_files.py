import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitting
from agents import Cognitive, Variant
from experiments.conversion import convert
from experiments.players import find_agent, find_group
from fitting.results import encode_parameters, read_fitted_rows
from fourinarow_env import InputError

MAIN_PARAMETERS = {  # in the column order of a 10-column file
    "pruning_threshold": 3,
    "stop_probability": 0.03,
    "drop_rate": 0.2,
    "lapse_rate": 0.05,
    "passive_scale": 0.5,
    "w_center": 0.8,
    "w_connected": 1,
    "w_unconnected": 0.4,
    "w_three": 3.5,
    "w_four": 10,
}
SHORT_ROW = list(MAIN_PARAMETERS.values())


def make_long_row(
    stopping_threshold=10000, opponent_scale=1, orientation_scales=(1, 1, 1, 1), w_triangle=0, drop_rates=(0.2,) * 17
):
    """Return 58 numbers. The defaults encode `MAIN_PARAMETERS`."""
    pattern_weights = SHORT_ROW[6:]
    active_weights = [weight * scale for scale in orientation_scales for weight in pattern_weights] + [w_triangle]
    passive_weights = [weight / 2 for weight in active_weights]
    return [stopping_threshold, 3, 0.03, 0.05, opponent_scale, 1, 0.8, *active_weights, *passive_weights, *drop_rates]


def write_parameter_file(directory, rows, delimiter="\t", header=""):
    path = directory / "params.txt"
    path.write_text(header + "".join(delimiter.join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("row", [SHORT_ROW, make_long_row()])
def test_model_option_selects_interpretation_of_columns(tmp_path, row):
    path = write_parameter_file(tmp_path, [row], delimiter=",", header="theta,gamma\n")
    assert find_agent(f"{path}:model=main") == Cognitive(*SHORT_ROW)
    fixed_iterations = find_agent(f"{path}:model=fixed_iterations")
    assert fixed_iterations.iterations == 34
    assert fixed_iterations.w_three == 3.5
    assert fixed_iterations.drop_rate == 0.2
    tile_dropping = find_agent(f"{path}:model=tile_dropping")
    assert tile_dropping.tile_drop_rate == 0.2
    assert tile_dropping.drop_rate == 0
    with pytest.raises(InputError, match="does not specify which program wrote it"):
        find_agent(str(path))


@pytest.mark.parametrize(
    ("overrides", "model_name", "extra_parameters"),
    [
        ({"stopping_threshold": 50}, "stopping_rule", {"stopping_threshold": 50}),
        ({"opponent_scale": 1.5}, "opponent_scaling", {"opponent_scale": 1.5}),
        ({"w_triangle": 1.25}, "triangle", {"w_triangle": 1.25}),
        ({"orientation_scales": (1, 2, 0.5, 0.5)}, "orientation_weights", {"vertical_scale": 2, "diagonal_scale": 0.5}),
        (
            {"drop_rates": [0.1] * 4 + [0.3] * 4 + [0.5] * 9},
            "orientation_dropping",
            {"drop_horizontal": 0.1, "drop_vertical": 0.3, "drop_diagonal": 0.5},
        ),
        (
            {"drop_rates": [0.1, 0.2, 0.3, 0.4] * 4 + [0]},
            "type_dropping",
            {"drop_connected": 0.1, "drop_unconnected": 0.2, "drop_three": 0.3, "drop_four": 0.4},
        ),
        ({"stopping_threshold": 50, "w_triangle": 1.25}, "variant", {"stopping_threshold": 50, "w_triangle": 1.25}),
    ],
)
def test_variant_is_detected_from_58_columns(tmp_path, overrides, model_name, extra_parameters):
    [fit] = read_fitted_rows(write_parameter_file(tmp_path, [make_long_row(**overrides)]), fitting.MAIN)
    assert fit.model.name == model_name
    assert fit.build_policy().specified_parameters == pytest.approx(
        Variant(**MAIN_PARAMETERS, **extra_parameters).specified_parameters
    )


def test_row_matching_no_variant_is_rejected(tmp_path):
    path = write_parameter_file(tmp_path, [make_long_row(), make_long_row(orientation_scales=(1, 1, 1, 2))])
    with pytest.raises(InputError, match=r"params\.txt, line 2: no variant has .* column 20"):
        read_fitted_rows(path, fitting.MAIN)


@pytest.mark.parametrize("row", [SHORT_ROW, make_long_row()])
def test_lines_are_folds_only_on_request(tmp_path, capsys, row):
    path = write_parameter_file(tmp_path, [row] * 10)
    fit = read_fitted_rows(path, fitting.MAIN)[6]
    assert (fit.unit.participant, fit.fold) == ("params_7", None)
    assert "--lines folds" in capsys.readouterr().err
    fit = read_fitted_rows(path, fitting.MAIN, lines="folds")[6]
    assert (fit.unit.participant, fit.fold) == ("1", 2)
    assert list(find_group(f"{path}:model=main,lines=folds")) == ["0", "1"]
    assert list(find_group(f"{path}:lines=folds,model=main")) == ["0", "1"]
    assert len(find_group(f"{path}:model=main,lines=agents")) == 10
    assert not capsys.readouterr().err
    with pytest.raises(InputError, match="multiple of 5 lines, not 9"):
        read_fitted_rows(write_parameter_file(tmp_path, [row] * 9), fitting.MAIN, lines="folds")


def test_skipped_line_changes_neither_ids_nor_variant_of_other_lines(tmp_path):
    rows = [make_long_row() for _ in range(5)]
    rows[0][12] = 9
    rows[1][3] = 2
    rows[2].pop()
    result = convert(write_parameter_file(tmp_path, rows), model="main", lines="folds", skip_invalid=True)
    assert result.table.fold.tolist() == [4, 5]
    assert set(result.table.model) == {"main"}
    assert [re.search(r"line (\d)", message)[1] for message in result.skipped] == ["1", "2", "3"]


@pytest.mark.parametrize("decimal_count", [3, 4, 5, 6])
def test_fixed_point_rounding_of_small_weight_is_accepted(tmp_path, decimal_count):
    row = encode_parameters("main", {**MAIN_PARAMETERS, "passive_scale": 3.87, "w_unconnected": 0.0014449}, 58)
    path = write_parameter_file(tmp_path, [[f"{value:.{decimal_count}f}" for value in row]])
    [fit] = read_fitted_rows(path, fitting.MAIN)
    assert fit.values["passive_scale"] == pytest.approx(3.87, abs=1e-3)


@pytest.mark.parametrize(
    ("model_name", "column_count", "build"),
    [("main", 10, "main"), ("no_tree", 58, "main"), ("triangle", 58, "main"), ("type_dropping", 58, "main")]
    + [
        (name, column_count, name)
        for name in ("fixed_iterations", "fixed_depth", "fixed_branching", "tile_dropping", "no_value_noise")
        for column_count in (10, 58)
    ],
)
def test_parameters_round_trip_through_file(tmp_path, model_name, column_count, build):
    model = fitting.find_model(model_name)
    free_values = {}
    for index, parameter in enumerate(model.free):
        decimals = 0 if parameter.name == "iterations" else 4
        free_values[parameter.name] = float(np.round(parameter.from_search((index + 1) / 20), decimals))
    values = model.complete_values(free_values)
    pd.DataFrame([{"participant": "a", "model": model_name, **values}]).to_csv(tmp_path / "fits.csv", index=False)
    convert(tmp_path / "fits.csv", f"parameters{column_count}").save(tmp_path / "params.txt")
    assert np.loadtxt(tmp_path / "params.txt").shape == (column_count,)
    actual = find_agent(f"{tmp_path / 'params.txt'}:model={build}")
    expected = model.build(values)
    assert getattr(actual, "specified_parameters", vars(actual)) == pytest.approx(
        getattr(expected, "specified_parameters", vars(expected))
    )


def test_unrepresentable_model_is_rejected(tmp_path):
    fit = {"participant": "a", "model": "triangle", **MAIN_PARAMETERS, "w_triangle": 1}
    pd.DataFrame([fit]).to_csv(tmp_path / "fits.csv")
    with pytest.raises(InputError, match="10 numbers cannot represent the model triangle"):
        convert(tmp_path / "fits.csv", "parameters10")


@given(
    offset=st.integers(0, 500),
    length=st.integers(0, 20),
    replacement=st.text('019,;."\n\t -einfa', max_size=5),
    is_long_format=st.booleans(),
)
def test_corrupt_parameter_file_is_read_or_raises_input_error(
    tmp_path_factory, offset, length, replacement, is_long_format
):
    row = make_long_row() if is_long_format else SHORT_ROW
    path = write_parameter_file(tmp_path_factory.getbasetemp(), [row] * 2)
    text = path.read_text()
    start = offset % len(text)
    path.write_text(text[:start] + replacement + text[start + length :])
    try:
        assert len(convert(path, model="fixed_iterations").table) in (1, 2)
    except InputError as error:
        assert "params.txt" in str(error)  # noqa: PT017


def test_authors_10_and_58_column_files_agree(human_data):
    short_table = convert(human_data / "formats/params_10.txt", model="main").table
    long_table = convert(human_data / "formats/params_58.txt", model="main").table
    columns = list(MAIN_PARAMETERS)
    pd.testing.assert_frame_equal(short_table[columns], long_table[columns], rtol=1e-4)


def test_authors_example_file_gives_expected_iterations(human_data):
    assert find_agent(f"{human_data / 'formats/example_params.csv'}:model=fixed_iterations").iterations == 760
