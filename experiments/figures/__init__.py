"""The figures of the report and the reproductions. Each function takes an analysis's table and returns a `Figure`."""

from experiments.figures.effects import plot_effects, plot_participants
from experiments.figures.gaze import plot_attention, plot_calibrations
from experiments.figures.moves import (
    plot_example_boards,
    plot_likelihood_by_stones,
    plot_network_gains,
    plot_opening_maps,
    plot_statistics_and_openings,
    plot_statistics_by_participant,
    plot_statistics_by_stones,
)
from experiments.figures.players import (
    plot_depth_by_prior,
    plot_metrics_by_condition,
    plot_parameter_intervals,
    plot_parameters_by_condition,
    plot_search_evidence,
)
from experiments.figures.times import plot_repetition, plot_response_times
from experiments.figures.trade_offs import plot_trade_offs
from experiments.figures.turing import plot_turing_test

__all__ = [
    "plot_attention",
    "plot_calibrations",
    "plot_depth_by_prior",
    "plot_effects",
    "plot_example_boards",
    "plot_likelihood_by_stones",
    "plot_metrics_by_condition",
    "plot_network_gains",
    "plot_opening_maps",
    "plot_parameter_intervals",
    "plot_parameters_by_condition",
    "plot_participants",
    "plot_repetition",
    "plot_response_times",
    "plot_search_evidence",
    "plot_statistics_and_openings",
    "plot_statistics_by_participant",
    "plot_statistics_by_stones",
    "plot_trade_offs",
    "plot_turing_test",
]
