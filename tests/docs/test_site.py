"""The structure of the site, which its strict build does not check."""

import re
import tomllib

import pytest

from agents.registry import AGENTS
from tests.docs.pages import PAGES, ROOT, get_page_id

DOCS_DIRECTORY = ROOT / "docs"
MODEL_PAGES = [page for page in PAGES if page.parent.name == "models" and page.name != "index.md"]


def list_navigation_paths(entry):
    """Return the paths in `entry`, which is a path, a list of entries, or a table from a title to an entry."""
    if isinstance(entry, str):
        return [entry]
    children = entry.values() if isinstance(entry, dict) else entry
    return [path for child in children for path in list_navigation_paths(child)]


def test_navigation_lists_every_page_once():
    config = tomllib.loads((ROOT / "zensical.toml").read_text())
    listed_pages = [DOCS_DIRECTORY / path for path in list_navigation_paths(config["project"]["nav"])]
    pages = [page for page in PAGES if page.is_relative_to(DOCS_DIRECTORY)]

    assert [get_page_id(page) for page in pages if page not in listed_pages] == [], "add these to nav in zensical.toml"
    assert sorted(listed_pages) == pages


def test_every_agent_is_named_on_a_model_page():
    text = "".join(page.read_text() for page in MODEL_PAGES)
    unnumbered_names = [name for name in AGENTS if not name[-1].isdecimal()]

    assert [name for name in unnumbered_names if f"`{name}`" not in text] == [], "describe these in docs/models"


@pytest.mark.parametrize("page", MODEL_PAGES, ids=get_page_id)
def test_model_page_has_standard_headings(page):
    headings = re.findall(r"(?m)^## (.*)", page.read_text())

    assert headings == ["Usage", "Parameters", "Definition", "Results", "Limits"]
