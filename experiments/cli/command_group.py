"""The list of commands in `--help`."""

import inspect
from typing import Any, override

from typer.core import TyperGroup

_DEFAULT_SECTION = "Commands"


class SectionedGroup(TyperGroup):
    """Lists commands under their `rich_help_panel`, with their whole summary.

    Typer's plain format has one section and truncates summaries. Its Rich format would double the time of `--help`.
    """

    @override
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        name_width = max(map(len, self.commands))
        rows_by_section: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            rows = rows_by_section.setdefault(_get_section(command), [])
            rows.append((name.ljust(name_width), _get_summary(command)))
        for section, rows in rows_by_section.items():
            with formatter.section(section):
                formatter.write_dl(rows)


def _get_section(command: Any) -> str:
    return command.rich_help_panel or _DEFAULT_SECTION


def _get_summary(command: Any) -> str:
    """Return the first paragraph of the help text of `command`."""
    return inspect.cleandoc(command.help).partition("\n\n")[0]
