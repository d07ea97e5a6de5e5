# SPDX-License-Identifier: Apache-2.0
"""The typed inputs and attributes that an op declares."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Callable, NamedTuple

import numpy as np

from tensorlet.core.dtypes import as_dtype
from tensorlet.core.literals import leaf_types, to_array
from tensorlet.core.shapes import TensorShape
from tensorlet.core.tensor import Operand

Attrs = Mapping[str, Any]
"""The values of an op's attributes, by name."""


class Input(NamedTuple):
    """One input. `type` is a dtype's name, or a variable that inputs of one dtype share."""

    name: str
    type: str | None
    length: str | None
    """For a list of tensors, the name of its length."""

    @classmethod
    def parse(cls, text: str) -> Input:
        """Reads `x` (any dtype), `x: float32`, `x: T`, `xs: N * T` or `xs: N * any`."""
        name, _, declared = text.partition(":")
        length, _, dtype = (part.strip() for part in declared.rpartition("*"))
        return cls(name.strip(), None if dtype in ("", "any") else dtype, length or None)


def _instance_of(kinds: Any, convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not isinstance(value, kinds) or (isinstance(value, bool) and convert is not bool):
            raise TypeError(f"got {value!r}")
        return convert(value)

    return read


def _read_tensor(value: Any) -> Any:
    if isinstance(value, Operand):
        return value._fetch()
    return to_array(value, None, leaf_types(value))


def _read_anything(value: Any) -> Any:
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
    "int": _instance_of(numbers.Integral, int),
    "float": _instance_of(numbers.Real, float),
    "bool": _instance_of((bool, np.bool_), bool),
    "string": _instance_of(str, str),
    "type": as_dtype,
    "shape": lambda value: TensorShape(value)._dims,
    "tensor": _read_tensor,
    "func": _read_anything,
    "any": _read_anything,
}
REQUIRED: Any = object()


class Attr(NamedTuple):
    """One attribute. `type` is such as `int`, `list(shape)` or, to allow `None`, `int?`."""

    name: str
    type: str
    default: Any = REQUIRED

    @classmethod
    def declare(cls, name: str, declaration: str | tuple[str, Any]) -> Attr:
        """Reads a type, or a pair of a type and a default."""
        attr = cls(name, declaration) if isinstance(declaration, str) else cls(name, *declaration)
        if attr._element_type not in _READERS:
            known = ", ".join(_READERS)
            raise ValueError(f"Attribute {name!r} has type {attr.type!r}; the types are {known}")
        return attr if attr.required else attr._replace(default=attr.read(attr.default))

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @property
    def _element_type(self) -> str:
        return self.type.removesuffix("?").removeprefix("list(").removesuffix(")")

    def read(self, value: Any) -> Any:
        """`value` as kernels get it: lists and shapes are tuples, and tensors are arrays."""
        if value is None and self.type.endswith("?"):
            return None
        read = _READERS[self._element_type]
        try:
            if not self.type.startswith("list("):
                return read(value)
            if isinstance(value, str) or not isinstance(value, (Sequence, np.ndarray)):
                raise TypeError(f"got {value!r}")
            return tuple(map(read, value))
        except (TypeError, ValueError) as error:
            raise TypeError(f"attribute {self.name!r} must be {self.type}: {error}") from None
