"""Reading the fits that the labs' tools write."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fitting
from experiments.analysis import load_study
from experiments.conversion import convert
from experiments.players import find_agent, find_group
from experiments.tournaments.entrants import resolve_entrants
from fitting.results import read_fitted_rows
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command
from tests.fitting.results.test_parameter_files import MAIN_PARAMETERS, SHORT_ROW, write_parameter_file

CASES = Path(__file__).parents[2] / "cases"
RESULT_PATH = CASES / "fit_result_json/p_a/results/0.json"
SOURCES = [
    "named_parameters/params.csv",
    "params58_ten_agents/params.txt",
    "params58_five_decimals/params.txt",
    "fits_directory/fit",
    "fits_table_numbered/fits.csv",
    "fit_result_json/p_a/results/0.json",
    "fit_result_json/p_a",
    "fit_result_json/.",
]
OSF_TABLE = """\
,pruning threshold,inverse iteration number,feature drop rate,lapse rate,active scaling constant,center weight,\
connected 2-in-a-row weight,unconnected 2-in-a-row weight,3-in-a-row weight,4-in-a-row weight,log-likelihood,model,\
experiment,participant,cross-validation group,session number,time limit
0,3,0.03,0.2,0.05,0.5,0.8,1,0.4,3.5,10,2.1,Fixed iterations,learning,1,1,2.0,
1,3,0.03,0.2,0.05,0.5,0.8,1,0.4,3.5,10,2.1,Fixed iterations,time pressure,1,2,,5.0
"""


def read_expected(case_name):
    return pd.read_csv(CASES / case_name / "expected.csv")


def make_first_moves(units):
    """Return one opening move for each row of `units`."""
    return units.assign(black="0" * 36, white="0" * 36, move=13)


@pytest.mark.parametrize("source", SOURCES)
def test_case_converts_to_expected_table(tmp_path, source):
    invoke_command("convert", CASES / source, "--model", "main", "--out", tmp_path / "fits.csv")
    expected = read_expected(source.partition("/")[0])
    actual = pd.read_csv(tmp_path / "fits.csv")
    pd.testing.assert_frame_equal(actual[expected.columns], expected, atol=1e-5, check_dtype=False)
    assert set(actual.model) == {"main"}


@pytest.mark.parametrize("source", SOURCES)
def test_case_is_accepted_as_agents_and_as_study(source):
    table = convert(CASES / source, model="main", skip_invalid=True).table
    entrants, _ = resolve_entrants([f"{CASES / source}:model=main", "random"], None, anchor=False)
    assert list(entrants) == [*table.participant.unique(), "random"]
    moves = make_first_moves(table[["participant"]].assign(fold=table.fold.fillna(1)))
    study = load_study(CASES / source, moves, "main", progress=False)
    assert study.is_held_out.tolist() == table.fold.notna().tolist()


def test_score_reads_directory_and_skips_invalid_files(tmp_path):
    directory = shutil.copytree(CASES / "fits_directory/fit", tmp_path / "fit")
    (directory / "s31/params1.csv").write_text("")
    make_first_moves(read_expected("fits_directory")[["participant", "fold"]]).to_csv(tmp_path / "moves.csv")
    arguments = ["score", tmp_path / "moves.csv", "--fits", directory, "--model", "main", "--fold", 1, "--repeats", 1]
    assert "Mean over 1 fits of main, each on its held-out fold" in invoke_command(*arguments, "--skip-invalid")
    with pytest.raises(InputError, match=r"params1\.csv is empty"):
        convert(directory, model="main")


def test_files_named_directly_keep_their_ids():
    table = convert(
        [CASES / "fits_directory/fit" / name for name in ("s31/params2.csv", "s32/params4.csv")], model="main"
    ).table
    assert table[["participant", "fold"]].to_numpy().tolist() == [["s31", 2], ["s32", 4]]


def test_directory_lists_unread_files_and_selects_by_name(tmp_path, capsys):
    for name in ("a/params0.csv", "a/lltest1.csv", "a/params1 (copy).csv", "a/._params1.csv", "b/a/params_nocv1.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(",".join(map(str, SHORT_ROW)))
    fits = read_fitted_rows(tmp_path, fitting.MAIN)
    assert [(fit.unit.participant, fit.fold) for fit in fits] == [("a", None), ("b/a", None)]
    message = capsys.readouterr().err
    assert "a/params1 (copy).csv" in message
    assert "lltest1.csv" in message
    with pytest.raises(InputError, match="also has a fit"):
        read_fitted_rows([tmp_path / "a", tmp_path / "b/a"], fitting.MAIN)


@pytest.mark.parametrize(
    "source", ["fits_directory/fit", "fits_table_numbered/fits.csv", "named_parameters/params.csv"]
)
def test_error_without_model_names_versions(source):
    with pytest.raises(InputError, match=r"main: .*ninarow since 2026-01-16\n.*fixed_iterations: .*since 2022-01-24"):
        convert(CASES / source)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "names",
    [
        list(MAIN_PARAMETERS),
        list(json.loads(RESULT_PATH.read_text())["params"]),
        list(range(10)),
        [f"V{number}" for number in range(1, 11)],
    ],
)
def test_reordered_columns_are_read_by_header(tmp_path, names, delimiter):
    pd.DataFrame([SHORT_ROW], columns=names).iloc[:, ::-1].to_csv(tmp_path / "a.csv", sep=delimiter)
    assert convert(tmp_path / "a.csv", model="main").table.iloc[0][list(MAIN_PARAMETERS)].tolist() == SHORT_ROW
    assert find_agent(f"{tmp_path / 'a.csv'}:model=fixed_iterations").iterations == 34


def test_partly_known_header_is_not_read_against_its_names(tmp_path):
    path = write_parameter_file(tmp_path, [SHORT_ROW], ",", "theta,gamma,lapse_rate,delta,c,w0,w1,w2,w3,w4\n")
    with pytest.raises(InputError, match="missing column"):
        read_fitted_rows(path, fitting.MAIN)


def test_osf_table_has_units_of_osf_moves(tmp_path):
    (tmp_path / "model_fits_fixed_iterations.csv").write_text(OSF_TABLE)
    fits = read_fitted_rows(tmp_path)
    expected_values = {**MAIN_PARAMETERS, "iterations": 33}
    del expected_values["stop_probability"]
    assert fits[0].values == expected_values
    assert [fit.fold for fit in fits] == [1, 2]
    moves = make_first_moves(pd.read_csv(tmp_path / "model_fits_fixed_iterations.csv").iloc[:, -5:])
    moves.rename(columns={"black": "black_pieces", "white": "white_pieces"}).to_csv(tmp_path / "raw_data.csv")
    assert [fit.unit for fit in fits] == list(fitting.read_trials(tmp_path / "raw_data.csv").get_rows_by_unit())


def test_ninarow_result_is_main_and_may_be_reduced(tmp_path, capsys):
    assert list(find_group(CASES / "fit_result_json")) == ["p_a"]
    with pytest.raises(InputError, match="only of main"):
        convert(RESULT_PATH, model="fixed_iterations")
    record = json.loads(RESULT_PATH.read_text())
    del record["params"]["stopping_prob"]
    path = tmp_path / "myopic.json"
    path.write_text(json.dumps(record))
    assert find_agent(str(path)).stop_probability == 1
    assert "stopping_prob=1" in capsys.readouterr().err
    record["params"]["1IAR"] = 0.5
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"myopic\.json, record 1: params has 1IAR"):
        convert(path)


@pytest.mark.parametrize("source", ["fits_directory/fit", "named_parameters/params.csv"])
def test_json_export_round_trips_with_ninarow_names(tmp_path, source):
    convert(CASES / source, "parameters_json", model="main").save(tmp_path / "fits.json")
    pd.testing.assert_frame_equal(convert(tmp_path / "fits.json").table, convert(CASES / source, model="main").table)
    convert(RESULT_PATH, "parameters_json").save(tmp_path / "fit.json")
    assert json.loads((tmp_path / "fit.json").read_text())["params"] == json.loads(RESULT_PATH.read_text())["params"]
