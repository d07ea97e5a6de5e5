# SPDX-License-Identifier: Apache-2.0
"""`tf.keras.initializers`: objects that are called with a shape, and return a weight's first value.

One with a `seed` returns the same values on each call. The others follow `tf.random.set_seed`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable, Union

import numpy as np

from tensorlet.core.convert import as_tensor, static_ints
from tensorlet.core.dtypes import DType, as_dtype
from tensorlet.core.left_out import missing_names
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import DTypeLike, NumericLike, ShapeLike
from tensorlet.keras.naming import by_name
from tensorlet.ops import sampling
from tensorlet.ops.basic import cast, reshape
from tensorlet.ops.broadcasting import broadcast_to
from tensorlet.ops.creation import ones as ones_of_shape
from tensorlet.ops.creation import zeros as zeros_of_shape
from tensorlet.ops.matrices import eye
from tensorlet.ops.products import matmul
from tensorlet.ops.seeds import next_key
from tensorlet.ops.solvers import svd
from tensorlet.training.floatx import floatx

# fmt: off
__all__ = [
    "Constant", "GlorotNormal", "GlorotUniform", "HeNormal", "HeUniform", "Identity", "Initializer",
    "LecunNormal", "LecunUniform", "Ones", "Orthogonal", "RandomNormal", "RandomUniform",
    "TruncatedNormal", "VarianceScaling", "Zeros", "constant", "get", "glorot_normal",
    "glorot_uniform", "he_normal", "he_uniform", "identity", "lecun_normal", "lecun_uniform",
    "ones", "orthogonal", "random_normal", "random_uniform", "truncated_normal", "variance_scaling",
    "zeros",
]
# fmt: on

InitializerLike = Union[str, Callable[..., Any]]
_Dims = tuple[int, ...]
_TRUNCATED_DEVIATION = 0.8796256610342398  # Of a standard normal that is cut off at 2.


class Initializer:
    """The base class of initializers. A subclass defines `__call__(shape, dtype=None)`."""

    def __call__(self, shape: ShapeLike, dtype: DTypeLike | None = None) -> Tensor:
        return self._make(static_ints(shape), as_dtype(dtype or floatx()))

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define `__call__`")


class Zeros(Initializer):
    """Makes every element 0."""

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        return zeros_of_shape(dims, dtype)


class Ones(Initializer):
    """Makes every element 1."""

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        return ones_of_shape(dims, dtype)


@dataclass(eq=False)
class Constant(Initializer):
    """Gives `value`: reshaped if it has as many elements as the weight, and otherwise broadcast."""

    value: NumericLike = 0.0

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        value = cast(as_tensor(np.asarray(self.value)), dtype)
        is_whole = value.shape.num_elements() == math.prod(dims)
        return reshape(value, dims) if is_whole else broadcast_to(value, dims)


@dataclass(eq=False)
class Identity(Initializer):
    """Gives the identity matrix, times `gain`."""

    gain: float = 1.0

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        if len(dims) != 2:
            raise ValueError(f"Identity makes matrices, not shape {dims}")
        return eye(dims[0], dims[1], dtype=dtype) * self.gain


def _key(seed: int | None) -> Any:
    return next_key(None) if seed is None else np.array([seed, 0], np.int64)


@dataclass(eq=False)
class RandomUniform(Initializer):
    """Draws evenly from `[minval, maxval)`."""

    minval: float = -0.05
    maxval: float = 0.05
    seed: int | None = None

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        return sampling.stateless_uniform(dims, _key(self.seed), self.minval, self.maxval, dtype)


@dataclass(eq=False)
class RandomNormal(Initializer):
    """Draws from a normal distribution."""

    mean: float = 0.0
    stddev: float = 0.05
    seed: int | None = None

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        return sampling.stateless_normal(dims, _key(self.seed), self.mean, self.stddev, dtype)


class TruncatedNormal(RandomNormal):
    """Draws from a normal distribution, but no further than two deviations from the mean."""

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        return sampling.stateless_truncated_normal(
            dims, _key(self.seed), self.mean, self.stddev, dtype
        )


@dataclass(eq=False)
class Orthogonal(Initializer):
    """Draws a matrix with orthonormal rows or columns, times `gain`. Leading axes count as rows."""

    gain: float = 1.0
    seed: int | None = None

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        if len(dims) < 2:
            raise ValueError(f"Orthogonal needs at least two dimensions, not shape {dims}")
        noise = RandomNormal(seed=self.seed)((math.prod(dims[:-1]), dims[-1]), "float64")
        _, left, right = svd(noise)
        return cast(reshape(matmul(left, right, transpose_b=True) * self.gain, dims), dtype)


@dataclass(eq=False)
class VarianceScaling(Initializer):
    """Draws values of variance `scale / fan`, which keeps a deep network's signals in range.

    Args:
        scale: The variance for a fan of 1.
        mode: `"fan_in"` counts a unit's inputs, `"fan_out"` its outputs, `"fan_avg"` their mean.
        distribution: `"truncated_normal"`, `"untruncated_normal"` or `"uniform"`.
        seed: Makes every call give the same values.
    """

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.scale <= 0:
            raise ValueError(f"scale must be positive, not {self.scale}")
        if self.mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode must be fan_in, fan_out or fan_avg, not {self.mode!r}")
        if self.distribution not in ("normal", "truncated_normal", "untruncated_normal", "uniform"):
            raise ValueError(f"Unknown distribution {self.distribution!r}")

    def _make(self, dims: _Dims, dtype: DType) -> Tensor:
        inputs, outputs = dims[-2:] if len(dims) > 1 else (math.prod(dims),) * 2
        fan = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}[self.mode]
        deviation = math.sqrt(self.scale / max(fan * math.prod(dims[:-2]), 1))
        if self.distribution == "uniform":
            limit = math.sqrt(3) * deviation
            return RandomUniform(-limit, limit, self.seed)(dims, dtype)
        if self.distribution == "untruncated_normal":
            return RandomNormal(0, deviation, self.seed)(dims, dtype)
        return TruncatedNormal(0, deviation / _TRUNCATED_DEVIATION, self.seed)(dims, dtype)


class GlorotUniform(VarianceScaling):
    """Draws from a uniform distribution of variance `1 / fan_avg`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed)


class GlorotNormal(VarianceScaling):
    """Draws from a truncated normal distribution of variance `1 / fan_avg`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed)


class HeUniform(VarianceScaling):
    """Draws from a uniform distribution of variance `2 / fan_in`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(2.0, "fan_in", "uniform", seed)


class HeNormal(VarianceScaling):
    """Draws from a truncated normal distribution of variance `2 / fan_in`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(2.0, "fan_in", "truncated_normal", seed)


class LecunUniform(VarianceScaling):
    """Draws from a uniform distribution of variance `1 / fan_in`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_in", "uniform", seed)


class LecunNormal(VarianceScaling):
    """Draws from a truncated normal distribution of variance `1 / fan_in`."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(1.0, "fan_in", "truncated_normal", seed)


constant, identity, ones, orthogonal, zeros = Constant, Identity, Ones, Orthogonal, Zeros
glorot_normal, he_normal, lecun_normal = GlorotNormal, HeNormal, LecunNormal
glorot_uniform, he_uniform, lecun_uniform = GlorotUniform, HeUniform, LecunUniform
random_normal, random_uniform = RandomNormal, RandomUniform
truncated_normal, variance_scaling = TruncatedNormal, VarianceScaling

# The names that these have at the top of `tf`.
constant_initializer, ones_initializer, zeros_initializer = Constant, Ones, Zeros
random_normal_initializer, random_uniform_initializer = RandomNormal, RandomUniform


def get(identifier: InitializerLike) -> Callable[..., Any]:
    """Returns the initializer that a name such as `"he_normal"` stands for."""
    known = {name: globals()[name] for name in __all__ if name.islower() and name != "get"}
    known.update(normal=RandomNormal, uniform=RandomUniform)
    initializer: Callable[..., Any] = by_name(identifier, known, "initializer")
    return initializer


if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.keras.initializers")
