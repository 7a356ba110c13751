"""Rendering the report's page and figures, and saving them."""

import base64
import dataclasses
import os
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from experiments.analysis import Study, participant_metrics
from experiments.plotting import render_figure
from experiments.plotting.reflow import NARROW_WIDTH, reflow_figure
from experiments.report.checks import check_study
from experiments.report.sections import BOARD_FIGURE_NAMES, FIGURE_NAMES, build_sections
from fitting.storage import create_directory, write_output_files
from fourinarow_env.runtime.atomic import convert_write_errors
from fourinarow_env.runtime.installation import get_version
from fourinarow_env.runtime.progress import track_progress

PAGE_FILENAME = "report.html"
FIGURES_DIRECTORY = "report_figures"
_FIGURE_FORMATS = ("svg", "pdf")
FIGURE_FILENAMES = [f"{name}.{file_format}" for name in FIGURE_NAMES for file_format in _FIGURE_FORMATS]

_PIXELS_PER_INCH = 90
_MIN_FIGURE_SCALE = 0.85  # a viewport narrower than this fraction of a figure's width gets its narrow layout
_MIN_VALUE_WITHOUT_DECIMALS = 1000  # three significant digits would need an exponent


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Report:
    """A rendered report.

    Attributes:
        html: The page, with its figures embedded.
        figures: The content of each figure file, by file name.
    """

    html: str
    figures: dict[str, bytes]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the page and its figures, replacing any earlier report and deleting its stale figures.

        Args:
            folder: The output directory. It is created if necessary.

        Raises:
            InputError: The directory cannot be written to.
        """
        figures_directory = Path(folder, FIGURES_DIRECTORY)
        create_directory(figures_directory)
        contents = {figures_directory / filename: content for filename, content in self.figures.items()}
        write_output_files({**contents, Path(folder, PAGE_FILENAME): self.html.encode()})
        for stale_filename in set(FIGURE_FILENAMES) - set(self.figures):
            with convert_write_errors(figures_directory / stale_filename):
                (figures_directory / stale_filename).unlink(missing_ok=True)


class _RenderedFigure(NamedTuple):
    """A figure's content by file format, its SVG for narrow screens, and its full width in pixels."""

    files: dict[str, bytes]
    narrow_svg: bytes
    width: int


def report(study: Study, metrics: pd.DataFrame | None = None) -> Report:
    """Run every analysis that a study supports, and render the results.

    Args:
        study: The moves and their fits.
        metrics: The result of `participant_metrics(study)`, to avoid computing it again.

    Returns:
        The report, which `Report.save` writes to a directory.
    """
    checks = check_study(study)
    sections = build_sections(study, participant_metrics(study) if metrics is None else metrics)
    figures = {name: figure for section in sections for name, figure in section.figures.items()}
    rendered_figures = {}
    with track_progress("Drawing", len(figures), study.progress) as on_progress:
        for name, figure in figures.items():
            rendered_figures[name] = _render_layouts(figure)
            on_progress(1)
    html = _load_template().render(
        name="Fitted study" if isinstance(study.source, pd.DataFrame) else Path(study.source).resolve().name,
        study=study,
        participant_count=len(set(study.trials.participants)),
        condition_count=len(set(study.trials.conditions) - {""}),
        checks=checks,
        sections=sections,
        figures=rendered_figures,
        board_figure_names=BOARD_FIGURE_NAMES,
        narrow_width=round(_PIXELS_PER_INCH * NARROW_WIDTH),
        min_figure_scale=_MIN_FIGURE_SCALE,
        version=get_version(),
    )
    figure_files = {
        f"{name}.{file_format}": content
        for name, rendered_figure in rendered_figures.items()
        for file_format, content in rendered_figure.files.items()
    }
    return Report(html, figure_files)


def _render_layouts(figure: Figure) -> _RenderedFigure:
    """Render `figure` in every format, and then in the narrow layout, in which it remains."""
    width = round(_PIXELS_PER_INCH * figure.get_figwidth())
    files = {}
    for file_format in _FIGURE_FORMATS:
        files[file_format] = render_figure(figure, file_format)
        figure.set_layout_engine(None)  # with any engine, even "none", matplotlib draws the figure twice
    reflow_figure(figure)
    return _RenderedFigure(files, render_figure(figure, "svg"), width)


def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["format_cell"] = _format_cell
    environment.filters["make_svg_url"] = _make_svg_url
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))


def _make_svg_url(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _format_cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if pd.isna(value):
        return ""
    if abs(value) >= _MIN_VALUE_WITHOUT_DECIMALS:
        return f"{value:,.0f}"
    return f"{value:.3g}"
