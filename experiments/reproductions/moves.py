"""How well the model predicts moves: in comparison with a myopic model, and in summary statistics."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments import analysis
from experiments.analysis.fitted_study import make_move_table
from experiments.analysis.statistics import STATISTICS, compute_individual_differences
from experiments.figures.elements import create_panels
from experiments.figures.moves import plot_statistics_and_openings
from experiments.plotting import BLUE, GREY
from experiments.reproductions.context import ReproductionContext
from experiments.reproductions.findings import PERCENT, Finding, ReproductionOutput, compute_mean_finding
from experiments.statistics import compute_correlation
from fitting import Trials
from fitting.likelihood import score_modal_predictions
from fourinarow_env.rules import count_legal_moves


def reproduce_myopic_comparison(context: ReproductionContext) -> ReproductionOutput:
    """Compare the held-out predictions of the main and the myopic model on the mobile data in `context`."""
    trials = context.read_dataset("mobile").trials
    main_study = context.load_study(context.fit_models("mobile_cv", trials, cv=True), trials, "main")
    myopic_study = _fit_myopic_model(context, trials)
    observed_moves = main_study.trials.moves
    table = make_move_table(
        main_study.trials,
        gain=main_study.log_probs - myopic_study.log_probs,
        correct=score_modal_predictions(main_study.probabilities, observed_moves),
        chance=1 / count_legal_moves(main_study.trials.boards),
        sampled=main_study.probabilities[np.arange(len(observed_moves)), observed_moves],
    )
    table = table[main_study.is_held_out & myopic_study.is_held_out]
    gain = compute_mean_finding("Held-out gain of planning over myopic, nats a move", "", table, "gain")
    findings = [
        gain,
        Finding("Its t over players", "6.69", gain.ours / gain.error),
        compute_mean_finding("A sampled move is the one played, %", "23.5 ± 0.8", table, "sampled", PERCENT),
        compute_mean_finding("The likeliest move is the one played, %", "", table, "correct", PERCENT),
        compute_mean_finding("A random move is the one played, %", "5 ± 0.1", table, "chance", PERCENT),
    ]
    return findings, _draw_gain_histogram(table)


def reproduce_summary_statistics(context: ReproductionContext) -> ReproductionOutput:
    """Compare statistics of the observed and the predicted moves in the human-versus-human data in `context`."""
    study = context.fit_main_model("human_vs_human", cv=True)
    statistics = analysis.summary_statistics(study)
    threats = analysis.double_threats(study)
    observed, predicted = compute_individual_differences(statistics)
    correlations = pd.Series([compute_correlation(observed[name], predicted[name], "spearman") for name in STATISTICS])
    openings = analysis.opening_habits(study)
    human_openings = openings[openings.mover == "people"]
    model_openings = openings[openings.mover == "model"]
    findings = [
        Finding("Rank r of person and model, lowest of the ten statistics", "0.70", correlations.min()),
        Finding("Rank r of person and model, highest", "0.94", correlations.max()),
        compute_mean_finding("People block one of two threats, %", "87.7 ± 0.7", threats, "people", PERCENT),
        compute_mean_finding("The model does, %", "it gives up", threats, "model", PERCENT),
        compute_mean_finding("People start in a corner, %", "13.6 ± 3", human_openings, "corner", PERCENT),
        compute_mean_finding("The model does, %", "4.8 ± 0.6", model_openings, "corner", PERCENT),
        compute_mean_finding("People start elsewhere on a short edge, %", "4 games", human_openings, "edge", PERCENT),
        compute_mean_finding("The model does, %", "7.7 ± 0.9", model_openings, "edge", PERCENT),
        compute_mean_finding("People's mean first column", "4.59 ± 0.04, all experiments", human_openings, "column"),
    ]
    return findings, plot_statistics_and_openings(statistics, analysis.opening_maps(study))


def _fit_myopic_model(context: ReproductionContext, trials: Trials) -> analysis.Study:
    """Cross-validate the paper's myopic model on `trials`, or load the fits of `no_tree` if `context` has fits.

    The paper fixes only `stop_probability`. `no_tree` also disables pruning, so it cannot overlook a winning move.
    """
    if context.fits is not None:
        return context.load_study(context.fits, trials, "no_tree")
    fits = context.fit_models("mobile_myopic_cv", trials, cv=True, fixed={"stop_probability": 1})
    return context.load_study(fits, trials)


def _draw_gain_histogram(table: pd.DataFrame) -> Figure:
    figure, [axes] = create_panels(1, size=(5.5, 2.8))
    axes.hist(table.groupby("participant").gain.mean(), bins=15, color=BLUE)
    axes.axvline(0, color=GREY, linestyle="--")
    axes.set(xlabel="Held-out log-likelihood per move: planning minus myopic", ylabel="Players")
    return figure
