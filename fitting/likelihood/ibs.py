"""Inverse binomial sampling (IBS): unbiased log-probabilities from a model that can only be sampled.

Sample until the observed response has occurred R times. If that takes N samples,

    digamma(R) - digamma(N)     estimates log p without bias, and
    trigamma(R) - trigamma(N)   estimates that estimate's variance without bias.

For R = 1 these are the sums 1 + 1/2 + ... and 1 + 1/4 + ... of van Opheusden, Acerbi and Ma (2020).
For larger R they pool the repeats, where averaging them would give up to 1.64 times the variance.
"""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
from scipy.special import digamma, zeta

from fourinarow_env import make_seeds
from fourinarow_env.runtime.array_types import Bools, Floats, Ints, Seeds
from fourinarow_env.runtime.jit import kernel
from fourinarow_env.runtime.rng import generate_bits_batch

# (trial indices, one seed for each) -> whether the model's sample equals that trial's observed response
Matcher = Callable[[Ints, Seeds], Bools]

MAX_MISSES = 100_000  # at the fitted models' lowest lapse rate, a possible move reaches this with probability e**-27

# A round has a fixed capacity, which goes to the first unfinished trials. That bounds memory, and if many responses
# are impossible, one of them reaches `max_misses` long before all would.
_CAPACITY_PER_TRIAL = 8
_MIN_CAPACITY = 8 * 512
# A round draws this fraction of the samples that a trial is expected to still need. A larger fraction wastes samples
# after the last hit, and a smaller one takes more rounds.
_ROUND_FRACTION = 0.3


@dataclasses.dataclass(frozen=True, eq=False)
class IbsCounts:
    """The state of sampling for N trials.

    Attributes:
        repeats: `[N]` numbers of hits required.
        hits: `[N]` numbers of hits so far, which are below `repeats` only if sampling stopped early.
        samples: `[N]` numbers of samples, up to the last required hit.
    """

    repeats: Ints
    hits: Ints
    samples: Ints

    @property
    def is_finished(self) -> bool:
        """Whether every trial has its required hits."""
        return bool(np.all(self.hits == self.repeats))

    def find_unmatched_row(self, max_misses: int) -> int | None:
        """Return the first trial that has no hit in at least `max_misses` samples, or None."""
        rows = np.flatnonzero((self.samples >= max_misses) & (self.hits == 0))
        return int(rows[0]) if rows.size else None

    def estimate_probabilities(self) -> Floats:
        """Return `[N]` rough probabilities, which are below 1 because a few hits do not prove certainty."""
        return (self.hits - 0.5) / self.samples

    def compute_log_probs(self) -> Floats:
        """Return the `[N]` estimates. For an unfinished trial, the value is an upper bound on its estimate."""
        return digamma(self.repeats) - digamma(self.samples + self.repeats - self.hits)

    def compute_variances(self) -> Floats:
        """Return the `[N]` estimated variances of `compute_log_probs`."""
        return zeta(2, self.repeats) - zeta(2, self.samples + self.repeats - self.hits)


def sample_until_matched(
    matcher: Matcher, repeats: Ints, seed: int, *, max_nll: float = math.inf, max_misses: int = MAX_MISSES
) -> IbsCounts:
    """Sample each trial until its response has occurred the required number of times.

    Args:
        matcher: Samples the model and compares with the observed responses.
        repeats: `[N]` numbers of hits required.
        seed: Seed of the samples. A trial's samples depend only on it and on the trial's index.
        max_nll: Sampling stops once the summed NLL is certain to exceed this.
        max_misses: Sampling stops once a trial has no hit in this many samples.

    Returns:
        The counts, which are unfinished if sampling stopped early.
    """
    keys = make_seeds(seed, len(repeats))
    counts = IbsCounts(repeats, np.zeros_like(repeats), np.zeros_like(repeats))
    capacity = max(_CAPACITY_PER_TRIAL * len(repeats), _MIN_CAPACITY)
    while not counts.is_finished:
        rows, counters = np.empty((2, capacity), np.int64)
        sample_count = _plan_round(repeats, counts.hits, counts.samples, rows, counters)
        rows = rows[:sample_count]
        is_match = matcher(rows, generate_bits_batch(keys[rows], counters[:sample_count]))
        _count_hits(rows, is_match, repeats, counts.hits, counts.samples)
        if counts.find_unmatched_row(max_misses) is not None:
            break
        if max_nll < math.inf and -counts.compute_log_probs().sum() > max_nll:
            break
    return counts


def allocate_repeats(probabilities: Floats, mean_repeats: float) -> Ints:
    """Allocate repeats so as to minimise the total variance for their cost.

    A repeat costs 1 / p samples, and R repeats have a variance near (1 - p) / R, so R is proportional to
    sqrt(p (1 - p)).

    Args:
        probabilities: `[N]` estimates of p, between 0 and 1, that are independent of the samples to come.
        mean_repeats: The mean of the allocation, before rounding up.

    Returns:
        `[N]` numbers of repeats.
    """
    weights = np.sqrt(probabilities * (1 - probabilities))
    return np.ceil(mean_repeats * weights / weights.mean()).astype(np.int64)


@kernel
def _plan_round(repeats: Ints, hits: Ints, samples: Ints, rows: Ints, counters: Ints) -> int:
    """List the samples of the next round.

    Args:
        repeats: `[N]` numbers of hits required.
        hits: `[N]` numbers of hits so far.
        samples: `[N]` numbers of samples so far.
        rows: `[C]` output buffer for the trial of each sample.
        counters: `[C]` output buffer for each sample's index within its trial.

    Returns:
        The number of samples listed, at most C.
    """
    sample_count = 0
    for row in range(len(repeats)):
        remaining_hits = repeats[row] - hits[row]
        expected_samples = remaining_hits * (samples[row] + 1) / (hits[row] + 1)
        planned_samples = max(remaining_hits, math.ceil(_ROUND_FRACTION * expected_samples))
        for offset in range(min(planned_samples, len(rows) - sample_count)):
            rows[sample_count] = row
            counters[sample_count] = samples[row] + offset
            sample_count += 1
    return sample_count


@kernel
def _count_hits(rows: Ints, is_match: Bools, repeats: Ints, hits: Ints, samples: Ints) -> None:
    """Add a round's results to the counts, ignoring a trial's samples after its last required hit.

    Args:
        rows: `[S]` trial of each sample.
        is_match: `[S]` whether each sample is a hit.
        repeats: `[N]` numbers of hits required.
        hits: `[N]` numbers of hits, updated in place.
        samples: `[N]` numbers of samples, updated in place.
    """
    for sample_index, row in enumerate(rows):
        if hits[row] < repeats[row]:
            samples[row] += 1
            hits[row] += is_match[sample_index]
