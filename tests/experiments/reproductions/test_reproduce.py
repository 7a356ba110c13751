import re

import numpy as np
import pandas as pd
import pytest

import agents
import fitting
from experiments.cli.commands.reproduce import REPRODUCTION_NAMES_HELP
from experiments.reproductions import reproduce, sampling
from experiments.reproductions.run import NAMES
from experiments.simulation import simulate
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command


def test_help_lists_every_reproduction():
    assert tuple(re.split(r", | or ", REPRODUCTION_NAMES_HELP.rstrip("."))) == NAMES


@pytest.mark.slow
def test_state_count_matches_the_published_value(tmp_path):
    assert "1.181" in invoke_command("reproduce", "states", "--out", tmp_path)
    finding = pd.read_csv(tmp_path / "results/states/findings.csv").iloc[0]
    assert finding.ours == pytest.approx(1.1812, abs=3 * np.hypot(finding.error, 0.0031))


@pytest.mark.slow
def test_ibs_recovers_parameters_better_than_fixed_sampling(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "DATASET_COUNT", 3)
    monkeypatch.setattr(sampling, "_FIXED_SAMPLES", (2, 5))
    monkeypatch.setattr(sampling, "_IBS_REPEATS", (1,))
    findings = reproduce("ibs", tmp_path, progress=False).findings
    ibs_estimates, fixed_sampling_estimates = findings.ours.to_numpy().reshape(4, 2).T
    true_parameters = [2, 0.1, 10, 0.2]
    ibs_error = abs(np.log(ibs_estimates / true_parameters)).sum()
    fixed_sampling_error = abs(np.log(fixed_sampling_estimates / true_parameters)).sum()
    assert ibs_error < fixed_sampling_error / 2


def test_missing_data_error_names_the_file(tmp_path):
    with pytest.raises(InputError, match=r"pass --data, a directory with mobile\.csv"):
        reproduce("myopic", tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("myopic", {"prior": "../flat"}, "unknown prior"),
        ("states", {"prior": "published"}, "prior='published' has no effect"),
        ("expertise", {"prior": "published", "fits": "fits.csv"}, "prior='published' has no effect"),
    ],
)
def test_invalid_prior_is_rejected_before_any_output(tmp_path, name, arguments, message):
    with pytest.raises(InputError, match=message):
        reproduce(name, tmp_path, **arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_each_prior_has_separate_fits_and_results(tmp_path):
    player = agents.Cognitive(stop_probability=0.2)
    moves = fitting.trials_frame(simulate(player, player, games=4).trials.select("first"))
    response_times = np.random.default_rng(0).uniform(1, 5, len(moves))
    moves.assign(response_time=response_times).to_csv(tmp_path / "human_vs_human.csv", index=False)
    output_directory = tmp_path / "out"
    for prior in ("published", "reference"):
        options = ["--data", tmp_path, "--out", output_directory, "--prior", prior, "--effort", "quick", "--jobs", 1]
        invoke_command("reproduce", "response_times", *options)
        fits = pd.read_csv(output_directory / f"human_vs_human_{prior}/fits.csv")
        assert fits[["prior", "engine"]].to_numpy().tolist() == [[prior, "emulator"]]
        assert (output_directory / f"results/response_times_{prior}/findings.csv").is_file()


def test_opening_repetition_matches_the_published_rates(human_data, tmp_path):
    repeat_rate, baseline_rate = reproduce("repetition", tmp_path, human_data, progress=False).findings.ours[:2]
    assert repeat_rate == pytest.approx(32.6, abs=4)
    assert baseline_rate == pytest.approx(28.9, abs=4)
    assert repeat_rate > baseline_rate
