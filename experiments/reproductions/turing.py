"""The Turing test: whether observers can distinguish people from their fitted models (thesis, section 2.17)."""

import pandas as pd

from experiments.analysis.clustered_estimates import estimate_logistic_slope, estimate_mean
from experiments.analysis.turing import analyse_turing_test
from experiments.figures.turing import plot_turing_test
from experiments.reproductions.context import ReproductionContext
from experiments.reproductions.findings import PERCENT, Finding, ReproductionOutput

_PUBLISHED_RESULTS = {  # quantity -> (description, published value, scale)
    "accuracy_on_these_segments": ("Observers correct, %, with the error over observers", "55.4 ± 0.9", PERCENT),
    "accuracy": ("The same, with the error over observers and segments", "", PERCENT),
    "confidence_slope": ("Logistic slope of accuracy on confidence", "1.11", 1),
    "observer_dispersion": ("Variance of the observers' accuracies, over the binomial variance", "no excess", 1),
    "segment_dispersion": ("Variance of the segments' accuracies, over the binomial variance", "an excess", 1),
    "human_length": ("Moves in a segment by people", "10.73 ± 0.69", 1),
    "computer_length": ("Moves in a segment by computers", "8.02 ± 0.61", 1),
    "length_slope": ("Logistic slope of judging a segment human on its length", "positive", 1),
    "weighted_information": ("Information per move: weighted by confidence", "0.0458", 1),
    "most_confident_information": ("Information per move: five most confident", "0.0489", 1),
    "weighted_accuracy": ("Vote correct, %: weighted by confidence", "61.1 ± 3.6", PERCENT),
    "most_confident_accuracy": ("Vote correct, %: five most confident", "65.0 ± 3.6", PERCENT),
    "majority_accuracy": ("Vote correct, %: majority, with a tie as half correct", "", PERCENT),
}


def reproduce_turing_test(context: ReproductionContext) -> ReproductionOutput:
    """Analyse the authors' Turing test, from the data in `context`."""
    test = analyse_turing_test(context.find_data_file("turing"))
    summary = test.summary.set_index("quantity")
    findings = [
        Finding(description, published, scale * summary.estimate[quantity], scale * summary.error[quantity])
        for quantity, (description, published, scale) in _PUBLISHED_RESULTS.items()
    ]
    return findings + _compute_strict_majority_findings(test.segments), plot_turing_test(test)


def _compute_strict_majority_findings(segments: pd.DataFrame) -> list[Finding]:
    """Score a tied vote as incorrect, which is the convention that gives the published values."""
    is_correct = segments.majority == 1
    accuracy = estimate_mean(PERCENT * is_correct)
    information = estimate_logistic_slope(segments.length, is_correct, has_intercept=False)
    rule = "majority, with a tie as incorrect"
    return [
        Finding(f"Vote correct, %: {rule}", "57.2 ± 3.7", accuracy.estimate, accuracy.error),
        Finding(f"Information per move: {rule}", "0.0401", information.estimate, information.error),
    ]
