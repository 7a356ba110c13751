"""Figures that compare participants' moves with the model's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.patches import Circle

from experiments.analysis.fitted_study import Study, make_move_table
from experiments.analysis.statistics import STATISTICS, compute_individual_differences
from experiments.figures.elements import (
    DEFAULT_COLUMN_COUNT,
    add_legend,
    add_panels,
    create_panels,
    draw_curve,
    draw_identity_line,
    draw_participants,
)
from experiments.plotting import BLUE, GREY, RED, create_figure, format_label, set_title
from experiments.statistics import compute_correlation
from fourinarow_env import Board, Policy, move_probabilities, plot_board
from fourinarow_env.rules import COLUMN_COUNT, count_legal_moves, count_stones
from fourinarow_env.runtime.array_types import Floats

_MOVER_COLOURS = {"people": RED, "model": BLUE, "chance": GREY}
_COLOUR_NAMES = ("Black", "White")
_OPENING_PANEL_SIZE = (4.2, 2.2)  # inches
_MOVE_PANEL_SIZE = (4.2, 2.4)
_BOARDS_PER_ROW = 3
_EXAMPLE_COUNT = 6
_NETWORK_BOARD_COUNT = 3
# A move on a nearly empty board is arbitrary, and one on a nearly full board is easy to predict by chance.
_MIN_EXAMPLE_STONES = 6
_MAX_EXAMPLE_STONES = 24
_MIN_AXIS_SPAN = 0.04  # of a statistic; a narrower axis would need long tick labels
_MIN_RELATIVE_AXIS_SPAN = 0.4  # of the distance from 0, so that a single participant's error is not magnified
_AXIS_PADDING_FACTOR = 1.2


def plot_statistics_by_stones(statistics: pd.DataFrame) -> Figure:
    """Plot `statistics`, the result of `summary_statistics`, against the number of stones on the board."""
    figure, axes_list = create_panels(len(STATISTICS))
    _draw_statistics(figure, axes_list, statistics)
    return figure


def plot_statistics_and_openings(statistics: pd.DataFrame, maps: pd.DataFrame) -> Figure:
    """Plot `statistics` as in `plot_statistics_by_stones`, above `maps` as in `plot_opening_maps`."""
    figure = create_figure(12.5, 7.6)
    upper_figure, lower_figure = figure.subfigures(2, 1, squeeze=False, height_ratios=[5.2, 2.4]).ravel()
    _draw_statistics(upper_figure, add_panels(upper_figure, len(STATISTICS), DEFAULT_COLUMN_COUNT), statistics)
    _draw_opening_maps(add_panels(lower_figure, panel_count=2, column_count=2), maps)
    return figure


def plot_statistics_by_participant(statistics: pd.DataFrame) -> Figure:
    """Plot each participant's mean `statistics` against their model's, both as differences from chance."""
    figure, axes_list = create_panels(len(STATISTICS))
    observed, predicted = compute_individual_differences(statistics)
    for axes, (column, title) in zip(axes_list, STATISTICS.items(), strict=True):
        draw_participants(axes, observed[column], predicted[column])
        _set_equal_scales(axes, pd.concat([observed[column], predicted[column]]))
        draw_identity_line(axes)
        correlation = compute_correlation(observed[column], predicted[column], "spearman")
        set_title(axes, title if np.isnan(correlation) else f"{title}\nrank r = {correlation:.2f}")
    figure.supxlabel("Each participant's difference from chance", fontsize=10)
    figure.supylabel("Their model's difference from chance", fontsize=10)
    return figure


def plot_likelihood_by_stones(study: Study) -> Figure:
    """Plot the log-likelihood per move of `study`, and that of chance, against the number of stones."""
    chance_log_probs = -np.log(count_legal_moves(study.trials.boards))
    table = make_move_table(study.trials, model=study.log_probs, chance=chance_log_probs)
    figure, (axes,) = create_panels(1, size=(6.5, 3))
    for mover in ("model", "chance"):
        draw_curve(axes, table, mover, _MOVER_COLOURS[mover], label=mover)
    axes.set(xlabel="Stones on the board", ylabel="Log-likelihood per move")
    add_legend(figure, axes)
    return figure


def plot_opening_maps(maps: pd.DataFrame) -> Figure:
    """Plot the means of `maps`, the result of `opening_maps`, on one board for participants and one for the model."""
    figure, axes_list = create_panels(2, size=_OPENING_PANEL_SIZE)
    _draw_opening_maps(axes_list, maps)
    return figure


def plot_example_boards(study: Study) -> Figure:
    """Plot moves of `study` at evenly spaced ranks, from the best predicted to the worst."""
    ranked_rows = np.lexsort((-study.log_probs, -_get_played_probabilities(study)))
    stone_counts = count_stones(study.trials.boards)[ranked_rows]
    is_informative = (stone_counts >= _MIN_EXAMPLE_STONES) & (stone_counts <= _MAX_EXAMPLE_STONES)
    if is_informative.any():
        ranked_rows = ranked_rows[is_informative]
    example_count = min(_EXAMPLE_COUNT, len(ranked_rows))
    ranks = np.linspace(0, len(ranked_rows) - 1, example_count).astype(int)
    figure, axes_list = create_panels(example_count, _BOARDS_PER_ROW, _MOVE_PANEL_SIZE)
    for axes, row in zip(axes_list, ranked_rows[ranks], strict=True):
        _draw_move(axes, study, row, study.probabilities[row])
    return figure


def plot_network_gains(study: Study, network: Policy, network_log_probs: Floats) -> Figure:
    """Plot the distinct boards on which a network improves most on the model's probability of the move played.

    Args:
        study: The moves and their fits. The model's distributions are in the left column.
        network: The policy whose distributions are in the right column.
        network_log_probs: `[N]` log-probabilities of the study's moves under `network`.

    Returns:
        The figure.
    """
    # The largest gains in log-probability would be noise, on moves that are improbable under both policies.
    gains = np.exp(network_log_probs) - _get_played_probabilities(study)
    ranked_boards = pd.DataFrame(study.trials.boards).iloc[np.argsort(-gains)]
    rows = ranked_boards.drop_duplicates().index[:_NETWORK_BOARD_COUNT]
    figure, axes_list = create_panels(2 * len(rows), 2, _MOVE_PANEL_SIZE)
    network_probabilities = move_probabilities(network, study.trials.boards[rows])
    for index, row in enumerate(rows):
        _draw_move(axes_list[2 * index], study, row, study.probabilities[row], ": the model")
        _draw_move(axes_list[2 * index + 1], study, row, network_probabilities[index], ": the network")
    return figure


def _get_played_probabilities(study: Study) -> Floats:
    return study.probabilities[np.arange(len(study.trials)), study.trials.moves]


def _set_equal_scales(axes: Axes, values: pd.Series[float]) -> None:
    """Make `axes` square, with the same limits and ticks on both axes, around all of `values`."""
    finite_values = values.dropna() if values.notna().any() else pd.Series([0.0])
    centre = (finite_values.min() + finite_values.max()) / 2
    span = max(np.ptp(finite_values), _MIN_RELATIVE_AXIS_SPAN * abs(centre), _MIN_AXIS_SPAN)
    half_span = _AXIS_PADDING_FACTOR * span / 2
    limits = (centre - half_span, centre + half_span)
    axes.set(xlim=limits, ylim=limits, box_aspect=1)
    axes.locator_params(nbins=3, steps=[1, 2, 5, 10])


def _draw_statistics(figure: FigureBase, axes_list: list[Axes], statistics: pd.DataFrame) -> None:
    for axes, (column, title) in zip(axes_list, STATISTICS.items(), strict=True):
        for mover, colour in _MOVER_COLOURS.items():
            draw_curve(axes, statistics[statistics.mover == mover], column, colour, label=mover)
        set_title(axes, title)
    add_legend(figure, axes_list[0])
    figure.supxlabel("Stones on the board", fontsize=10)


def _draw_opening_maps(axes_list: list[Axes], maps: pd.DataFrame) -> None:
    mean_maps = maps.groupby(level="mover", sort=False).mean()
    max_probability = mean_maps.to_numpy().max()
    for axes, (mover, probabilities) in zip(axes_list, mean_maps.iterrows(), strict=True):
        axes.spines[:].set_visible(True)
        plot_board(axes, Board(), probabilities.to_numpy(), max_probability)
        set_title(axes, f"First moves: {mover}")


def _draw_move(axes: Axes, study: Study, row: int, probabilities: Floats, title_suffix: str = "") -> None:
    """Draw the board of trial `row`, shaded by `probabilities`, with a ring around the move played."""
    board = Board(*study.trials.boards[row].tolist())
    move_row, move_column = divmod(study.trials.moves[row], COLUMN_COUNT)
    axes.spines[:].set_visible(True)
    plot_board(axes, board, probabilities, 1)
    axes.add_patch(Circle((move_column, move_row), radius=0.43, fill=False, edgecolor=BLUE, linewidth=2.2))
    participant = format_label(study.trials.participants[row])
    set_title(axes, f"Participant {participant}, as {_COLOUR_NAMES[board.to_move]}{title_suffix}")
