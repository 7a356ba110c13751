"""Pools of opponents."""

import numpy as np
import pytest
from scipy import stats

from agents import Random
from fourinarow_env import Board, InputError, Pool, choose_move, make_seeds
from tests.helpers import FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY


def test_nested_pool_divides_its_weight_among_members():
    pool = Pool([Pool([FIRST_SQUARE_POLICY, LAST_SQUARE_POLICY], [1, 3]), Random(), Random()], [2, 0, 2])
    assert pool.weights == (1 / 8, 3 / 8, 0, 1 / 2)
    member_counts = np.bincount(pool.sample_indices(make_seeds(0, 8000)))
    assert member_counts[2] == 0
    assert stats.chisquare(member_counts[[0, 1, 3]], [1000, 3000, 4000]).pvalue > 0.001
    sampled_members = {repr(pool.draw(seed)) for seed in range(50)}
    assert sampled_members == {"choose_first_square()", "choose_last_square()", "Random()"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pool([]), "at least one member"),
        (lambda: Pool(["cognitive"]), "is not a policy"),
        (lambda: Pool([Random()], [1, 2]), "as many weights"),
        (lambda: Pool([Random()], [0]), "not all zero"),
        (lambda: Pool([Random()], [np.nan]), "a weight must be between"),
        (lambda: choose_move(Pool([Random()]), Board()), "whole games only"),
    ],
)
def test_invalid_arguments_raise_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
