# SPDX-License-Identifier: Apache-2.0
"""`tf.dtypes`."""

# isort: skip_file
# fmt: off
from tensorlet.core.dtypes import (
    DType, as_dtype, bool_ as bool, complex64, complex128, float64 as double, float16, float32,
    float64, float16 as half, int8, int16, int32, int64, resource, string, uint8, uint16, uint32,
    uint64, variant,
)
from tensorlet.ops.basic import cast
from tensorlet.ops.magnitude import complex_ as complex

__all__ = [
    "DType", "as_dtype", "bool", "cast", "complex", "complex64", "complex128", "double", "float16",
    "float32", "float64", "half", "int8", "int16", "int32", "int64", "resource", "string", "uint8",
    "uint16", "uint32", "uint64", "variant",
]
