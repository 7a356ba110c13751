"""Legibility of the report's figures, in both layouts."""

import itertools

import numpy as np
import pandas as pd
import pytest

from experiments.analysis.statistics import MOVERS, STATISTICS
from experiments.figures import moves, players
from experiments.figures.elements import add_legend, create_panels, draw_curve, draw_error_bars
from experiments.plotting.reflow import reflow_figure
from fitting.models import MAIN
from tests.experiments.analysis.helpers import get_shared_study

LOG_SCALE_MODEL = MAIN.fix(**{parameter.name: parameter.lower for parameter in MAIN.free if not parameter.log})


def get_visible_labels(axis):
    low, high = sorted(axis.get_view_interval())
    return [
        tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high and tick.label1.get_visible()
    ]


def assert_legible_ticks(axis):
    labels = get_visible_labels(axis)
    assert len({label.get_text() for label in labels}) == len(labels) >= 2
    for first, second in itertools.pairwise(labels):
        assert not first.get_window_extent().overlaps(second.get_window_extent())


def get_legend_labels(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_statistics_by_participant_have_equal_scales_and_legible_ticks():
    rng = np.random.default_rng(0)
    scales = np.geomspace(1e-4, 2, len(STATISTICS))
    statistics = pd.DataFrame(scales * rng.normal(size=(len(MOVERS), len(STATISTICS))), columns=list(STATISTICS))
    figure = moves.plot_statistics_by_participant(statistics.assign(mover=MOVERS, participant="a"))
    reflow_figure(figure)
    figure.draw_without_rendering()
    for axes in figure.axes:
        assert axes.get_xlim() == axes.get_ylim()
        assert axes.viewLim.contains(*axes.collections[0].get_offsets()[0])
        assert_legible_ticks(axes.xaxis)


@pytest.mark.parametrize(
    ("participants", "expected_labels"),
    [(["a"], ["participant"]), (["a", "b"], ["participant", "mean ± standard error"])],
)
def test_log_panels_of_equal_values_have_numbers(participants, expected_labels):
    values = {parameter.name: 1.5888 * parameter.lower for parameter in LOG_SCALE_MODEL.free}
    table = pd.DataFrame({"participant": participants, "condition": "", **values})
    figure = players.plot_parameters_by_condition(table, LOG_SCALE_MODEL)
    figure.draw_without_rendering()
    assert get_legend_labels(figure) == expected_labels
    for axes in figure.axes:
        assert axes.get_yscale() == "log"
        assert_legible_ticks(axes.yaxis)


def test_legend_lists_only_drawn_series():
    table = pd.DataFrame({"participant": "a", "stones": [1], "known": 1.0, "unknown": np.nan, "unknown_error": np.nan})
    figure, [axes] = create_panels(1)
    draw_curve(axes, table, "known", "red", "single point")
    draw_curve(axes, table, "unknown", "red", "empty curve")
    draw_error_bars(axes, table.stones, table, "unknown", "red", "empty bars")
    add_legend(figure, axes)
    assert get_legend_labels(figure) == ["single point"]
    assert axes.lines[0].get_marker() == "o"


def test_example_boards_leave_a_choice_of_squares():
    for axes in moves.plot_example_boards(get_shared_study()).axes:
        stone_count = sum(patch.get_fill() for patch in axes.patches)
        assert 6 <= stone_count <= 24


def test_reflowed_panels_keep_shared_labels_and_legend_within_figure():
    figure, axes_list = create_panels(2)
    axes_list[1].tick_params(labelleft=False)
    labels = [f"the series with index {index}" for index in range(4)]
    for label in labels:
        axes_list[0].plot([0, 1], label=label)
    add_legend(figure, *axes_list)
    reflow_figure(figure)
    figure.draw_without_rendering()
    assert get_legend_labels(figure) == labels
    assert figure.legends[0].get_window_extent().width <= figure.bbox.width
    assert axes_list[1].get_position().y1 < axes_list[0].get_position().y0
    assert_legible_ticks(axes_list[1].yaxis)
