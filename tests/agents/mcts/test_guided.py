"""The guided search, with evaluators whose knowledge is known: none, perfect, or wrong."""

import dataclasses

import numpy as np
import pytest
from scipy.special import softmax

import agents
from fourinarow_env import Board, InputError, legal_mask, make_seeds, use_threads
from tests.agents.brute_force import compute_move_scores, sample_positions
from tests.helpers import compute_homogeneity_p_value, generate_random_positions

LATE_BOARDS = sample_positions(agents.Random(), 1500, 8)[:80]
LATE_VALUES = np.full((len(LATE_BOARDS), 36), np.nan)
for row, board in enumerate(LATE_BOARDS):
    for square, score in compute_move_scores(board).items():
        LATE_VALUES[row, square] = np.sign(score)


@dataclasses.dataclass
class FunctionEvaluator:
    """Has the same logits on every board, and records the size of each batch."""

    compute_values: object = staticmethod(lambda boards: np.zeros(len(boards)))
    logits: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(36))
    batch_sizes: list = dataclasses.field(default_factory=list)

    def evaluate(self, boards):
        self.batch_sizes.append(len(boards))
        return np.tile(self.logits, (len(boards), 1)), self.compute_values(boards)


def run_searches(evaluator, simulation_count, boards, **options):
    return agents.GuidedMcts(evaluator, simulation_count, **options).search(boards, make_seeds(0, len(boards)))


@pytest.mark.parametrize("value", [0, 0.9, -0.9])
def test_proofs_agree_with_minimax_whatever_the_evaluator_says(value):
    result = run_searches(FunctionEvaluator(lambda boards: np.full(len(boards), value)), 1500, LATE_BOARDS)
    exact_values = np.nanmax(LATE_VALUES, axis=1)
    played_values = LATE_VALUES[np.arange(len(LATE_BOARDS)), result.moves]

    assert set(exact_values) == {-1, 0, 1}
    np.testing.assert_array_equal(result.is_proved, exact_values != 0)
    np.testing.assert_allclose(result.values[result.is_proved], exact_values[result.is_proved], atol=1e-6)
    np.testing.assert_array_equal(played_values, exact_values)


def test_one_visit_gives_each_move_the_negated_value_of_its_position():
    def compute_values(boards):
        return np.sin(boards[:, 0] % 1009)

    result = run_searches(FunctionEvaluator(compute_values), 64, [Board()])
    squares = np.flatnonzero(result.visit_counts[0] == 1)
    child_values = compute_values(np.array([Board.from_moves([square]) for square in squares]))
    assert len(squares) == 8
    np.testing.assert_allclose(result.move_values[0, squares], -child_values, atol=1e-6)


def test_search_follows_the_values():
    boards = np.array(sample_positions(agents.Cognitive(), 300, 14)[:40])
    exact_values = agents.solve(boards, progress=False)

    def count_errors(sign):
        evaluator = FunctionEvaluator(lambda boards: sign * agents.solve(boards, progress=False))
        moves = run_searches(evaluator, 64, boards).moves
        return np.sum(agents.solve_played(boards, moves, progress=False) < exact_values)

    assert count_errors(1) < count_errors(0) < count_errors(-1)


def test_uninformative_values_leave_moves_distributed_as_the_prior():
    logits = np.random.default_rng(0).normal(size=36)
    result = run_searches(FunctionEvaluator(logits=logits), 8, np.zeros((5000, 2), np.int64), noise=1)
    counts = np.bincount(result.moves, minlength=36)

    np.testing.assert_allclose(result.probabilities[0], softmax(logits), rtol=1e-6)  # single precision
    assert compute_homogeneity_p_value([counts], [1e7 * softmax(logits)]) > 0.001
    assert compute_homogeneity_p_value([counts], [1e7 * softmax(0.8 * logits)]) < 0.001


def test_sequential_halving_divides_the_budget():
    [visit_counts] = run_searches(FunctionEvaluator(), 64, [Board()]).visit_counts
    # Four phases of 16 simulations, among 16, 8, 4 and 2 moves.
    assert sorted(visit_counts[visit_counts > 0]) == [1] * 8 + [3] * 4 + [7] * 2 + [15] * 2


def test_read_outs_of_a_forced_win():
    board = Board.from_moves([12, 0, 13, 35])  # three in a row with two open ends wins
    result = run_searches(FunctionEvaluator(), 2000, [board, Board.from_moves([0, 9, 1, 10, 2, 11])])
    assert result.moves[0] in (11, 14)
    assert result.moves[1] == 3
    assert result.move_values[0, result.moves[0]] == 1
    assert np.isnan(result.move_values[0, [0, 12, 13, 35]]).all()
    assert result.visit_counts[1].sum() == 0
    assert result.depths[1] == 1


def test_depth_follows_a_narrow_prior():
    evaluator = FunctionEvaluator(logits=-20.0 * np.random.default_rng(0).permutation(36))
    [narrow_depth] = run_searches(evaluator, 16, [Board()]).depths
    assert narrow_depth >= 6
    assert run_searches(evaluator, 1, [Board()]).depths == [1]


def test_result_depends_on_neither_batch_size_nor_threads():
    network = agents.make("alphazero", simulations=0)
    boards = generate_random_positions(4)
    with use_threads(1):
        expected = run_searches(network, 20, boards, batch_size=1)
    for expected_array, array in zip(expected, run_searches(network, 20, boards, batch_size=7), strict=True):
        np.testing.assert_array_equal(array, expected_array)
    assert not expected.probabilities[~legal_mask(boards)].any()
    np.testing.assert_allclose(expected.probabilities.sum(axis=1), 1, atol=1e-6)


def test_evaluator_receives_one_board_from_each_search():
    evaluator = FunctionEvaluator()
    run_searches(evaluator, 10, np.zeros((50, 2), np.int64))
    assert evaluator.batch_sizes == [50] * 11


@pytest.mark.parametrize(
    ("evaluator", "message"),
    [
        (FunctionEvaluator(lambda boards: np.full(len(boards), 2)), "value outside -1 to 1"),
        (FunctionEvaluator(lambda boards: np.full(len(boards), np.nan)), "value outside -1 to 1"),
        (FunctionEvaluator(logits=np.full(36, np.nan)), "not finite"),
        (FunctionEvaluator(logits=np.zeros(9)), r"shapes \(1, 36\) and \(1,\), but returned \(1, 9\)"),
        (agents.make("human_net"), "no value head"),
        (agents.Random(), "must have a method evaluate"),
    ],
)
def test_invalid_evaluator_is_rejected(evaluator, message):
    with pytest.raises(InputError, match=message):
        run_searches(evaluator, 10, [Board()])


def test_simulations_select_between_network_and_search():
    assert agents.from_spec("alphazero:simulations=50").simulations == 50
    assert agents.from_spec("alphazero:simulations=0,temperature=2").temperature == 2
    with pytest.raises(InputError, match="temperature has no effect on a search: add simulations=0"):
        agents.make("alphazero", temperature=2)
    with pytest.raises(InputError, match="requires a network with a value head"):
        agents.make("ppo", simulations=10)
