"""The plot style, and rendering figures to files. Every plot function builds on this module and returns a `Figure`.

matplotlib is imported only when a figure is created, and its global settings are not modified.
"""

import io
import warnings
from typing import TYPE_CHECKING

from experiments.plotting.fonts import apply_fallback_fonts, escape_missing_glyphs

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# From the palette of Okabe and Ito, which colour-blind readers can distinguish.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
GREY = "0.55"
CATEGORY_COLOURS = (BLUE, ORANGE, GREEN, RED, "C4", "C5", "C6", "C8", "C9")  # matplotlib's C7 is grey

_GRID_COLOUR = "0.92"
_TITLE_FONT_SIZE = 10
_TICK_FONT_SIZE = 9
_DOTS_PER_INCH = 130
_MAX_LABEL_LENGTH = 48
_METADATA_WITHOUT_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def create_figure(width: float, height: float) -> Figure:
    """Create an empty figure of `width` by `height` inches, with constrained layout."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def style_axes(axes: Axes, *, show_grid: bool = False) -> None:
    """Apply the project's style to `axes`, with a light grid behind the data if `show_grid` is set."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=_TICK_FONT_SIZE)
    if show_grid:
        axes.set_axisbelow(True)
        axes.grid(color=_GRID_COLOUR)


def set_title(axes: Axes, title: str) -> None:
    """Set the `title` of `axes` in the project's font size."""
    axes.set_title(title, fontsize=_TITLE_FONT_SIZE, y=1)  # an automatic position takes a fifth of each rendering


def format_label(value: object) -> str:
    """Format a user's `value` as a one-line label of bounded length that matplotlib does not parse as a formula."""
    label = escape_missing_glyphs(" ".join(str(value).split()))
    if len(label) > _MAX_LABEL_LENGTH:
        half_length = _MAX_LABEL_LENGTH // 2
        label = f"{label[:half_length]}…{label[-half_length:]}"
    return label.replace("$", r"\$")


def set_plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Label a logarithmic `axis` with plain numbers, more densely if the range from `low` to `high` is narrow."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

    if high < 4 * low:
        leading_digits = list(range(1, 10))
    elif high < 30 * low:
        leading_digits = [1, 2, 5]
    elif high < 300 * low:
        leading_digits = [1, 3]
    else:
        leading_digits = [1]
    is_nearly_linear = high < 2 * low  # the range may then contain no multiple of a power of 10
    axis.set_major_locator(MaxNLocator(4) if is_nearly_linear else LogLocator(subs=leading_digits))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def render_figure(figure: Figure, file_format: str) -> bytes:
    """Render a figure reproducibly.

    Args:
        figure: The figure.
        file_format: "png", "svg" or "pdf".

    Returns:
        The content of the file, which has no date or random identifier.
    """
    content = _render_once(figure, file_format)  # tick labels have no text until they are drawn
    if apply_fallback_fonts(figure):
        content = _render_once(figure, file_format)
    return content


def _render_once(figure: Figure, file_format: str) -> bytes:
    from matplotlib import rc_context

    buffer = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"svg.hashsalt": "fourinarow", "pdf.fonttype": 42}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `render_figure` then adds fallback fonts
        figure.savefig(buffer, format=file_format, dpi=_DOTS_PER_INCH, metadata=_METADATA_WITHOUT_DATE.get(file_format))
    return buffer.getvalue()
