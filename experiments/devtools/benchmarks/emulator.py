"""The accuracy of an emulator's move probabilities, measured against the model that it emulates."""

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from fitting.emulation import Emulator
from fitting.models import GaussianDistribution, Model, make_published_ranges, make_reference_prior
from fourinarow_env import move_probabilities
from fourinarow_env.runtime.array_types import Boards
from fourinarow_env.runtime.progress import track_progress
from fourinarow_env.runtime.rng import derive_seed

_BOARDS_PER_PARAMETER_SET = 8
_SAMPLES_PER_BOARD = 1000
_NULL_SAMPLE_COUNT = 20

# The 90% intervals that define each mode. The other parameters follow the published prior.
_RANGES_BY_MODE: dict[str, dict[str, tuple[float, float]]] = {
    "deep and wide": {"pruning_threshold": (3, 10), "stop_probability": (0.001, 0.02)},
    "deep and narrow": {"pruning_threshold": (0.3, 1.5), "stop_probability": (0.001, 0.02)},
    "shallow": {"pruning_threshold": (0.3, 10), "stop_probability": (0.2, 1)},
    "no tree": {"pruning_threshold": (0.1, 10), "stop_probability": (1, 1.001)},  # clipped to the bound of 1
}


def measure_divergences(emulator: Emulator, model: Model, boards: Boards, set_count: int, seed: int) -> pd.DataFrame:
    """Measure the KL divergence of the emulator from the model, in nats per move.

    Args:
        emulator: The emulator.
        model: A model in its domain.
        boards: `[N, 2]` boards to sample from.
        set_count: The number of parameter sets in each region.
        seed: Seed of the parameter sets, the boards and the moves.

    Returns:
        The mean `divergence` and its standard `error` for the reference prior and, if `model` searches, each mode.
    """
    regions = {"reference prior": make_reference_prior(model)}
    if published_ranges := make_published_ranges(model):
        for mode, ranges in _RANGES_BY_MODE.items():
            regions[mode] = GaussianDistribution.from_ranges(model.free, {**published_ranges, **ranges})
    rows = {}
    with track_progress("Divergences", len(regions) * set_count) as on_progress:
        for name, region in regions.items():
            rng = np.random.default_rng(derive_seed(seed, name))
            divergences = []
            for free_values in region.sample_parameters(set_count, seed):
                sampled_boards = rng.choice(boards, _BOARDS_PER_PARAMETER_SET)
                divergences.append(_estimate_divergence(emulator, model, free_values, sampled_boards, rng))
                on_progress(1)
            rows[name] = {"divergence": np.mean(divergences), "error": pd.Series(divergences).sem()}
    return pd.DataFrame.from_dict(rows, orient="index")


def _estimate_divergence(
    emulator: Emulator, model: Model, free_values: dict[str, float], boards: Boards, rng: np.random.Generator
) -> float:
    values = model.complete_values(free_values)
    predictions = emulator.predict_moves(boards, values)
    frequencies = move_probabilities(model.build(values), boards, _SAMPLES_PER_BOARD, int(rng.integers(2**32)))
    # Sample frequencies diverge even from the true distribution. Samples from the predictions measure that bias.
    null_counts = rng.multinomial(_SAMPLES_PER_BOARD, predictions, (_NULL_SAMPLE_COUNT, len(boards)))
    bias = rel_entr(null_counts / _SAMPLES_PER_BOARD, predictions).sum(axis=-1).mean()
    return float(rel_entr(frequencies, predictions).sum(axis=-1).mean() - bias)
