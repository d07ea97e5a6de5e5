# SPDX-License-Identifier: Apache-2.0
"""Element types, and the groups of them that ops accept."""

from __future__ import annotations

from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]  # As `NDArray[Any]`, whose module slows start-up.


class DType:
    """The type of a tensor's elements. There is one instance per type."""

    def __init__(self, name: str, enum: int, numpy_type: Any = None) -> None:
        self.name = name
        self.as_datatype_enum = enum
        self.as_numpy_dtype: Any = numpy_type or np.object_
        self.is_numpy_compatible = numpy_type is not None
        self._numpy: np.dtype[Any] = np.dtype(self.as_numpy_dtype)
        self.size = self._numpy.itemsize
        self.is_bool = self._numpy.kind == "b"
        self.is_unsigned = self._numpy.kind == "u"
        self.is_integer = self._numpy.kind in "iu"
        self.is_floating = self._numpy.kind == "f"
        self.is_complex = self._numpy.kind == "c"
        self.is_numeric = self._numpy.kind in "iufc"
        self.is_quantized = False

    @property
    def base_dtype(self) -> DType:
        return self

    @property
    def real_dtype(self) -> DType:
        return as_dtype(np.finfo(self._numpy).dtype) if self.is_complex else self

    @property
    def min(self) -> Any:
        return self._limits().min

    @property
    def max(self) -> Any:
        return self._limits().max

    def _limits(self) -> Any:
        if self.is_floating:
            return np.finfo(self._numpy)
        if self.is_integer:
            return np.iinfo(self._numpy)
        raise TypeError(f"{self.name} has no smallest or largest value")

    def is_compatible_with(self, other: Any) -> bool:
        return self is as_dtype(other)

    def __eq__(self, other: object) -> bool:
        try:
            return self is as_dtype(other)
        except TypeError:
            return False

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)

    def __repr__(self) -> str:
        return f"tf.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"


float16 = DType("float16", 19, np.float16)
float32 = DType("float32", 1, np.float32)
float64 = DType("float64", 2, np.float64)
int8 = DType("int8", 6, np.int8)
int16 = DType("int16", 5, np.int16)
int32 = DType("int32", 3, np.int32)
int64 = DType("int64", 9, np.int64)
uint8 = DType("uint8", 4, np.uint8)
uint16 = DType("uint16", 17, np.uint16)
uint32 = DType("uint32", 22, np.uint32)
uint64 = DType("uint64", 23, np.uint64)
complex64 = DType("complex64", 8, np.complex64)
complex128 = DType("complex128", 18, np.complex128)
bool_ = DType("bool", 10, np.bool_)
string = DType("string", 7, np.object_)
resource = DType("resource", 20)
variant = DType("variant", 21)

FLOATS = frozenset({float16, float32, float64})
COMPLEX = frozenset({complex64, complex128})
INDICES = frozenset({int32, int64})
INTEGERS = INDICES | {int8, int16, uint8, uint16, uint32, uint64}
INEXACT = FLOATS | COMPLEX
REALS = FLOATS | INTEGERS
NUMBERS = REALS | COMPLEX
VALUES = NUMBERS | {bool_, string}
ALL = VALUES | {resource, variant}

BY_NAME = {dtype.name: dtype for dtype in ALL}

# Keyed by the `dtype` attribute of whatever a kernel returns: an array or an `Opaque`.
OF_VALUE: dict[Any, DType] = {dtype._numpy: dtype for dtype in VALUES}
OF_VALUE.update({resource: resource, variant: variant})

_ALIASES: dict[Any, DType] = {
    **BY_NAME,
    **{dtype.as_datatype_enum: dtype for dtype in ALL},
    "half": float16,
    "float": float32,
    "double": float64,
    float: float32,
}


def as_dtype(type_value: Any) -> DType:
    """The `DType` that a name, a numpy type or a Python type stands for."""
    if type(type_value) is DType:
        return type_value
    if isinstance(type_value, (str, int, type)) and type_value in _ALIASES:
        return _ALIASES[type_value]
    if isinstance(type_value, (type, np.dtype)):
        numpy_type = np.dtype(type_value)
        if numpy_type.kind in "SU":
            return string
        if numpy_type.name in BY_NAME:
            return BY_NAME[numpy_type.name]
        if numpy_type.kind == "O" and (type_value in (object, np.object_)):
            return string
    raise TypeError(f"Cannot convert {type_value!r} to a DType")
