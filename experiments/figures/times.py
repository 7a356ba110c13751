"""Figures of response times, and of the effect of earlier games on response times and openings."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments import analysis
from experiments.analysis.response_times import MAX_STONES, MIN_STONES
from experiments.figures.elements import (
    add_legend,
    assign_quantile_bins,
    create_panels,
    draw_curve,
    draw_error_bars,
    draw_identity_line,
)
from experiments.plotting import BLUE, GREEN, GREY, ORANGE, RED

_PREDICTOR_STYLES = {"tree_size": (BLUE, "from tree size"), "entropy": (ORANGE, "from entropy")}  # colour, label
# The colour of each outcome, and a horizontal offset that keeps its error bars apart from the others.
_OUTCOME_STYLES = {"win": (GREEN, -1 / 12), "draw": (ORANGE, 0), "loss": (RED, 1 / 12)}
_CONTROL_OFFSET = 0.1
_QUANTILE_BIN_COUNT = 10
_MIN_PARTICIPANTS_PER_RATE = 5  # unless no rate has that many


def plot_response_times(predictions: pd.DataFrame) -> Figure:
    """Plot `predictions`, the result of `predict_response_times`, by stone count, by decile and by participant."""
    figure, (stones_axes, decile_axes, correlation_axes) = create_panels(3, size=(4.1, 3.1))
    correlations = analysis.response_time_correlations(predictions)
    selected_moves = predictions[predictions.stones.between(MIN_STONES, MAX_STONES)].dropna(subset="response_time")
    draw_curve(stones_axes, predictions, "response_time", "black", label="people")
    for column, (colour, label) in _PREDICTOR_STYLES.items():
        if predictions[column].isna().all():
            continue
        draw_curve(stones_axes, predictions, column, colour, label)
        decile_means = _compute_decile_means(selected_moves, column)
        decile_axes.plot(decile_means[column], decile_means.response_time, "o-", color=colour, markersize=4)
        correlation_axes.plot(np.sort(correlations[column]), "o", color=colour, markersize=4)
    stones_axes.set(xlabel="Stones on the board", ylabel="Response time (s)")
    decile_axes.set(xlabel="Predicted time (s), by decile", ylabel="Geometric mean time (s)")
    draw_identity_line(decile_axes)
    correlation_axes.axhline(0, color=GREY, linewidth=0.8)
    correlation_axes.set(xlabel="Participants, in order of correlation", ylabel="Correlation of log times", xticks=[])
    add_legend(figure, stones_axes)
    return figure


def plot_repetition(encounters: pd.DataFrame) -> Figure:
    """Plot the repeat rates in `encounters` and, if it has response times, the effect of earlier games on those."""
    if encounters.response_time.isna().all():
        figure, (rate_axes,) = create_panels(1, size=(5, 3.1))
    else:
        figure, (rate_axes, outcome_axes, count_axes, recency_axes) = create_panels(4, size=(3.2, 3.1))
        _draw_times_after_outcomes(outcome_axes, analysis.times_after_outcomes(encounters))
        times_by_count, times_by_recency = analysis.times_on_known_boards(encounters)
        _draw_times_with_control(count_axes, times_by_count, "times_met", "Earlier occurrences of the board")
        _draw_times_with_control(recency_axes, times_by_recency, "games_ago", "Games since its last occurrence")
    _draw_repeat_rates(rate_axes, analysis.repeat_rates(encounters))
    add_legend(figure, *figure.axes)
    return figure


def _compute_decile_means(predictions: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the geometric means of `column` and of `response_time`, in each decile of `column`."""
    log_times = predictions[[column, "response_time"]].apply(np.log)
    deciles = assign_quantile_bins(log_times[column], _QUANTILE_BIN_COUNT)
    return log_times.groupby(deciles).mean().apply(np.exp)


def _draw_repeat_rates(axes: Axes, rates: pd.DataFrame) -> None:
    rates = rates[rates.people >= min(_MIN_PARTICIPANTS_PER_RATE, rates.people.max())]
    for outcome, (colour, offset) in _OUTCOME_STYLES.items():
        outcome_rates = rates[rates.outcome == outcome]
        label = f"after a {outcome}"
        draw_error_bars(axes, outcome_rates.move_number + offset, outcome_rates, "repeated", colour, label)
    is_pooled = rates.outcome == "any"
    baseline = rates[is_pooled & rates.move_number.isin(rates.move_number[~is_pooled])]
    if baseline.coincidence.notna().any():
        axes.plot(baseline.move_number, baseline.coincidence, "_--", color=GREY, markersize=9, label="by coincidence")
    axes.set(xlabel="Move number", ylabel="Fraction of moves repeated", xticks=baseline.move_number)
    axes.set_xlim(0.5, max(baseline.move_number, default=1) + 0.5)


def _draw_times_after_outcomes(axes: Axes, times: pd.DataFrame) -> None:
    for outcome, (colour, offset) in _OUTCOME_STYLES.items():
        outcome_times = times[times.after == outcome]
        label = f"after a {outcome}"
        draw_error_bars(axes, outcome_times.move_number + offset, outcome_times, "response_time", colour, label)
    axes.set(xlabel="Move number", ylabel="Response time (s)", xticks=times.move_number.unique())


def _draw_times_with_control(axes: Axes, times: pd.DataFrame, x_column: str, x_label: str) -> None:
    draw_error_bars(axes, times.index, times, "response_time", BLUE, "on that board")
    draw_error_bars(axes, times.index + _CONTROL_OFFSET, times, "control", GREY, "others, in the same game")
    axes.set_xticks(times.index, times[x_column].astype(str), fontsize=8)
    axes.set(xlabel=x_label, ylabel="Time for the third move (s)")
