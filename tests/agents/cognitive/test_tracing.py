import pytest

from agents import Cognitive
from agents.cognitive import trace
from fourinarow_env import Board, make_seeds
from tests.agents import reference_model
from tests.agents.cognitive.cases import BEST_FIRST_MODELS, generate_readout_boards
from tests.agents.kernel_rng import KernelRng


def list_node_paths(tree):
    """Return the squares that lead from the root to each node of `tree`."""
    paths = []
    for node in tree:
        paths.append((*paths[node.parent], node.square) if node.ply else ())
    return paths


def to_feature_keys(features):
    return {(frozenset(feature.stones), frozenset(feature.spaces)) for feature in features}


def sample_feature_keys(model, seed):
    return to_feature_keys(reference_model.sample_features(model, KernelRng(model, seed)))


@pytest.mark.parametrize("model_name", ["main", "narrow", "branching"])
def test_trace_equals_reference_tree(model_name):
    model = BEST_FIRST_MODELS[model_name]
    for board_index, board in enumerate(generate_readout_boards()):
        seeds = make_seeds(board_index, 1)
        result = trace(model, Board(*board.tolist()), seed=board_index)
        root, expected_expansion_paths = reference_model.run_search(model, board, KernelRng(model, seeds[0]))
        expected_by_path = dict(reference_model.iterate_nodes(root))

        paths = list_node_paths(result.tree)
        assert sorted(paths) == sorted(expected_by_path)
        expected_nodes = [expected_by_path[path] for path in paths]
        assert [node.value for node in result.tree] == pytest.approx([node.value for node in expected_nodes], abs=0.01)
        assert [node.determined for node in result.tree] == [node.is_determined for node in expected_nodes]
        expansions = [(node.iteration, path) for node, path in zip(result.tree, paths, strict=True) if node.iteration]
        assert [list(path) for _, path in sorted(expansions)] == expected_expansion_paths
        assert result.move == model.sample([board], seeds)[0]
        assert result.principal_variation == reference_model.get_principal_variation(root)


def test_trace_lists_dropped_features_on_live_lines():
    board = Board.from_moves([13, 22, 12, 11])
    black = {13, 12}
    white = {22, 11}
    model = Cognitive(drop_rate=0.3, lapse_rate=0)
    seed = make_seeds(5, 1)[0]
    dropped_keys = sample_feature_keys(Cognitive(drop_rate=0), seed) - sample_feature_keys(model, seed)
    expected_keys = {
        (stones, spaces)
        for stones, spaces in dropped_keys
        if black.isdisjoint(stones | spaces) or white.isdisjoint(stones | spaces)
    }
    assert expected_keys
    assert to_feature_keys(trace(model, board, 5).dropped) == expected_keys


def test_trace_of_lapse_has_empty_tree():
    assert trace(Cognitive(lapse_rate=1), Board()).tree == []
