"""What release 0.1.0 stored still opens, resumes and exports as it did in that release."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from agents.network.weights import compute_value_shapes
from experiments import training, web
from fitting.results import read_fitted_rows
from fourinarow_env import InputError
from tests.release import stored_runs
from tests.release.stored_runs import EXAMPLES_DIRECTORY, MOVES_PATH

EXPECTED_DIRECTORY = EXAMPLES_DIRECTORY / "expected"
TIMING_COLUMNS = ["seconds", "minutes", "received", "first_answer", "last_answer"]
EXPORTED_TABLES = ["participants.csv", "moves.csv", "games.csv", "choices.csv", "evaluations.csv"]
# The columns that have been appended to those of release 0.1.0.
ADDED_COLUMNS = {
    "participants.csv": ["status", "group", "order", "bonus"],
    "moves.csv": ["game"],
    "games.csv": ["game", "block", "number"],
}


def copy_example(name, tmp_path):
    return shutil.copytree(EXAMPLES_DIRECTORY / name, tmp_path / name)


def assert_tables_match(actual_path, expected_path):
    """Compare two CSV files, apart from timings and from rounding that depends on the processor."""
    actual = pd.read_csv(actual_path, dtype={"participant": str, "black": str, "white": str})
    expected = pd.read_csv(expected_path, dtype={"participant": str, "black": str, "white": str})
    assert list(actual.columns.drop("engine", errors="ignore")) == list(expected.columns)
    columns = expected.columns.difference([*TIMING_COLUMNS, "posterior"])
    pd.testing.assert_frame_equal(actual[columns], expected[columns], rtol=1e-6)


def assert_files_unchanged(directory, example_name, pattern):
    original_paths = sorted((EXAMPLES_DIRECTORY / example_name).glob(pattern))
    assert original_paths
    for path in original_paths:
        copy_path = directory / path.relative_to(EXAMPLES_DIRECTORY / example_name)
        assert copy_path.read_bytes() == path.read_bytes(), path.name


def get_json_structure(value):
    """Return the nested keys of a JSON value, in order, with the type of each leaf."""
    if isinstance(value, dict):
        return [(key, get_json_structure(item)) for key, item in value.items()]
    if isinstance(value, list):
        return [get_json_structure(item) for item in value]
    return type(value)


def read_archive_structure(path):
    """Return the shape and type of each array in a `.npz` file, and the structure of its JSON record."""
    with np.load(path) as archive:
        structure = {name: (archive[name].shape, archive[name].dtype) for name in archive if name != "record"}
        if "record" in archive:
            structure["record"] = get_json_structure(json.loads(archive["record"].tobytes()))
    return structure


def test_study_exports_identical_table(tmp_path):
    directory = copy_example("study", tmp_path)
    (directory / "fits.csv").unlink()
    stored_runs.run_study(directory, "main")
    assert_files_unchanged(directory, "study", "**/*.*")
    assert fitting.read_fits(directory).participant.tolist() == ["007", "p10"]


def test_study_resumes_with_additional_model(tmp_path):
    directory = copy_example("study", tmp_path)
    stored_runs.run_study(directory, ["main", "chance"])
    assert_files_unchanged(directory, "study", "fits/*")
    assert_tables_match(directory / "fits.csv", EXPECTED_DIRECTORY / "resumed_study.csv")


def test_study_with_prior_exports_identical_tables(tmp_path):
    directory = copy_example("study_with_prior", tmp_path)
    (directory / "fits.csv").unlink()
    (directory / "priors.csv").unlink()
    stored_runs.run_study_with_prior(directory)
    assert_files_unchanged(directory, "study_with_prior", "**/*.*")


def test_study_with_prior_resumes_with_its_engine_and_stored_prior(tmp_path):
    directory = copy_example("study_with_prior", tmp_path)
    expected_fits = fitting.read_fits(directory)
    min(directory.glob("fits/*.json")).unlink()
    fits = stored_runs.run_study_with_prior(directory)
    is_new = fits.draws.notna()

    assert fits.engine[is_new].tolist() == ["ibs"]
    assert all(row.has_posterior for row in read_fitted_rows(directory))
    pd.testing.assert_frame_equal(fits.loc[~is_new, expected_fits.columns], expected_fits[~is_new], check_exact=True)
    assert_files_unchanged(directory, "study_with_prior", "**/priors*/*.json")
    assert_files_unchanged(directory, "study_with_prior", "priors.csv")


def test_stored_prior_still_detects_leakage():
    prior_path = EXAMPLES_DIRECTORY / "study_with_prior" / "priors.csv"
    with pytest.raises(InputError, match="participant 007"):
        fitting.fit(MOVES_PATH, prior=prior_path, fold=2, seed=5)  # another seed assigns other moves to fold 2


def test_tournament_exports_identical_games(tmp_path):
    directory = copy_example("tournament", tmp_path)
    for path in directory.glob("games.*"):
        path.unlink()
    stored_runs.run_tournament(directory, ["greedy", "alphabeta:depth=2", "cognitive"])
    assert_files_unchanged(directory, "tournament", "games.*")
    assert sorted(path.name for path in directory.glob("played/*")) == ["000001.npz"]
    assert_tables_match(directory / "ratings.csv", EXAMPLES_DIRECTORY / "tournament" / "ratings.csv")


def test_tournament_resumes_with_additional_agent(tmp_path):
    directory = copy_example("tournament", tmp_path)
    stored_runs.run_tournament(directory, ["greedy", "alphabeta:depth=2", "cognitive", "random"])
    assert_files_unchanged(directory, "tournament", "played/*")
    assert_tables_match(directory / "games.csv", EXPECTED_DIRECTORY / "resumed_tournament.csv")
    new_structure = read_archive_structure(directory / "played" / "000002.npz")
    assert new_structure == read_archive_structure(EXPECTED_DIRECTORY / "resumed_tournament.npz")


def test_training_run_exports_identical_agent_and_curve(tmp_path):
    directory = copy_example("training", tmp_path)
    (directory / "agent.npz").unlink()
    (directory / "curve.csv").unlink()
    stored_runs.run_training(directory, rollout_count=2)
    assert_files_unchanged(directory, "training", "curve.csv")
    for filename in ("agent.npz", "checkpoint.npz"):
        with np.load(directory / filename) as actual, np.load(EXAMPLES_DIRECTORY / "training" / filename) as expected:
            assert set(actual) - set(compute_value_shapes(1)) == set(expected)  # an agent now keeps its value head
            for name in set(expected) - {"record"}:
                np.testing.assert_array_equal(actual[name], expected[name], strict=True)
    stored_structure = read_archive_structure(EXAMPLES_DIRECTORY / "training" / "checkpoint.npz")
    assert read_archive_structure(directory / "checkpoint.npz") == stored_structure


def test_training_run_resumes_from_checkpoint(tmp_path):
    directory = copy_example("training", tmp_path)
    result = stored_runs.run_training(directory, rollout_count=3)
    assert result.steps == 3 * stored_runs.STEPS_PER_ROLLOUT
    assert_files_unchanged(directory, "training", "snapshots/*")
    with np.load(directory / "agent.npz") as actual, np.load(EXPECTED_DIRECTORY / "resumed_agent.npz") as expected:
        for name in set(expected) - {"kind", "learnt_from"}:
            np.testing.assert_allclose(actual[name], expected[name], atol=2e-4)  # one update moves a weight by 3e-3


def test_imitation_network_has_same_likelihood_and_saves_same_arrays(tmp_path):
    path = EXAMPLES_DIRECTORY / "imitation.npz"
    log_probs = fitting.log_likelihood(agents.make(path, trait_2=1), fitting.read_trials(MOVES_PATH)).log_probs
    np.testing.assert_allclose(log_probs, np.loadtxt(EXPECTED_DIRECTORY / "imitation_log_probs.txt"), rtol=1e-5)
    agents.make(path).save(tmp_path / "copy.npz")
    assert read_archive_structure(tmp_path / "copy.npz") == read_archive_structure(path)


def test_imitation_network_still_detects_leakage():
    with pytest.raises(InputError, match="participant 007"):
        fitting.fit(MOVES_PATH, str(EXAMPLES_DIRECTORY / "imitation.npz"), fold=2, seed=7)


def test_imitation_reproduces_stored_network(tmp_path):
    training.imitate(MOVES_PATH, from_scratch=True, fold=1, epochs=2, seed=7).save(tmp_path / "imitation.npz")
    with np.load(tmp_path / "imitation.npz") as actual, np.load(EXAMPLES_DIRECTORY / "imitation.npz") as expected:
        assert actual["learnt_from"] == expected["learnt_from"]
        np.testing.assert_allclose(actual["mixers"], expected["mixers"], atol=1e-3)


def export_released_columns(config_path, output_directory):
    """Export an experiment, and remove exactly `ADDED_COLUMNS` from the end of each line."""
    web.export(config_path).save(output_directory)
    for filename, columns in ADDED_COLUMNS.items():
        path = output_directory / filename
        rows = [line.rsplit(",", len(columns)) for line in path.read_text().splitlines()]
        assert rows[0][1:] == columns
        path.write_text("".join(f"{row[0]}\n" for row in rows), newline="")


def test_experiment_exports_identical_tables(tmp_path):
    directory = copy_example("experiment", tmp_path)
    export_released_columns(directory / "study.toml", tmp_path / "export")
    assert_files_unchanged(directory, "experiment", "*.sqlite")
    for filename in EXPORTED_TABLES:
        assert (tmp_path / "export" / filename).read_bytes() == (EXPECTED_DIRECTORY / "export" / filename).read_bytes()


def test_experiment_resumes_unfinished_game(tmp_path):
    directory = copy_example("experiment", tmp_path)
    client = stored_runs.ExperimentClient(directory / "study.toml", "bob")
    assert client.view["phase"] == "move"
    assert client.view["board"]["marks"].count("X") == 2
    client.finish_experiment()
    export_released_columns(directory / "study.toml", tmp_path / "export")
    for filename in EXPORTED_TABLES:
        assert_tables_match(tmp_path / "export" / filename, EXPECTED_DIRECTORY / "resumed_export" / filename)
