"""The priors that are defined in code, for any model. `docs/guides/priors.md` explains when to use each."""

import numpy as np

from fitting.models.definitions import MAIN
from fitting.models.distributions import GaussianDistribution, Ranges
from fitting.models.model import Model
from fourinarow_env.runtime.array_types import Floats

# These select the mode of the likelihood (no tree, deep and narrow, or deep and wide), so they span their bounds.
_MODE_PARAMETER_NAMES = (
    "pruning_threshold",
    "stop_probability",
    "search_probability",
    "iterations",
    "depth",
    "branching",
)
_REFERENCE_HALF_WIDTH = 1.5  # of every other parameter's interval, in search coordinates

# From the 400 fits of van Opheusden and colleagues to their human-vs-human and generalization data. Each interval is
# centred on the median, and is as wide as the range from the 5th to the 95th percentile, on the parameter's own scale.
_PUBLISHED_RANGES: Ranges = {
    "pruning_threshold": (1.63, 15.3),
    "stop_probability": (0.00105, 0.021),
    "drop_rate": (0.031, 0.369),
    "lapse_rate": (0.0109, 0.0368),
    "passive_scale": (0.389, 2.57),
    "w_center": (0.174, 1.24),
    "w_connected": (0.488, 1.51),
    "w_unconnected": (-0.237, 0.846),
    "w_three": (1.71, 4.91),
    "w_four": (2.52, 27.5),
}


def make_reference_ranges(model: Model) -> Ranges:
    """Return a broad prior over the free parameters of `model`, with mass on every mode of the likelihood."""
    ranges = {}
    for parameter in model.free:
        if parameter.name in _MODE_PARAMETER_NAMES or parameter.plausible is None:
            ranges[parameter.name] = (parameter.lower, parameter.upper)
        else:
            low = parameter.unbounded_from_search(-_REFERENCE_HALF_WIDTH)
            high = parameter.unbounded_from_search(_REFERENCE_HALF_WIDTH)
            ranges[parameter.name] = (low, high)
    return ranges


def make_reference_prior(model: Model) -> GaussianDistribution:
    """Return the distribution that `make_reference_ranges` describes for `model`."""
    return GaussianDistribution.from_ranges(model.free, make_reference_ranges(model))


def sample_initial_points(model: Model, count: int, rng: np.random.Generator) -> Floats:
    """Return `[count, D]` of the initial points of `model`, with the parameters that select a mode spread by `rng`."""
    starts = np.resize([model.encode_values(values) for values in model.get_starts()], (count, len(model.free)))
    spread_points = make_reference_prior(model).sample_quasi_random_points(count, rng)
    return np.where([parameter.name in _MODE_PARAMETER_NAMES for parameter in model.free], spread_points, starts)


def make_published_ranges(model: Model) -> Ranges | None:
    """Return the published prior, completed by the reference prior, or None if `model` does not derive from `MAIN`."""
    main_scales = {parameter.name: parameter.log for parameter in MAIN.parameters}
    shared_names = [
        parameter.name for parameter in model.parameters if main_scales.get(parameter.name) == parameter.log
    ]
    if 2 * len(shared_names) < len(main_scales):
        return None
    reference_ranges = make_reference_ranges(model)
    return {
        name: _PUBLISHED_RANGES[name] if name in shared_names else reference_ranges[name] for name in reference_ranges
    }
