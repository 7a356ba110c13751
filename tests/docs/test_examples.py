"""The Python examples outside the tutorials run. Those of one page share a namespace."""

import pytest

from tests.docs.pages import PAGES, TUTORIALS, get_page_id, read_blocks

SLOW_PAGES = ("own_training.md", "custom_models.md", "recovery.md", "comparison.md")


def read_python_code(page):
    return "\n".join(block.text for block in read_blocks(page) if block.language == "python")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=get_page_id(page), marks=[pytest.mark.slow] if page.name in SLOW_PAGES else [])
        for page in PAGES
        if page not in TUTORIALS and read_python_code(page)
    ],
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(read_python_code(page), page.name, "exec"), {"__name__": "__main__"})
