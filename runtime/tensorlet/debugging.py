# SPDX-License-Identifier: Apache-2.0
"""`tf.debugging`: checks that raise `InvalidArgumentError`, eagerly or when a graph runs."""

from __future__ import annotations

from typing import Callable, Protocol

import numpy as np

from tensorlet.core.convert import as_pair, as_tensor
from tensorlet.core.tensor import Tensor
from tensorlet.core.types import NumericLike, TensorLike
from tensorlet.graph.tracing.effects import Assert
from tensorlet.graph.tracing.symbolic import Operation
from tensorlet.ops import logic
from tensorlet.ops.basic import identity
from tensorlet.ops.reductions import reduce_all

# fmt: off
__all__ = [
    "Assert", "assert_all_finite", "assert_equal", "assert_greater", "assert_greater_equal",
    "assert_less", "assert_less_equal", "assert_near", "assert_negative", "assert_non_negative",
    "assert_non_positive", "assert_none_equal", "assert_positive", "check_numerics",
]
# fmt: on


class Comparison(Protocol):
    def __call__(
        self,
        x: TensorLike,
        y: TensorLike,
        message: str | None = None,
        summarize: int | None = None,
        name: str | None = None,
    ) -> Operation | None: ...


class SignCheck(Protocol):
    def __call__(
        self,
        x: NumericLike,
        message: str | None = None,
        summarize: int | None = None,
        name: str | None = None,
    ) -> Operation | None: ...


def _comparison(compare: Callable[[Tensor, Tensor], Tensor], symbol: str) -> Comparison:
    def check(
        x: TensorLike,
        y: TensorLike,
        message: str | None = None,
        summarize: int | None = None,
        name: str | None = None,
    ) -> Operation | None:
        """Fails unless the comparison holds for each element."""
        x, y = as_pair(x, y)
        lead = [message] if message else []
        data = [*lead, f"Condition x {symbol} y did not hold: x =", x, "y =", y]
        return Assert(reduce_all(compare(x, y)), data, summarize, name)

    return check


def _against_zero(check: Comparison) -> SignCheck:
    return lambda x, message=None, summarize=None, name=None: check(x, 0, message, summarize, name)


assert_equal = _comparison(logic.equal, "==")
assert_none_equal = _comparison(logic.not_equal, "!=")
assert_less = _comparison(logic.less, "<")
assert_less_equal = _comparison(logic.less_equal, "<=")
assert_greater = _comparison(logic.greater, ">")
assert_greater_equal = _comparison(logic.greater_equal, ">=")
assert_positive = _against_zero(assert_greater)
assert_negative = _against_zero(assert_less)
assert_non_negative = _against_zero(assert_greater_equal)
assert_non_positive = _against_zero(assert_less_equal)


def assert_near(
    x: NumericLike,
    y: NumericLike,
    rtol: NumericLike | None = None,
    atol: NumericLike | None = None,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Operation | None:
    """Fails unless `abs(x - y) <= atol + rtol * abs(y)`. Each is ten epsilons by default."""

    def near(x: Tensor, y: Tensor) -> Tensor:
        usual = 10 * float(np.finfo(x.dtype.as_numpy_dtype).eps)
        relative, absolute = (usual if each is None else each for each in (rtol, atol))
        return abs(x - y) <= abs(y) * relative + absolute

    return _comparison(near, "~")(x, y, message, summarize, name)


def check_numerics(tensor: NumericLike, message: str, name: str | None = None) -> Tensor:
    """`tensor`, which must hold no NaN or infinity."""
    x = as_tensor(tensor)
    Assert(reduce_all(logic.is_finite(x)), [message, ": Tensor had NaN or Inf values:", x])
    return identity(x, name)


def assert_all_finite(x: NumericLike, message: str, name: str | None = None) -> Tensor:
    """Another name for `check_numerics`."""
    return check_numerics(x, message, name)
