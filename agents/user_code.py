"""Importing an attribute of a user's module, and building a policy from a user's class or function."""

import annotationlib
import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from fourinarow_env import InputError, Policy, as_policy

_MOVE_FUNCTION_ARGUMENTS = ("board", "rng")


def import_attribute(target: str) -> Any:
    """Import an attribute of a user's module.

    Args:
        target: `module:attribute` or `path/to/file.py:attribute`. The module may be in the working directory.

    Returns:
        The value of the attribute.

    Raises:
        InputError: The module cannot be imported, its name conflicts with another module, or it lacks the attribute.
    """
    source, _, attribute_name = target.rpartition(":")
    source_path = Path(source)
    is_file = source.endswith(".py")
    if is_file and not source_path.is_file():
        raise InputError(f"{source}: no such file")
    module_name = source_path.stem if is_file else source
    search_directory = str(source_path.resolve().parent if is_file else Path.cwd())
    if search_directory not in sys.path:
        sys.path.append(search_directory)  # last, so that it shadows no installed package; worker processes inherit it
    try:
        module = importlib.import_module(module_name)
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(f"cannot import {source!r} for {target}: {error}") from None
    if is_file and Path(module.__file__ or "").resolve() != source_path.resolve():
        raise InputError(f"{source}: the module name {module_name!r} conflicts with another module; rename the file")
    if not hasattr(module, attribute_name):
        raise InputError(f"{module.__file__} has no attribute {attribute_name!r}")
    return getattr(module, attribute_name)


def make_policy_builder(source: Callable[..., Any]) -> Callable[..., Policy]:
    """Return a function that builds a policy from keyword parameters, and raises InputError for invalid keywords.

    Args:
        source: A policy class, a factory, or a move function `(board, rng, **parameters) -> square`.
    """

    def build_policy(**parameters: Any) -> Policy:
        signature = _get_cached_signature(source) if inspect.isfunction(source) else _get_signature(source)
        is_move_function = not isinstance(source, type) and _accepts_board_and_rng(signature, parameters)
        placeholders = _MOVE_FUNCTION_ARGUMENTS if is_move_function else ()
        try:
            signature.bind(*placeholders, **parameters)
        except TypeError as error:
            source_name = getattr(source, "__name__", source)
            raise InputError(f"cannot call {source_name}{signature}: {error}") from None
        return as_policy(source, **parameters) if is_move_function else source(**parameters)

    return build_policy


def _get_signature(source: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(source, annotation_format=annotationlib.Format.STRING)


# A signature takes longer to inspect than a policy to build. A callable that is not a function may be unhashable.
_get_cached_signature = functools.lru_cache(_get_signature)


def _accepts_board_and_rng(signature: inspect.Signature, keywords: Collection[str]) -> bool:
    """Return whether `signature` starts with two positional parameters outside `keywords`, the first required."""
    positional_parameters = [
        parameter for parameter in signature.parameters.values() if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    unbound_parameters = [parameter for parameter in positional_parameters[:2] if parameter.name not in keywords]
    return len(unbound_parameters) == 2 and unbound_parameters[0].default is inspect.Parameter.empty
