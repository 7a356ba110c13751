"""The numba decorators with which every kernel is compiled.

This module and `jit_cache.py` use numba's private API, which is why `pyproject.toml` caps its version.
"""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import numba.extending

from fourinarow_env.runtime.jit_cache import KernelCache

# Kernels write to arrays that their callers own. Without numba's runtime (`_nrt`) they cannot allocate,
# and they have no reference-counting overhead.
_OPTIONS: dict[str, Any] = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return _compile_function(function)


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function like `kernel`, and force its inlining into the kernels that call it."""
    return _compile_function(function, forceinline=True)


def intrinsic(definition: Callable[..., object]) -> Callable[..., Any]:
    """Apply numba's decorator for a function written in LLVM IR. Callers omit the typing context argument."""
    return numba.extending.intrinsic(definition)


def _compile_function[Function: Callable[..., object]](function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    # numba raises if no cache directory is writable. Each process then compiles the kernel itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)
