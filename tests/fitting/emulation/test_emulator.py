"""The packaged emulator, against the kernel that it emulates, and the emulator's file."""

import dataclasses

import numpy as np
import pytest
import torch

import agents
import fitting
from agents.network.encoders import CONSTANTS, encode_boards, get_square_states
from agents.pretrained.package_data import DATA_DIRECTORY
from fitting.emulation import EmulatedLikelihood, Emulator
from fitting.study import find_emulator
from fourinarow_env import Board, InputError, move_probabilities
from tests.helpers import get_drawn_game_moves, simulate_trials

TRIALS = simulate_trials(agents.make("human_net"), games=8, seed=11)
MAIN_PATH = DATA_DIRECTORY / "emulator_main.npz"
MISSES_TARGET = pytest.mark.xfail(reason="the packaged emulator is less accurate than this", strict=True)
MODES = {
    "deep and wide": {"pruning_threshold": 6, "stop_probability": 0.01},
    "deep and narrow": {"pruning_threshold": 0.7, "stop_probability": 0.003},
    "no tree": {"stop_probability": 1},
}


def measure_distance(model_name, kernel_mode, emulator_mode):
    """Return the mean total variation distance between the kernel in one mode and the emulator in another."""
    model = fitting.find_model(model_name)
    boards = TRIALS.boards[::3]
    frequencies = move_probabilities(model.build({**model.start(), **MODES[kernel_mode]}), boards, samples=600)
    predictions = find_emulator(model).predict_moves(boards, {**model.start(), **MODES[emulator_mode]})
    return abs(frequencies - predictions).sum(axis=1).mean() / 2


@pytest.mark.parametrize(
    ("model_name", "mode"),
    [
        ("main", "deep and narrow"),
        ("main", "no tree"),
        pytest.param("main", "deep and wide", marks=MISSES_TARGET),
        *(pytest.param("extended", mode, marks=MISSES_TARGET) for mode in MODES),
    ],
)
def test_packaged_emulator_predicts_kernel_frequencies(model_name, mode):
    # Sampling alone gives a distance of about 0.03.
    assert measure_distance(model_name, mode, mode) < 0.06


@pytest.mark.parametrize("model_name", ["main", "extended"])
def test_packaged_emulator_explains_most_of_effect_of_deep_search(model_name):
    distance_without_search = measure_distance(model_name, "deep and wide", "no tree")

    assert measure_distance(model_name, "deep and wide", "deep and wide") < distance_without_search / 2


@pytest.mark.parametrize("model_name", ["main", "extended"])
def test_packaged_emulator_is_at_most_3_mb(model_name):
    assert (DATA_DIRECTORY / f"emulator_{model_name}.npz").stat().st_size <= 3_000_000


@pytest.mark.parametrize("point_count", [1, 700], ids=["one block", "several blocks"])
def test_likelihood_equals_predicted_probability_of_each_move(point_count):
    emulator = Emulator.load(MAIN_PATH)
    points = 2 * np.random.default_rng(0).standard_normal((point_count, 10))  # many are beyond a bound
    values = {name: float(value) for name, value in fitting.MAIN.decode_points(points[-1]).items()}
    probabilities = emulator.predict_moves(TRIALS.boards, values)[np.arange(len(TRIALS)), TRIALS.moves]

    totals = EmulatedLikelihood(emulator, fitting.MAIN, TRIALS).compute_totals(points)

    assert totals[-1] == pytest.approx(np.log(probabilities).sum(), abs=0.01)


def test_numpy_embeddings_of_repeated_boards_equal_torch_embeddings():
    emulator = Emulator.load(MAIN_PATH)
    boards = TRIALS.boards[[*range(20, 0, -1), 3, 3]]
    tensors = {name: torch.tensor(array) for name, array in {**emulator.weights, **CONSTANTS}.items()}
    expected = encode_boards(tensors, torch.tensor(get_square_states(boards))).transpose(0, 1)

    np.testing.assert_allclose(emulator.embed_boards(boards), expected.numpy(), atol=1e-3)


def test_only_legal_move_has_probability_one():
    *earlier_moves, last_move = get_drawn_game_moves()
    trials = dataclasses.replace(
        TRIALS[:1], boards=np.array([Board.from_moves(earlier_moves)]), moves=np.array([last_move])
    )
    likelihood = EmulatedLikelihood(Emulator.load(MAIN_PATH), fitting.MAIN, trials)

    assert likelihood.compute_totals(np.zeros((1, 10))) == pytest.approx([0], abs=1e-6)


def test_prediction_outside_range_is_rejected():
    with pytest.raises(InputError, match="w_four"):
        Emulator.load(MAIN_PATH).predict_moves(TRIALS.boards, {**fitting.MAIN.start(), "w_four": 31})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"domain": "{}"}, "invalid domain"),
        ({"board_output": np.zeros((2, 2))}, "wrong shape"),
        ({"point_embedding": np.load(MAIN_PATH)["point_embedding"] * np.nan}, "not finite"),
        ({"format": 2}, "newer"),
        ({"kind": "network"}, "is not a likelihood emulator"),
    ],
)
def test_corrupt_file_is_rejected(tmp_path, changes, message):
    path = tmp_path / "emulator.npz"
    np.savez(path, **{**np.load(MAIN_PATH), **changes})
    with pytest.raises(InputError, match=message):
        Emulator.load(path)
