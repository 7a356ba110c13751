"""Running a command in the test's process."""

from typer.testing import CliRunner

from experiments.cli import app


def invoke_command(*arguments):
    """Run `fourinarow` with `arguments`, and return its standard output. Exceptions propagate."""
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False).stdout
