"""The paired t-test of one model's held-out NLL against another's."""

import warnings

import pandas as pd

from fitting.models import CATALOGUE


def compare_with_reference(
    model: str, model_nlls: pd.Series[float], reference_nlls: pd.Series[float]
) -> dict[str, object]:
    """Return the table row of `model`, from the folds on which both it and the reference were fitted."""
    from scipy.stats import ttest_rel  # slow to import

    paired_nlls = pd.DataFrame({"model": model_nlls, "reference": reference_nlls}).dropna()
    participant_nlls = paired_nlls.groupby("participant").mean()
    # The p-value is NaN for an infinite NLL, a single participant, or a model equal to the reference.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        differences = participant_nlls.model - participant_nlls.reference
        t_test = ttest_rel(participant_nlls.model, participant_nlls.reference)
        interval = t_test.confidence_interval()
        return {
            "model": model,
            "kind": CATALOGUE[model].kind if model in CATALOGUE else "other",
            "participants": len(participant_nlls),
            "fits": len(paired_nlls),
            "nll": participant_nlls.model.mean(),
            "nll_se": participant_nlls.model.sem(),
            "difference": differences.mean(skipna=False),
            "low": interval.low,
            "high": interval.high,
            "p": t_test.pvalue,
            "better_for": int((differences < 0).sum()),
        }
