import numpy as np
import pytest

import agents
from agents import Cognitive
from agents.cognitive import read_searches
from fourinarow_env import Board, InputError, make_seeds, use_threads
from tests.agents import reference_model
from tests.agents.cognitive.cases import BEST_FIRST_MODELS, generate_readout_boards
from tests.agents.kernel_rng import KernelRng


def count_reference_visits(model, root, paths):
    if reference_model.get_parameter(model, "tile_drop_rate"):
        # An iteration that drops every move is not a visit, so count only the expanded nodes.
        paths = [list(path) for path, node in reference_model.iterate_nodes(root) if node.children]
    visits = np.zeros((36, 36))
    for path in paths:
        visits[np.arange(len(path)), path] += 1
    return visits


@pytest.mark.parametrize("model", BEST_FIRST_MODELS.values(), ids=BEST_FIRST_MODELS)
@pytest.mark.parametrize("has_options", [False, True])
def test_readouts_equal_reference_model_with_same_draws(model, has_options):
    boards = generate_readout_boards()
    rng = np.random.default_rng(1)
    options = np.array([rng.choice(Board(*board).legal_moves, 2, replace=False) for board in boards.tolist()])
    # With some seeds a move is within float32 rounding error of the pruning threshold; with this seed none is.
    searches = read_searches(model, boards, 1, seed=4, options=options if has_options else None, plies=36)
    for row, seed in enumerate(make_seeds(4, len(boards))):
        row_options = options[row].tolist() if has_options else None
        root, paths = reference_model.run_search(model, boards[row], KernelRng(model, seed), row_options)
        assert searches.iterations[row] == len(paths)
        if not root.children:
            assert searches.nodes[row] == 0
            continue
        assert searches.moves[row] == reference_model.get_best_move(root)
        assert searches.nodes[row] == len(list(reference_model.iterate_nodes(root)))
        assert searches.depths[row] == len(reference_model.get_principal_variation(root)) - 1
        assert searches.values[row] == pytest.approx(root.value, abs=0.01)
        assert np.array_equal(searches.visits[row], count_reference_visits(model, root, paths))


def test_lapse_chooses_either_option_and_has_zero_readouts():
    searches = read_searches(Cognitive(lapse_rate=1), [Board()], 2000, options=[[3, 20]], plies=2)
    assert set(searches.moves[0]) == {3, 20}
    assert (searches.moves == 3).mean() == pytest.approx(0.5, abs=0.04)
    for readout in (searches.iterations, searches.nodes, searches.depths, searches.values, searches.visits):
        assert not readout.any()


def test_readouts_are_independent_of_thread_count_and_workspace_growth():
    model = Cognitive(stop_probability=4e-4)
    boards = generate_readout_boards()[:8]
    with use_threads(1):
        serial_searches = read_searches(model, boards, 6, plies=4)
    with use_threads(2):
        parallel_searches = read_searches(model, boards, 6, plies=4)
    assert serial_searches.iterations.max() > 4096
    for name, expected in vars(serial_searches).items():
        assert np.array_equal(getattr(parallel_searches, name), expected)
    assert np.array_equal(serial_searches.moves.ravel(), model.sample(boards.repeat(6, axis=0), make_seeds(0, 48)))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (agents.make("fixed_depth"), None, "best-first"),
        (agents.Random(), None, "best-first"),
        (Cognitive(), [[13, 4]], "square 13 is occupied"),
        (Cognitive(), [[4, 64]], "64 is not a square"),
        (Cognitive(), [[4, 4]], "both are square 4"),
    ],
)
def test_read_searches_rejects_invalid_model_or_options(model, options, message):
    with pytest.raises(InputError, match=message):
        read_searches(model, [Board.from_moves([13])], options=options)
