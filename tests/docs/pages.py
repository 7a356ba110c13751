"""The manual's Markdown pages, and the code in them."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))

_BLOCK_PATTERN = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
_PROMPT = "$ "


class Block(NamedTuple):
    """A fenced code block. If it has a `title`, the reader saves it under that filename."""

    language: str
    title: str
    text: str


def get_page_id(page):
    return page.relative_to(ROOT).as_posix()


def read_blocks(page):
    return [Block(*groups) for groups in _BLOCK_PATTERN.findall(page.read_text())]


def read_inline_code(page):
    """Return the code spans in the prose of `page`, with normalised whitespace."""
    prose = _BLOCK_PATTERN.sub("", page.read_text())
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def split_commands(text):
    """Return the arguments of each command in a console block. If it has prompts, its other lines are output."""
    lines = text.replace("\\\n", " ").splitlines()
    if text.startswith(_PROMPT):
        lines = [line.removeprefix(_PROMPT) for line in lines if line.startswith(_PROMPT)]
    return [arguments for line in lines if (arguments := shlex.split(line, comments=True))]
