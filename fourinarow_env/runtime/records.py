"""Typed records for kernels.

Kernels keep their state in NumPy structured arrays, whose fields numba exposes as attributes. One class declares
both the field types for mypy and the memory layout for NumPy:

    class Node:
        value: Annotated[float, np.float32]
        gains: Annotated[Float32s, np.float32, (2, 40)]  # a subarray, with its shape
        position: Position                               # a nested record class

    NODE_DTYPE = make_record_dtype(Node)

The class is never instantiated. Outside kernels, index a record by field name: `nodes[0]["value"]`.
"""

import annotationlib

import numpy as np

from fourinarow_env.runtime.array_types import Records

_CACHE_LINE_BYTES = 64


def make_record_dtype(record_class: type) -> np.dtype[np.void]:
    """Build the structured dtype that a record class declares, with C alignment and fields in declaration order."""
    fields = []
    for name, annotation in annotationlib.get_annotations(record_class).items():
        if hasattr(annotation, "__metadata__"):
            fields.append((name, *annotation.__metadata__))
        else:
            fields.append((name, make_record_dtype(annotation)))
    return np.dtype(fields, align=True)


def allocate_aligned_records(record_count: int, dtype: np.dtype[np.void]) -> Records:
    """Allocate zeroed records that start on a cache line. NumPy guarantees only 16-byte alignment."""
    buffer = np.zeros(record_count * dtype.itemsize + _CACHE_LINE_BYTES, np.uint8)
    offset = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return np.ndarray(record_count, dtype, buffer, offset)
