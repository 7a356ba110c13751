"""`fourinarow build population`, whose output replaces the packaged files that the workbench reads."""

import pandas as pd
import pytest

import fitting
from agents.pretrained.package_data import DATA_DIRECTORY
from experiments.recovery import simulate_player
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command

SETTINGS = fitting.Settings(population_sweeps=100, population_doublings=0)
LAPSE_RATES = [0.02, 0.02, 0.02, 0.02, 0.5]


@pytest.mark.slow
def test_output_has_packaged_layout_and_each_participants_estimates(tmp_path):
    units = [
        simulate_player(fitting.MAIN, {**fitting.MAIN.start(), "lapse_rate": lapse_rate}, index, 60, seed=0)
        for index, lapse_rate in enumerate(LAPSE_RATES)
    ]
    study_directory = tmp_path / "study"
    fitting.fit(fitting.Trials.join(units), out=study_directory, prior="population", settings=SETTINGS, progress=False)
    invoke_command("build", "population", study_directory, "--out", tmp_path / "data")

    for filename in ("population.csv", "population_prior.csv"):
        expected_columns = pd.read_csv(DATA_DIRECTORY / filename).columns
        assert set(pd.read_csv(tmp_path / "data" / filename).columns) == set(expected_columns)
    population = pd.read_csv(tmp_path / "data/population.csv", index_col="participant")
    assert population.index.tolist() == list(range(len(LAPSE_RATES)))
    assert population.notna().all(axis=None)
    assert population.lapse_rate.idxmax() == LAPSE_RATES.index(max(LAPSE_RATES))


def test_fits_without_population_prior_are_rejected(tmp_path):
    with pytest.raises(InputError, match="must be fitted with --prior population"):
        invoke_command("build", "population", DATA_DIRECTORY / "humans.csv", "--out", tmp_path)
    assert not list(tmp_path.iterdir())
