# SPDX-License-Identifier: Apache-2.0
"""TensorFlow 2's programming model on numpy alone: `import tensorlet as tf`."""

# isort: skip_file
# fmt: off
import importlib
from typing import TYPE_CHECKING, Any

from tensorlet import autodiff, dtypes, errors, linalg, math, nest, nn, random
from tensorlet.autodiff.custom import RegisterGradient, custom_gradient, no_gradient
from tensorlet.autodiff.recording import UnconnectedGradients
from tensorlet.autodiff.tape import GradientTape
from tensorlet.core import left_out as _left_out
from tensorlet.core.context import executing_eagerly, init_scope, name_scope, variable_creator_scope
from tensorlet.core.convert import get_static_value
from tensorlet.core.registry import register_lazily as _register_lazily
from tensorlet.core.shapes import TensorShape, broadcast_static_shape
from tensorlet.core.tensor import Tensor, is_tensor
from tensorlet.dtypes import (
    DType, as_dtype, bool, complex64, complex128, double, float16, float32, float64, half, int8,
    int16, int32, int64, resource, string, uint8, uint16, uint32, uint64, variant, cast, complex,
)
from tensorlet.math import (
    abs, acos, acosh, add, add_n, argmax, argmin, asin, asinh, atan, atan2, atanh, cos, cosh,
    cumsum, divide, equal, exp, floor, greater, greater_equal, less, less_equal, logical_and,
    logical_not, logical_or, maximum, minimum, multiply, negative, not_equal, pow, reduce_all,
    reduce_any, reduce_logsumexp, reduce_max, reduce_mean, reduce_min, reduce_prod, reduce_sum,
    round, scalar_mul, sigmoid, sign, sin, sinh, sqrt, square, subtract, tan, tanh, truediv,
)
from tensorlet.linalg import einsum, eye, matmul, norm, tensordot
from tensorlet.ops.arithmetic import realdiv
from tensorlet.ops.axes import expand_dims, reverse, squeeze, transpose
from tensorlet.ops.basic import (
    convert_to_tensor, ensure_shape, identity, rank, reshape, shape, size, stop_gradient,
)
from tensorlet.ops.broadcasting import broadcast_to
from tensorlet.ops.creation import (
    constant, fill, ones, ones_like, range_ as range, zeros, zeros_like,
)
from tensorlet.ops.gathering import gather, gather_nd
from tensorlet.ops.masking import boolean_mask, one_hot, where
from tensorlet.ops.joining import concat, split, stack, unstack
from tensorlet.ops.operators import install as _install_operators
from tensorlet.ops.scattering import (
    scatter_nd, tensor_scatter_nd_add, tensor_scatter_nd_sub, tensor_scatter_nd_update,
)
from tensorlet.ops.slicing import slice_ as slice, strided_slice
from tensorlet.ops.sorting import argsort, searchsorted, sort, unique
from tensorlet.ops.statistics import clip_by_global_norm, clip_by_norm, clip_by_value
from tensorlet.ops.tiling import linspace, meshgrid, pad, repeat, roll, tile
from tensorlet.ops.variable import Variable
from tensorlet.training.module import Module

__all__ = [
    "Assert", "DType", "DeviceSpec", "GradientTape", "Graph", "Module", "Operation", "RaggedTensor",
    "RegisterGradient", "SparseTensor", "Tensor", "TensorArray", "TensorShape", "TensorSpec",
    "UnconnectedGradients", "Variable", "abs", "acos", "acosh", "add", "add_n", "argmax", "argmin",
    "argsort", "as_dtype", "asin", "asinh", "atan", "atan2", "atanh", "autodiff", "autograph",
    "bitwise", "bool", "boolean_mask", "broadcast_static_shape", "broadcast_to", "case", "cast",
    "clip_by_global_norm", "clip_by_norm", "clip_by_value", "cluster", "compat", "complex",
    "complex64", "complex128", "concat", "cond", "config", "constant", "constant_initializer",
    "control_dependencies", "convert_to_tensor", "cos", "cosh", "cumsum", "custom_gradient", "data",
    "debugging", "device", "distribute", "divide", "double", "dtypes", "einsum", "ensure_shape",
    "equal", "errors", "executing_eagerly", "exp", "expand_dims", "experimental", "eye", "fill",
    "float16", "float32", "float64", "floor", "foldl", "foldr", "function", "gather", "gather_nd",
    "get_static_value", "gradients", "graph", "greater", "greater_equal", "half", "identity",
    "init_scope", "initializers", "inside_function", "int8", "int16", "int32", "int64", "io",
    "is_tensor", "keras", "less", "less_equal", "linalg", "linspace", "logical_and", "logical_not",
    "logical_or", "losses", "map_fn", "math", "matmul", "maximum", "meshgrid", "metrics", "minimum",
    "multiply", "name_scope", "negative", "nest", "newaxis", "nn", "no_gradient", "norm",
    "not_equal", "numpy_function", "one_hot", "ones", "ones_initializer", "ones_like", "optimizers",
    "pad", "pow", "print", "py_function", "ragged", "random", "random_normal_initializer",
    "random_uniform_initializer", "range", "rank", "raw_ops", "realdiv", "reduce_all", "reduce_any",
    "reduce_logsumexp", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_sum",
    "registry", "repeat", "reshape", "resource", "reverse", "roll", "round", "scalar_mul", "scan",
    "scatter_nd", "searchsorted", "shape", "sigmoid", "sign", "sin", "sinh", "size", "slice",
    "sort", "sparse", "split", "sqrt", "square", "squeeze", "stack", "stop_gradient",
    "strided_slice", "string", "strings", "subtract", "switch_case", "tan", "tanh",
    "tensor_scatter_nd_add", "tensor_scatter_nd_sub", "tensor_scatter_nd_update", "tensordot",
    "test", "tile", "train", "transpose", "truediv", "types", "uint8", "uint16", "uint32", "uint64",
    "unique", "unstack", "variable_creator_scope", "variant", "where", "while_loop", "zeros",
    "zeros_initializer", "zeros_like",
]

# What loads on first use, so that `import tensorlet` costs little more than `import numpy`.
_LAZY_MODULES = (
    "autograph", "bitwise", "cluster", "compat", "config", "data", "debugging", "distribute",
    "experimental", "graph", "io", "keras", "optimizers", "ragged", "raw_ops", "registry", "sparse",
    "strings", "test", "train", "types",
)
_LAZY_NAMES = {
    "devices": (
        "DeviceSpec", "device",
    ),
    "keras": (
        "initializers", "losses", "metrics",
    ),
    "keras.initializers": (
        "constant_initializer", "ones_initializer", "random_normal_initializer",
        "random_uniform_initializer", "zeros_initializer",
    ),
    "ragged": (
        "RaggedTensor",
    ),
    "sparse": (
        "SparseTensor",
    ),
    "graph": (
        "Assert", "Graph", "Operation", "TensorArray", "TensorSpec", "case", "cond",
        "control_dependencies", "foldl", "foldr", "gradients", "inside_function", "map_fn",
        "numpy_function", "print", "py_function", "scan", "switch_case", "while_loop",
    ),
    "graph.function.polymorphic": (
        "function",
    ),
}
if TYPE_CHECKING:
    from tensorlet import (
        autograph, bitwise, cluster, compat, config, data, debugging, distribute, experimental,
        graph, io, keras, optimizers, ragged, raw_ops, registry, sparse, strings,
        test, train, types,
    )
    from tensorlet.devices import DeviceSpec, device
    from tensorlet.keras import initializers, losses, metrics
    from tensorlet.keras.initializers import (
        constant_initializer, ones_initializer, random_normal_initializer,
        random_uniform_initializer, zeros_initializer,
    )
    from tensorlet.ragged import RaggedTensor
    from tensorlet.sparse import SparseTensor
    from tensorlet.graph import (
        Assert, Graph, Operation, TensorArray, TensorSpec, case, cond, control_dependencies,
        foldl, foldr, gradients, inside_function, map_fn, numpy_function, print,
        py_function, scan, switch_case, while_loop,
    )
    from tensorlet.graph.function.polymorphic import function
else:

    def __getattr__(name: str) -> Any:
        if name in _LAZY_MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        for module, names in _LAZY_NAMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("wheelgate")
        return _left_out.missing_names("tf", saved_model=_left_out.CHECKPOINT)(name)


def __dir__() -> list[str]:
    return __all__


newaxis = None
_install_operators()
_register_lazily("tensorlet.graph", "tensorlet.data")
