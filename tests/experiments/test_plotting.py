"""Names in scripts that the default font lacks."""

from pathlib import Path

import matplotlib as mpl
import pytest
from matplotlib import font_manager

from experiments.plotting import create_figure, fonts, format_label, render_figure


@pytest.fixture(autouse=True)
def use_single_system_font(monkeypatch):
    """Replace the system's fonts with a font of matplotlib's that has a hiragana letter."""
    path = Path(mpl.get_data_path(), "fonts", "ttf", "STIXGeneral.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(path)])
    for name in ("_read_installed_fonts", "_find_fallback_family"):
        monkeypatch.setattr(fonts, name, getattr(fonts, name).__wrapped__)


def test_label_is_drawn_with_installed_font():
    figure = create_figure(1, 1)
    figure.text(0, 0, format_label("の"))
    assert b"STIXGeneral" in render_figure(figure, "svg")


def test_only_characters_without_font_are_escaped():
    assert format_label("Ольга の 张") == r"Ольга の \u5f20"
