"""The `fourinarow` command.

Handlers parse arguments, call the library and print. They import the library inside their bodies, so that
`fourinarow --help` loads neither NumPy, numba nor pandas. A handler's docstring is its help text.
"""

from experiments.cli.application import app, main

__all__ = ["app", "main"]
