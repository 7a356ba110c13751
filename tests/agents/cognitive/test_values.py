import numpy as np
import pytest

from agents import Cognitive, Variant
from agents.cognitive import compute_heuristic_values
from agents.cognitive.features import make_triangle_feature
from tests.agents import reference_model
from tests.agents.cognitive.cases import generate_readout_boards, generate_variant_boards
from tests.agents.kernel_rng import KernelRng


def compute_reference_values(model, boards):
    features = reference_model.sample_features(model, KernelRng(model, np.uint64(0)))
    return [reference_model.compute_heuristic(reference_model.make_root(board), model, features) for board in boards]


def test_heuristic_values_equal_reference_model_without_dropping():
    boards = generate_variant_boards()
    expected = compute_reference_values(Cognitive(drop_rate=0, passive_scale=0.6), boards)
    assert compute_heuristic_values(Cognitive(passive_scale=0.6), boards) == pytest.approx(expected, abs=1e-4)


def test_variant_heuristic_values_include_shape_features_without_dropping():
    boards = generate_readout_boards()
    overrides = {"vertical_scale": 2, "opponent_scale": 1.5, "passive_scale": 0.5}
    model_without_dropping = Variant(drop_rate=0, features=[make_triangle_feature(0.4)], **overrides)
    expected = compute_reference_values(model_without_dropping, boards)
    assert compute_heuristic_values(Variant(w_triangle=0.4, **overrides), boards) == pytest.approx(expected, abs=1e-3)
