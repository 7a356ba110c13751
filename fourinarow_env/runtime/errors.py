"""The error that users can fix, and validation of common argument types."""

import difflib
import math
import reprlib
import sys
import traceback
from collections.abc import Collection, Iterable
from itertools import islice
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_INTEGER = 2**256  # admits any seed; `str` rejects an integer with thousands of digits

_MAX_LISTED_CHOICES = 20


class InputError(ValueError):
    """A file, board, parameter or policy is invalid. The message names it and states the cause."""


def describe_error(error: BaseException) -> str:
    """Format a raised exception as one line, with its source location unless it is an `InputError`."""
    if isinstance(error, InputError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"


def validate_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Validate a real-valued argument.

    Args:
        name: Parameter name for the error message.
        value: The argument.
        low: Inclusive lower bound.
        high: Inclusive upper bound.

    Returns:
        `value` as a float.

    Raises:
        InputError: `value` is a boolean, is not a number, is NaN or is out of range.
    """
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {reprlib.repr(value)}")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InputError(f"{name} exceeds the range of a float: {reprlib.repr(value)}")
    if not low <= float(value) <= high:
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {value}")
    return float(value)


def validate_integer(name: str, value: object, minimum: int = 1, maximum: int = MAX_INTEGER) -> int:
    """Validate an integer argument.

    Args:
        name: Parameter name for the error message.
        value: The argument.
        minimum: Inclusive lower bound.
        maximum: Inclusive upper bound.

    Returns:
        `value` as a Python int.

    Raises:
        InputError: `value` is a boolean, is not an integer or is out of range.
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, not {reprlib.repr(value)}")
    if int(value) > maximum:
        raise InputError(f"{name} must be at most {maximum:,}, not {reprlib.repr(int(value))}")
    return int(value)


def validate_choices(name: str, values: Iterable[object], choices: Collection[object]) -> None:
    """Validate that every value is one of `choices`.

    Args:
        name: What the values are, for the error message, such as "model".
        values: The arguments.
        choices: The accepted values.

    Raises:
        InputError: A value is not in `choices`. The message lists the choices.
    """
    for value in values:
        if value not in choices:
            raise InputError(f"unknown {name} {value!r}; {_format_choices(choices, value)}")


def _format_choices(choices: Collection[object], value: object) -> str:
    """List `choices`. A list that must be truncated starts with the choices that are spelt most like `value`."""
    if not choices:
        return "there are none"
    listed = [str(choice) for choice in choices]
    if len(listed) > _MAX_LISTED_CHOICES:
        similar_choices = difflib.get_close_matches(str(value), listed)
        listed = [*islice(dict.fromkeys(similar_choices + listed), _MAX_LISTED_CHOICES), "..."]
    return f"choose from {', '.join(listed)}"


def validate_integer_array[Scalar: np.integer](
    name: str, values: ArrayLike, dtype: type[Scalar], shape: tuple[int, ...]
) -> NDArray[Scalar]:
    """Convert an argument to the only array layout that kernels are compiled for.

    Args:
        name: Parameter name for the error message.
        values: The argument.
        dtype: Element type of the result.
        shape: Expected shape.

    Returns:
        A C-contiguous, writable array. It is `values` itself if no conversion is needed.

    Raises:
        InputError: `values` has another shape, or its elements are not integers.
    """
    array = np.asarray(values)
    if array.shape != shape or (array.dtype.kind not in "iu" and array.size):
        raise InputError(f"{name} must be integers of shape {shape}, not {array.dtype} of shape {array.shape}")
    if array.dtype == dtype and array.flags.carray:
        return array
    return np.array(array, dtype, order="C")
