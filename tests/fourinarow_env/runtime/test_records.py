"""Record classes, with a C struct as the reference for their layout."""

import ctypes
from typing import Annotated

import numpy as np

from fourinarow_env.runtime.records import make_record_dtype


class Inner:
    flag: Annotated[bool, np.bool_]
    value: Annotated[float, np.float64]


class Outer:
    code: Annotated[int, np.int8]
    inner: Inner
    gains: Annotated[np.ndarray, np.float32, (2, 3)]


class InnerStruct(ctypes.Structure):
    _fields_ = (("flag", ctypes.c_bool), ("value", ctypes.c_double))


class OuterStruct(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int8), ("inner", InnerStruct), ("gains", ctypes.c_float * 6))


def test_dtype_has_layout_of_equivalent_c_struct():
    dtype = make_record_dtype(Outer)
    assert dtype.itemsize == ctypes.sizeof(OuterStruct)
    assert dtype.names == ("code", "inner", "gains")
    assert [offset for _, offset in dtype.fields.values()] == [
        getattr(OuterStruct, name).offset for name in dtype.names
    ]
    assert dtype["gains"].shape == (2, 3)
