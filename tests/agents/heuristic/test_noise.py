import numpy as np
import pytest
from scipy import stats

from tests.agents.kernel_rng import derive_key, generate_words_and_normals


@pytest.mark.parametrize("relation", ["siblings", "descendants"])
def test_noise_is_standard_normal_and_independent_between_squares_and_nodes(relation):
    key = np.uint64(7)
    noise = np.empty((40_000, 40))
    for node_index in range(len(noise)):
        square = node_index % 36
        _, noise[node_index] = generate_words_and_normals(key, square, 40)
        if relation == "descendants" or square == 35:
            key = derive_key(key, square)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.001
    for values in (noise, np.abs(noise)):
        consecutive_rows = np.hstack([values[1:], values[:-1]])
        correlations = np.corrcoef(consecutive_rows, rowvar=False)[np.triu_indices(80, 1)]
        assert np.abs(correlations).max() < 4.8 / np.sqrt(len(noise))
