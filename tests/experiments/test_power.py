"""Power, against the classical results for participants whose parameters are known."""

import numpy as np
import pytest
from scipy import stats

import fitting
from experiments.power import estimate_power, plot_power
from experiments.power.prediction import predict_power
from experiments.power.scenario import SampleSize, Scenario
from fitting.models import GaussianDistribution
from fourinarow_env import InputError
from tests.helpers import CENTRAL_MODEL

POPULATION = GaussianDistribution.from_ranges(CENTRAL_MODEL.free, {"centre_weight": (1 - 0.329, 1 + 0.329)})  # sd 0.2


def make_scenario(design, effect=0.1):
    return Scenario(CENTRAL_MODEL, None, POPULATION, parameter_index=0, effect=effect, design=design, stability=0.6)


@pytest.mark.parametrize(
    ("design", "noise_sd", "expected_variance"),
    [("within", 0.0001, 2 * 0.4 * 0.2**2), ("between", 0.0001, 4 * 0.2**2), ("within", 0.2, 2 * 1.4 * 0.2**2)],
)
def test_prediction_matches_t_test(design, noise_sd, expected_variance):
    move_information = np.tile(np.eye(2), (1, 2, 1, 1)) * (2 / noise_sd) ** 2 / 100  # a coordinate is 2 units
    prediction = predict_power(make_scenario(design), SampleSize(60, (100, 100)), move_information)
    standard_error = np.sqrt(expected_variance / 60)
    critical_value = stats.t.ppf(0.975, 59)

    assert prediction.power == pytest.approx(stats.nct.sf(critical_value, 59, 0.1 / standard_error), abs=0.02)
    assert prediction.margin == pytest.approx(critical_value * standard_error, rel=0.02)


def test_uninformative_moves_give_no_power():
    prediction = predict_power(
        make_scenario("within"), SampleSize(1000, (100, 100)), np.tile(1e-9 * np.eye(2), (1, 2, 1, 1))
    )

    assert prediction.power == 0


def test_sampled_participants_have_effect_and_stability():
    points = make_scenario("within").sample_points(20_000, np.random.default_rng(0))
    values = CENTRAL_MODEL.decode_points(points)["centre_weight"]

    assert values.mean(axis=0) == pytest.approx([0.95, 1.05], abs=0.01)
    assert np.cov(values.T) == pytest.approx(0.2**2 * np.array([[1, 0.6], [0.6, 1]]), rel=0.05)


def test_between_design_has_each_participant_in_one_condition():
    trials_by_unit = make_scenario("between").simulate_study(SampleSize(4, (3, 7)), np.random.default_rng(0))

    assert [(*unit, len(trials)) for unit, trials in trials_by_unit.items()] == [
        ("0", "control", 3),
        ("1", "treatment", 7),
        ("2", "control", 3),
        ("3", "treatment", 7),
    ]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("depth", 1), {}, "parameter 'depth'"),
        (("drop_rate", 10), {}, "the effect on drop_rate"),
        (("drop_rate", 0.1), {"participants": [4]}, "participants"),
        (("drop_rate", 0.1), {"design": "paired"}, "design 'paired'"),
        (("drop_rate", 0.1), {"model": "mcts_myopic"}, "no emulator"),
    ],
)
def test_invalid_argument_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        estimate_power(*arguments, **options)


@pytest.mark.slow
def test_simulated_studies_detect_large_effect():
    settings = fitting.Settings(population_sweeps=100, population_doublings=0)
    table = estimate_power("w_center", 1.2, participants=[8], moves=[40], studies=3, settings=settings, jobs=1)

    assert table.power[0] > 0.95
    assert table.simulated_power[0] == 1
    assert plot_power(table).axes[0].get_ylabel() == "Power"
