import subprocess
import sys

import pytest
import typer

from experiments.cli import app
from tests.experiments.command_helpers import invoke_command


def test_cli_import_loads_no_numerical_library():
    script = "import sys, experiments.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("path", [(), ("bench",), ("build",), ("short-test",)])
def test_help_lists_every_command_with_its_complete_summary(path):
    group = typer.main.get_command(app)
    for name in path:
        group = group.commands[name]
    help_text = "".join(invoke_command(*path, "--help").split())

    for name, command in group.commands.items():
        summary = command.help.partition("\n\n")[0]
        assert name + "".join(summary.split()) in help_text


def test_help_groups_commands_in_sections():
    sections = {section.partition(":")[0]: section for section in invoke_command("--help").split("\n\n")}

    assert "Commands" not in sections
    assert "\n  fit " in sections["Fitting models"]
    assert "\n  short-test " in sections["Designing a study"]
