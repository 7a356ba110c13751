"""Comparing the user's posterior with the 40 packaged participants, in sentences for a lay reader."""

from typing import NamedTuple

import numpy as np

from agents.pretrained.package_data import read_packaged_csv
from fitting.models import Draws
from fourinarow_env.runtime.array_types import Floats

# Posterior probabilities of being on one side of the population's median.
_CERTAIN_PROBABILITY = 0.95
_LIKELY_PROBABILITY = 0.8
_MAX_TYPICAL_FRACTION = 0.6  # of the population; an interval that contains more is uninformative


class _Wording(NamedTuple):
    """The texts for one quantity.

    Attributes:
        title: The heading.
        comparison: A verb phrase that precedes "than most people", with a field for one of `directions`.
        directions: The words for a lower and for a higher value.
        estimate: A sentence with a field for the value.
        value_format: The format specification of a value.
    """

    title: str
    comparison: str
    directions: tuple[str, str]
    estimate: str
    value_format: str


_WORDINGS = {
    "drop_rate": _Wording(
        "Overlooking",
        "overlook {} patterns",
        ("fewer", "more"),
        "On each move you miss about {} of the patterns of stones.",
        ".0%",
    ),
    "heuristic_quality": _Wording(
        "Judgement",
        "judge positions {}",
        ("worse", "better"),
        "Your sense of who is ahead scores about {}, where guessing is 0% and perfect is 100%.",
        "z.0%",
    ),
    "planning_depth": _Wording(
        "Planning",
        "make {} plans",
        ("shorter", "longer"),
        "This is hard to tell from moves, but your plans run to about {} stones, counting both players'.",
        ".0f",
    ),
    "w_center": _Wording(
        "Liking for the centre",
        "favour the centre {}",
        ("less", "more"),
        "Your preference for central squares scores about {}, where 0 is no preference.",
        "z.1f",
    ),
    "passive_scale": _Wording(
        "Attack",
        "attack {}",
        ("less", "more"),
        "Making a pattern of your own is worth about {} as much to you as blocking one.",
        ".0%",
    ),
}


def summarise_player(draws: Draws) -> list[dict[str, object]]:
    """Describe a posterior.

    Args:
        draws: The draws of the parameters and metrics.

    Returns:
        For each displayed quantity, its texts, its median `value` with the 90% interval from `low` to `high`, and its
        values in the `population`.
    """
    population_rows = read_packaged_csv("population.csv").values()
    medians = draws.get_median()
    intervals = draws.get_intervals()
    summaries: list[dict[str, object]] = []
    for name, wording in _WORDINGS.items():
        population = np.array([float(row[name]) for row in population_rows])
        low, high = intervals[name]
        summaries.append(
            {
                "title": wording.title,
                "comparison": _describe_comparison(wording, draws.values[name], intervals[name], population),
                "estimate": _describe_estimate(wording, medians[name], intervals[name], population),
                "directions": wording.directions,
                "population": population.tolist(),
                "value": medians[name],
                "low": low,
                "high": high,
            }
        )
    return summaries


def _describe_comparison(wording: _Wording, values: Floats, interval: tuple[float, float], population: Floats) -> str:
    higher_probability = float(np.mean(values > np.median(population)))
    probability = max(higher_probability, 1 - higher_probability)
    phrase = wording.comparison.format(wording.directions[higher_probability > 0.5])
    if probability >= _CERTAIN_PROBABILITY:
        return f"You {phrase} than most people."
    if probability >= _LIKELY_PROBABILITY:
        return f"You probably {phrase} than most people."
    low, high = interval
    if np.mean((low <= population) & (population <= high)) <= _MAX_TYPICAL_FRACTION:
        return "You are close to the typical player."
    return "Your moves do not yet show how you compare."


def _describe_estimate(wording: _Wording, value: float, interval: tuple[float, float], population: Floats) -> str:
    value_text = format(value, wording.value_format)
    low_text, high_text = (format(bound, wording.value_format) for bound in interval)
    sentences = [wording.estimate.format(value_text)]
    if low_text != high_text:
        sentences.append(f"It could be anywhere from {low_text} to {high_text}.")
    sentences.append(f"For a typical player it is {np.median(population):{wording.value_format}}.")
    return " ".join(sentences)
