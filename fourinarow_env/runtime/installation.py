"""The installed version and optional dependencies of this distribution."""

import functools
import importlib.metadata
import importlib.util

from fourinarow_env.runtime.errors import InputError

_MODULES_BY_EXTRA = {
    "arviz": ("arviz",),
    "bench": ("pyspiel", "pgx", "mctx"),
    "dask": ("distributed",),
    "rl": ("torch", "sb3_contrib", "tensorboard"),
    "web": ("fastapi", "uvicorn"),
}


@functools.cache
def get_version() -> str:
    """Return the installed version of `fourinarow`."""
    return importlib.metadata.version("fourinarow")


def is_installed(module_name: str) -> bool:
    """Return whether a top-level module can be imported, without importing it."""
    return importlib.util.find_spec(module_name) is not None


def require_extra(extra: str, feature: str) -> None:
    """Validate that an optional dependency group is installed.

    Args:
        extra: Name of the group in `pyproject.toml`.
        feature: What needs it, for the error message, such as "training".

    Raises:
        InputError: A module of the group is missing. The message gives the installation command.
    """
    if not all(is_installed(module_name) for module_name in _MODULES_BY_EXTRA[extra]):
        raise InputError(
            f'{feature} needs the {extra} extra. In a clone of this project, run: pip install ".[{extra}]"'
        )
