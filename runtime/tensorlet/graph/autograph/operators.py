# SPDX-License-Identifier: Apache-2.0
"""`and`, `or`, `not`, conditional expressions and `assert`, for tensors and for Python values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorlet.graph.autograph.state import is_staged, staging
from tensorlet.graph.control_flow import conditional
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.effects import Assert
from tensorlet.ops.logic import logical_not

Deferred = Callable[[], Any]


def truth(value: Any) -> Any:
    return conditional.truth(value) if is_staged(value) else bool(value)


def not_(value: Any) -> Any:
    return logical_not(conditional.truth(value)) if is_staged(value) else not value


def if_exp(test: Any, then: Deferred, otherwise: Deferred) -> Any:
    if not is_staged(test):
        return then() if test else otherwise()
    with staging():
        return conditional.choose(test, then, otherwise, "cond", "The value of this expression")


def and_(left: Any, right: Deferred) -> Any:
    return if_exp(left, right, lambda: left)


def or_(left: Any, right: Deferred) -> Any:
    return if_exp(left, lambda: left, right)


def asserted(test: Any, message: Deferred | None = None) -> Any:
    """What Python's own `assert` is left to check."""
    if not is_staged(test):
        return test
    Assert(conditional.truth(test), [message() if message else str(user_line())])
    return True
