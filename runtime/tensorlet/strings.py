# SPDX-License-Identifier: Apache-2.0
"""`tf.strings`: splitting, joining and parsing byte strings. These work eagerly only."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from tensorlet import ragged
from tensorlet.core import dtypes
from tensorlet.core.dtypes import Array, DType, as_dtype
from tensorlet.core.errors import InvalidArgumentError
from tensorlet.core.left_out import missing_names
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, TensorLike
from tensorlet.ops.basic import convert_to_tensor, reshape

__all__ = ["bytes_split", "join", "length", "split", "to_number", "unicode_decode", "unicode_split"]


def _bytes(value: Any) -> Array:
    return convert_to_tensor(value, dtypes.string)._fetch()


def _each(function: Callable[[bytes], Any], value: Any, dtype: DType) -> Tensor:
    array = _bytes(value)
    return reshape(convert_to_tensor(list(map(function, array.flat)), dtype), array.shape)


def _pieces(cut: Callable[[bytes], Sequence[Any]], value: Any, dtype: DType) -> Any:
    """A vector for one string, or a ragged tensor for a vector of them."""
    array = _bytes(value)
    if array.ndim > 1:
        raise ValueError(f"Only a scalar or a vector can be split, not shape {array.shape}")
    rows = ragged.constant([list(cut(text)) for text in array.flat], dtype)
    return rows if array.ndim else rows.values


def split(
    input: TensorLike, sep: TensorLike | None = None, maxsplit: int = -1, name: str | None = None
) -> Any:
    """The parts between separators, by default runs of white space."""
    separator = None if sep is None else _bytes(sep).item() or None
    return _pieces(lambda text: text.split(separator, maxsplit), input, dtypes.string)


def bytes_split(input: TensorLike, name: str | None = None) -> Any:
    """Each byte as a string."""
    return _pieces(lambda text: [bytes([byte]) for byte in text], input, dtypes.string)


def unicode_split(input: TensorLike, input_encoding: str, errors: str = "replace") -> Any:
    """Each character as a string."""

    def characters(text: bytes) -> list[bytes]:
        return [each.encode(input_encoding) for each in text.decode(input_encoding, errors)]

    return _pieces(characters, input, dtypes.string)


def unicode_decode(input: TensorLike, input_encoding: str, errors: str = "replace") -> Any:
    """Each character's code point."""
    return _pieces(
        lambda text: [*map(ord, text.decode(input_encoding, errors))], input, dtypes.int32
    )


def length(input: TensorLike, unit: str = "BYTE", name: str | None = None) -> Tensor:
    """The number of bytes in each string, or of characters if `unit` is `UTF8_CHAR`."""
    if unit not in ("BYTE", "UTF8_CHAR"):
        raise ValueError(f"unit must be BYTE or UTF8_CHAR, not {unit!r}")
    if unit == "BYTE":
        return _each(len, input, dtypes.int32)
    return _each(lambda text: len(text.decode(errors="replace")), input, dtypes.int32)


def join(inputs: Sequence[TensorLike], separator: str = "", name: str | None = None) -> Tensor:
    """The strings of several tensors, joined element by element."""
    first, *rest = (convert_to_tensor(each, dtypes.string) for each in inputs)
    for each in rest:
        first = first + separator + each
    return first


def to_number(
    input: TensorLike, out_type: DTypeLike = dtypes.float32, name: str | None = None
) -> Tensor:
    """The number that each string spells."""
    dtype = as_dtype(out_type)
    try:
        return _each(int if dtype.is_integer else float, input, dtype)
    except ValueError as error:
        raise InvalidArgumentError(f"{error} [Op:StringToNumber]") from None


def decode_raw(input_bytes: TensorLike, out_type: DTypeLike, little_endian: bool = True) -> Tensor:
    """The bytes of each string, read as a vector of numbers."""
    array = _bytes(input_bytes)
    layout = as_dtype(out_type)._numpy.newbyteorder("<" if little_endian else ">")
    try:
        rows = np.array([np.frombuffer(text, layout) for text in array.flat], layout)
    except ValueError as error:
        raise InvalidArgumentError(f"{error} [Op:DecodeRaw]") from None
    return reshape(convert_to_tensor(rows), (*array.shape, rows.shape[-1]))


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.strings")
