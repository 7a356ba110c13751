"""The tutorials run in an empty directory, and print the output that they show, apart from its numbers."""

import itertools
import os
import re
import shlex
import subprocess
import sys

import pytest

from tests.commands import run_command
from tests.docs.pages import ROOT, TUTORIALS, get_page_id, read_blocks, split_commands

NUMBER = re.compile(r"[-+]?\d[\d,.]*(?:e[-+]?\d+)?")
OMISSION = "..."


def run_console_block(text, directory):
    """Run each command of `text` in `directory`, and return their standard output."""
    output = ""
    for program, *arguments in split_commands(text):
        if program == "fourinarow":
            result = run_command(shlex.join(arguments), directory)
        else:
            assert program == "python"
            environment = {**os.environ, "PYTHONPATH": str(ROOT)}
            command = [sys.executable, *arguments]
            result = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        output += result.stdout
    return output


def mask_numbers(text):
    """Return the lines of `text` without their numbers and alignment, which depend on the processor."""
    return {" ".join(NUMBER.sub("#", line).split()) for line in text.splitlines()}


def run_blocks(blocks, directory):
    """Save each block that has a title, run each console block, and compare any text block with the last output."""
    output = ""
    for block in blocks:
        if block.title:
            (directory / block.title).write_text(block.text)
        elif block.language == "console":
            output = run_console_block(block.text, directory)
        else:
            assert block.language == "text", "a Python block needs a filename as its title"
            assert mask_numbers(block.text) - {OMISSION} <= mask_numbers(output), output


@pytest.mark.slow
@pytest.mark.parametrize("page", TUTORIALS, ids=get_page_id)
def test_tutorial_runs(page, tmp_path):
    run_blocks(read_blocks(page), tmp_path)


def test_model_tutorial_runs_until_model_comparison(tmp_path):
    blocks = read_blocks(ROOT / "docs/tutorials/model.md")
    run_blocks(itertools.takewhile(lambda block: block.title != "simulate_players.py", blocks), tmp_path)

    assert (tmp_path / "recovery/recovery.png").exists()
