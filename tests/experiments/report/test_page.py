import base64
import dataclasses
import functools
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import fitting
from agents import Cognitive
from experiments import analysis
from experiments.analysis import load_study
from experiments.report import page, report
from experiments.report.page import FIGURE_FILENAMES
from experiments.simulation import simulate
from fitting.models import Draws
from fourinarow_env import InputError
from tests.experiments.command_helpers import invoke_command
from tests.helpers import CENTRAL_MODEL, CentralPolicy, simulate_trials

MARKUP_NAME = "<script>$x^{$</script>"  # an HTML element that contains invalid matplotlib mathtext
PLAYER = Cognitive(stop_probability=0.3)


class TagCollector(HTMLParser):
    """Collects the tag names and the URLs in `html`."""

    def __init__(self, html):
        super().__init__()
        self.tag_names = set()
        self.urls = []
        self.narrow_urls = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        """Record `tag` and the URLs in its `attributes`."""
        self.tag_names.add(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]
        self.narrow_urls += [value for name, value in attributes if name == "srcset"]


def make_complete_study():
    """Make a study that supports every section of the report, with markup in its labels."""
    trials = simulate(PLAYER, PLAYER, 12, names=(MARKUP_NAME, "=1+1"), progress=False).trials
    started_game_counts = np.cumsum(~trials.boards.any(axis=1))
    conditions = np.where(started_game_counts > 6, "slow", MARKUP_NAME).astype(object)
    response_times = np.random.default_rng(0).lognormal(1, 0.5, len(trials))
    trials = dataclasses.replace(trials, conditions=conditions, response_times=response_times)
    fits = pd.DataFrame(
        {
            **unit._asdict(),
            "model": model,
            "fold": 1,
            "test_nll": 2 + 0.1 * unit_index * len(model),
            **vars(PLAYER),
            "posterior": '{"drop_rate": [0.1, 0.3]}',
            "search_evidence": 2.0 * unit_index,
            "r_hat": 1 + 0.02 * unit_index,
            "draws": Draws({"drop_rate": np.linspace(0.1, 0.3, 64).reshape(2, -1)}),
        }
        for unit_index, unit in enumerate(trials.get_rows_by_unit())
        for model in ("main", "no_pruning")
    )
    return load_study(fits, trials, samples=20, progress=False)


def test_report_is_self_contained_and_escapes_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "compare_priors", functools.partial(analysis.compare_priors, unit_count=1))
    rendered_report = report(make_complete_study())
    rendered_report.save(tmp_path)
    page = TagCollector((tmp_path / "report.html").read_text())
    # Effects require a population, and `test_effects.py` covers their section.
    assert set(rendered_report.figures) == {name for name in FIGURE_FILENAMES if not name.startswith("effects")}
    assert "script" not in page.tag_names
    assert "&lt;script&gt;" in rendered_report.html
    assert rendered_report.html.count("<p>None") == rendered_report.html.count("<p>None, because effects require") == 1
    assert re.search(r"R-hat above 1.05</td>\s+<td class=\"count\">1 of 4", rendered_report.html)
    assert "narrow peak" not in rendered_report.html  # these fits are not by maximum likelihood
    assert "In 2 of 4 fits" in rendered_report.html
    assert "do not determine whether" in rendered_report.html
    assert "search_effect" in rendered_report.html
    assert all(url.startswith(("#", "data:image/svg+xml")) for url in page.urls + page.narrow_urls)

    embedded_figures = {base64.b64decode(url.partition(",")[2]) for url in page.urls if not url.startswith("#")}
    pdf_count = sum(path.read_bytes().startswith(b"%PDF") for path in tmp_path.glob("report_figures/*"))
    assert embedded_figures == {path.read_bytes() for path in tmp_path.glob("report_figures/*.svg")}
    assert len(embedded_figures) == pdf_count == len(page.narrow_urls) == 14
    for url in page.narrow_urls:
        assert b'width="316.8pt"' in base64.b64decode(url.partition(",")[2])  # 9-point text is 10 px on a phone


@pytest.mark.slow
def test_report_command_explains_unsupported_sections_and_requires_overwrite(tmp_path):
    trials = simulate_trials(CentralPolicy(), 4).select("a")
    rows_with_stones = np.flatnonzero(trials.boards.any(axis=1))
    trials = trials[rows_with_stones[::-1]]
    fitting.fit(trials, CENTRAL_MODEL, out=tmp_path, jobs=1, progress=False)
    stale_figure_path = tmp_path / "report_figures/metrics.svg"
    stale_figure_path.parent.mkdir()
    stale_figure_path.touch()
    with pytest.raises(InputError, match=r"metrics\.svg exists"):
        invoke_command("report", tmp_path)

    invoke_command("report", tmp_path, "--model", "tests.helpers:CENTRAL_MODEL", "--overwrite")
    assert not stale_figure_path.exists()
    html = (tmp_path / "report.html").read_text()
    unsupported_sections = re.findall(r"<h2>(.*)</h2>\n<p>None", html)
    assert unsupported_sections == ["Model comparison", "Openings", "Repetition", "Response times", "Metrics"]
    assert re.search(rf"without a response time</td>\s+<td class=\"count\">{len(trials)} of {len(trials)}", html)
    with pytest.raises(InputError, match="--overwrite"):
        invoke_command("report", tmp_path)


def test_metrics_command_writes_the_same_report_without_measuring_participants_again(tmp_path, monkeypatch):
    moves_path = tmp_path / "moves.csv"
    fits_path = tmp_path / "fits.csv"
    fitting.write_trials(simulate_trials(PLAYER, 2).select("a")[4:], moves_path)
    pd.DataFrame([{"participant": "a", **vars(PLAYER)}]).to_csv(fits_path, index=False)
    arguments = [fits_path, "--moves", moves_path, "--samples", 8]
    monkeypatch.setattr(page, "_render_layouts", lambda _: page._RenderedFigure({"svg": b""}, b"", 1))
    invoke_command("report", *arguments, "--out", tmp_path / "separate")

    monkeypatch.delattr(page, "participant_metrics")
    invoke_command("metrics", *arguments, "--report", "--out", tmp_path / "combined")
    assert (tmp_path / "combined/move_metrics.csv").exists()
    assert (tmp_path / "combined/report.html").read_text() == (tmp_path / "separate/report.html").read_text()
