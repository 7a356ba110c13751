"""How well observers distinguish games between people from games between their models (thesis, section 2.17)."""

import dataclasses

import numpy as np
import pandas as pd
from scipy import stats

from experiments.analysis.clustered_estimates import Estimate, estimate_logistic_slope, estimate_mean
from fitting.data import MAX_RATING, NEUTRAL_RATING, read_turing_judgements
from fitting.storage import Source
from fourinarow_env.runtime.array_types import Floats

VOTING_RULES = ("majority", "weighted", "most_confident")
_CONFIDENT_VOTER_COUNT = 5


@dataclasses.dataclass(frozen=True, eq=False)
class TuringTest:
    """The result of `analyse_turing_test`. `docs/guides/turing.md` describes the quantities.

    Attributes:
        summary: One row per `quantity`, with its `estimate`, standard `error`, and 95% interval from `low` to `high`.
        observers: One row per observer, with the number of `judgements` and their `accuracy`.
        segments: The same for each segment, with its `length`, `is_human`, and the probability that each voting rule
            classifies it correctly.
        judgements: The input, with `confidence`: the distance of the rating from neutral, over the scale's length.
    """

    summary: pd.DataFrame
    observers: pd.DataFrame
    segments: pd.DataFrame
    judgements: pd.DataFrame


def analyse_turing_test(source: Source) -> TuringTest:
    """Measure the accuracy of observers who judged whether people or computers played each segment of a game.

    Args:
        source: "public:turing", or a table with the columns `observer`, `segment`, `length`, `rating` (0 for certainly
            computers, 100 for certainly humans), and `is_human` or `correct`.

    Returns:
        The accuracy of the observers, alone and by vote, and its relation to confidence and to the segment's length.

    Raises:
        InputError: `source` is invalid.
    """
    judgements = read_turing_judgements(source)
    judgements["confidence"] = (judgements.rating - NEUTRAL_RATING).abs() / MAX_RATING
    observers = _compute_accuracies(judgements, "observer").reset_index()
    segments = _make_segments_table(judgements)
    clusters = (judgements.observer, judgements.segment)
    estimates = {
        "accuracy": estimate_mean(judgements.correct, clusters),
        "accuracy_on_these_segments": estimate_mean(observers.accuracy),
        "confidence_slope": estimate_logistic_slope(judgements.confidence, judgements.correct, clusters),
        "length_slope": estimate_logistic_slope(judgements.length, judgements.rating >= NEUTRAL_RATING, clusters),
        "observer_dispersion": _estimate_dispersion(observers),
        "segment_dispersion": _estimate_dispersion(segments),
        "human_length": estimate_mean(segments.length[segments.is_human]),
        "computer_length": estimate_mean(segments.length[~segments.is_human]),
    }
    for rule in VOTING_RULES:
        estimates[f"{rule}_accuracy"] = estimate_mean(segments[rule])
        estimates[f"{rule}_information"] = estimate_logistic_slope(segments.length, segments[rule], has_intercept=False)
    summary = pd.DataFrame({"quantity": name, **estimate._asdict()} for name, estimate in estimates.items())
    return TuringTest(summary, observers, segments, judgements)


def _compute_accuracies(judgements: pd.DataFrame, key: str) -> pd.DataFrame:
    return judgements.groupby(key, sort=False).agg(judgements=("correct", "size"), accuracy=("correct", "mean"))


def _make_segments_table(judgements: pd.DataFrame) -> pd.DataFrame:
    groups = judgements.groupby("segment", sort=False)
    segments = groups[["length", "is_human"]].first().join(_compute_accuracies(judgements, "segment"))
    scores = [_score_voting_rules(rows) for _, rows in groups]
    return segments.join(pd.DataFrame(scores, segments.index, VOTING_RULES)).reset_index()


def _score_voting_rules(judgements: pd.DataFrame) -> tuple[float, float, float]:
    """Return the probability that each of `VOTING_RULES` is correct for one segment, if ties are broken at random."""
    votes = np.where(judgements.correct, 1.0, -1.0)
    weights = np.abs(judgements.rating.to_numpy() - NEUTRAL_RATING)  # not scaled, so that integer ratings tie exactly
    majority_score, weighted_score = _score_margins(np.array([votes.sum(), votes @ weights]))
    return majority_score, weighted_score, _score_most_confident(votes, weights)


def _score_margins(margins: Floats) -> Floats:
    """Return 1 for each of `margins` in favour of the correct answer, 0 for each against it, and 0.5 for a tie."""
    return (1 + np.sign(margins)) / 2


def _score_most_confident(votes: Floats, weights: Floats) -> float:
    """Score the majority of the `votes` with the highest `weights`, averaged over the selections among ties."""
    voter_count = min(_CONFIDENT_VOTER_COUNT, len(votes))
    threshold = np.sort(weights)[-voter_count]
    selected_votes = votes[weights > threshold]
    tied_votes = votes[weights == threshold]
    remaining_count = voter_count - len(selected_votes)
    correct_counts = np.arange(remaining_count + 1)
    probabilities = stats.hypergeom.pmf(correct_counts, len(tied_votes), (tied_votes > 0).sum(), remaining_count)
    margins = selected_votes.sum() + 2 * correct_counts - remaining_count
    return float(probabilities @ _score_margins(margins))


def _estimate_dispersion(groups: pd.DataFrame) -> Estimate:
    """Estimate the variance of the accuracies of `groups`, as a multiple of their binomial variance."""
    accuracy = np.average(groups.accuracy, weights=groups.judgements)
    degrees_of_freedom = len(groups) - 1
    if degrees_of_freedom == 0 or accuracy in (0, 1):
        return Estimate()
    chi_square = (groups.judgements * (groups.accuracy - accuracy) ** 2).sum() / (accuracy * (1 - accuracy))
    dispersion = chi_square / degrees_of_freedom
    low, high = chi_square / stats.chi2.ppf([0.975, 0.025], degrees_of_freedom)
    return Estimate(dispersion, dispersion * np.sqrt(2 / degrees_of_freedom), low, high)
