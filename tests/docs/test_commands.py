"""Every `fourinarow` command in the manual parses against the real command line."""

import shlex

import pytest
import typer

from experiments.cli import app
from tests.docs.pages import PAGES, get_page_id, read_blocks, read_inline_code, split_commands

PROGRAM = "fourinarow"
ROOT_COMMAND = typer.main.get_command(app)


def find_command(arguments):
    """Return the subcommand that `arguments` start with, and the remaining arguments."""
    command = ROOT_COMMAND
    while hasattr(command, "commands") and arguments and not arguments[0].startswith("-"):
        name, *arguments = arguments
        assert name in command.commands, f"unknown command {name}"
        command = command.commands[name]
    return command, arguments


def check_complete_command(arguments):
    """Parse `arguments`, which validates names, types, ranges and required parameters, and runs no handler."""
    command, arguments = find_command(arguments)
    if "--help" not in arguments:
        command.make_context(PROGRAM, arguments)


def check_partial_command(arguments):
    """Check the command and the option names of `arguments`, which may have placeholders and omissions."""
    command, arguments = find_command(arguments)
    known_options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    assert {argument for argument in arguments if argument.startswith("--")} <= {*known_options, "--help"}


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_console_examples_parse(page):
    for block in read_blocks(page):
        if block.language == "console":
            for program, *arguments in split_commands(block.text):
                if program == PROGRAM:
                    check_complete_command(arguments)


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_commands_in_prose_have_known_options(page):
    for span in read_inline_code(page):
        arguments = span.removeprefix(f"{PROGRAM} ").split()
        if arguments and arguments[0] in ROOT_COMMAND.commands and (span.startswith(PROGRAM) or " --" in span):
            check_partial_command(arguments)


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("fits moves.csv", "unknown command"),
        ("fit moves.csv", "Missing option"),
        ("fit moves.csv --out study --folds 1", "No such option"),
        ("short-test design --out boards.csv --count 0", "--count"),
    ],
)
def test_checker_rejects_invalid_command(command_line, message):
    with pytest.raises((AssertionError, typer.TyperException)) as raised:
        check_complete_command(shlex.split(command_line))
    error = raised.value
    assert message in (error.format_message() if isinstance(error, typer.TyperException) else str(error))
