"""Whether a comparison of models holds in every condition (thesis, section 2.13).

Conditions have no order here: every pair is compared, and each result names the direction of its difference.
"""

import dataclasses
import itertools
from collections.abc import Iterable

import numpy as np
import pandas as pd

from experiments.comparison.paired import compare_with_reference
from experiments.comparison.run import compare_scores
from experiments.comparison.scores import read_scores
from experiments.statistics import sort_conditions
from fitting.storage import Source
from fourinarow_env import InputError
from fourinarow_env.runtime.array_types import Floats

_MIN_RANKED_MODEL_COUNT = 3
_BOOTSTRAP_SAMPLE_COUNT = 2000
_BOOTSTRAP_SEED = 0
_RANKING_COLUMNS = ["condition", "other_condition", "models", "correlation", "low", "high"]


@dataclasses.dataclass(frozen=True, eq=False)
class ConditionComparison:
    """The result of `compare_by_condition`. `docs/guides/comparison.md` describes the columns.

    Attributes:
        table: The rows of `Comparison.table` for each `condition`.
        contrasts: For each model and pair of conditions, the change in its difference from the reference.
        rankings: For each pair of conditions, the rank correlation of the models' NLLs. It needs three models.
        reference: The name of the reference model.
        notes: As in `Comparison`.
    """

    table: pd.DataFrame
    contrasts: pd.DataFrame
    rankings: pd.DataFrame
    reference: str
    notes: list[str]


def compare_by_condition(fits: Source | Iterable[Source], reference: str | None = None) -> ConditionComparison:
    """Compare cross-validated models in each condition, and compare the results between conditions.

    Args:
        fits: As for `compare`. An id denotes the same participant in every condition.
        reference: As for `compare`.

    Returns:
        The comparison in each condition, and its change and rank correlation for each pair of conditions.

    Raises:
        InputError: `compare` fails, or models can be compared in fewer than two conditions.
    """
    scores = read_scores(fits)
    overall = compare_scores(scores, reference)
    reference = overall.reference
    nlls = scores.nlls[overall.table.model].dropna(subset=reference)
    nlls = nlls[nlls.count(axis="columns") > 1]
    conditions = sort_conditions(nlls.index.get_level_values("condition"))
    if len(conditions) < 2:
        raise InputError(f"a comparison by condition requires held-out scores in 2 conditions, got {conditions}")

    rows = []
    differences = {}  # by condition: one row per participant, and one column per model
    for condition in conditions:
        condition_nlls = nlls[nlls.index.get_level_values("condition") == condition].dropna(axis="columns", how="all")
        for model, model_nlls in condition_nlls.items():
            row = compare_with_reference(str(model), model_nlls, condition_nlls[reference])
            rows.append({"condition": condition, **row})
        differences[condition] = (
            condition_nlls.sub(condition_nlls[reference], axis="index").groupby("participant").mean()
        )

    contrasts = []
    rankings = []
    for condition, other_condition in itertools.combinations(conditions, 2):
        labels = {"condition": condition, "other_condition": other_condition}
        first, second = differences[condition].align(differences[other_condition], join="inner", axis="columns")
        contrasts += [
            {"model": model, **labels, **_test_contrast(first[model].dropna(), second[model].dropna())}
            for model in first.columns.drop(reference)
        ]
        if len(first.columns) >= _MIN_RANKED_MODEL_COUNT:
            rankings.append({**labels, "models": len(first.columns), **_correlate_rankings(first, second)})
    return ConditionComparison(
        pd.DataFrame(rows),
        pd.DataFrame(contrasts),
        pd.DataFrame(rankings, columns=_RANKING_COLUMNS),
        reference,
        overall.notes,
    )


def _test_contrast(first_values: pd.Series[float], second_values: pd.Series[float]) -> dict[str, float]:
    """Test the mean of `first_values` minus that of `second_values`, whose indices of participants can overlap.

    The standard error is that of the paired t-test if the participants are equal, and Welch's if they are disjoint.
    """
    from scipy.stats import t  # slow to import

    def compute_influences(values: pd.Series[float]) -> pd.Series[float]:
        return (values - values.mean()) / np.sqrt(len(values) * (len(values) - 1))

    degrees_of_freedom = min(len(first_values), len(second_values)) - 1
    with np.errstate(divide="ignore", invalid="ignore"):  # an infinite NLL or a single participant gives NaN
        contrast = first_values.mean() - second_values.mean()
        influences = compute_influences(first_values).sub(compute_influences(second_values), fill_value=0)
        error = np.linalg.norm(influences) if np.isfinite(contrast) else np.nan
        margin = t.ppf(0.975, degrees_of_freedom) * error
        p_value = 2 * t.sf(abs(contrast) / error, degrees_of_freedom)
    return {"contrast": contrast, "low": contrast - margin, "high": contrast + margin, "p": p_value}


def _correlate_rankings(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float]:
    """Correlate the ranks of the column means of two tables, with a bootstrap interval over their participants."""
    first, second = first.align(second, join="outer", axis="index")
    participant_count = len(first)
    rng = np.random.default_rng(_BOOTSTRAP_SEED)
    resampled_counts = rng.multinomial(
        participant_count, [1 / participant_count] * participant_count, _BOOTSTRAP_SAMPLE_COUNT
    )
    counts = np.vstack([np.ones(participant_count), resampled_counts])  # row 0 is the observed sample
    first_ranks = _compute_standardised_ranks(first, counts)
    second_ranks = _compute_standardised_ranks(second, counts)
    correlations = np.vecdot(first_ranks, second_ranks)
    has_interval = participant_count > 1 and np.isfinite(correlations[0])
    low, high = np.nanquantile(correlations[1:], [0.025, 0.975]) if has_interval else (np.nan, np.nan)
    return {"correlation": correlations[0], "low": low, "high": high}


def _compute_standardised_ranks(values: pd.DataFrame, counts: Floats) -> Floats:
    """Rank the means of the M columns of `values` under `[B, rows]` `counts`, as `[B, M]` centred unit vectors."""
    from scipy.stats import rankdata  # slow to import

    with np.errstate(invalid="ignore"):  # a resample can omit every participant of a model
        means = (
            counts
            @ np.nan_to_num(values.to_numpy(), posinf=1e100, neginf=-1e100)
            / (counts @ values.notna().to_numpy())
        )
        centred_ranks = rankdata(means, axis=1) - (values.shape[1] + 1) / 2
        return centred_ranks / np.linalg.norm(centred_ranks, axis=1, keepdims=True)
