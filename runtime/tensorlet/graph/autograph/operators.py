# SPDX-License-Identifier: Apache-2.0
"""The operators that a tensor cannot overload, and `assert`, for tensors and for Python values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tensorlet.core.errors import OperatorNotAllowedInGraphError
from tensorlet.graph.autograph.journal import function_journal
from tensorlet.graph.autograph.staged_if import stage_expression
from tensorlet.graph.autograph.state import is_staged, is_stale, traced_leaves
from tensorlet.graph.autograph.writes import advancing
from tensorlet.graph.control_flow import conditional
from tensorlet.graph.control_flow.python_values import (
    ChosenTensor,
    PythonScalar,
    is_python,
    mark_chosen,
)
from tensorlet.graph.control_flow.structures import TENSOR_LIKE
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.effects import Assert
from tensorlet.ops.logic import logical_not

Deferred = Callable[[], Any]


def truth(value: Any) -> Any:
    return conditional.truth(value) if is_staged(value) else bool(value)


def not_(value: Any) -> Any:
    return (
        mark_chosen(logical_not(conditional.truth(value)), True) if is_staged(value) else not value
    )


def if_exp(test: Any, then: Deferred, otherwise: Deferred) -> Any:
    if not is_staged(test):
        return then() if test else otherwise()
    return stage_expression(test, then, otherwise)


def and_(left: Any, right: Deferred) -> Any:
    return if_exp(left, right, lambda: left)


def or_(left: Any, right: Deferred) -> Any:
    return if_exp(left, lambda: left, right)


def is_(left: Any, right: Any) -> Any:
    """Computes `left is right`, where either may stand for a value that a tensor chooses."""
    for one, other in ((left, right), (right, left)):
        if is_stale(one):
            raise one.out_of_scope()
        if other is None and id(one) in function_journal().none_unless:
            return not_(function_journal().none_unless[id(one)][1])
    if left is right:
        return True
    for one, other in ((left, right), (right, left)):
        if isinstance(one, ChosenTensor) and is_staged(one) and isinstance(other, TENSOR_LIKE):
            return _is_chosen(one, other)
    return False


def _is_chosen(chosen: ChosenTensor, other: Any) -> Any:
    is_flag = type(other) is bool or (isinstance(other, PythonScalar) and other.dtype.is_bool)
    if is_flag and not chosen.dtype.is_bool:
        return False
    if is_flag and is_python(chosen):
        return chosen == other
    raise OperatorNotAllowedInGraphError(
        "`is` cannot be answered here: a tensor decides which object one side holds. Compare "
        f"values with `==`, or test a flag with `if flag:`.\n  at {user_line()}"
    )


def is_not(left: Any, right: Any) -> Any:
    return not_(is_(left, right))


def in_(item: Any, container: Any) -> Any:
    """Computes `item in container`, by comparing with each member if a tensor is involved."""
    is_plain = type(container) in (list, tuple, set, frozenset, dict, type({}.keys()))
    if not is_plain or not (is_staged(item) or any(map(is_staged, container))):
        return item in advancing(container)
    if any(member is item for member in container):
        return True
    found: Any = False
    for member in container:
        if member is not None and item is not None:
            found = conditional.truth(item == member) | found
    return mark_chosen(found, True)


def not_in(item: Any, container: Any) -> Any:
    return not_(in_(item, container))


def matched(subject: Any) -> Any:
    """Returns the subject of a `match` statement, whose patterns cannot see into a tensor."""
    if any(type(leaf) is PythonScalar for leaf in traced_leaves(subject)):
        raise OperatorNotAllowedInGraphError(
            f"A tensor decides the subject of this `match`. Use `if`.\n  at {user_line()}"
        )
    return subject


def asserted(test: Any, message: Deferred | None = None) -> Any:
    """Adds an `Assert` node for a staged test. Returns what Python's own `assert` is to check."""
    if not is_staged(test):
        return test
    Assert(conditional.truth(test), [message() if message else str(user_line())])
    return True
