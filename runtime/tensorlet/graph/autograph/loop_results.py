# SPDX-License-Identifier: Apache-2.0
"""Values that only a loop's body assigns, and that are missing if the loop does not run."""

from __future__ import annotations

from typing import Any

from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array
from tensorlet.core.registry import define
from tensorlet.core.spec import like_first
from tensorlet.core.tensor import Tensor
from tensorlet.core.xla import refuse
from tensorlet.graph.autograph.journal import (
    function_journal,
)
from tensorlet.graph.autograph.state import (
    is_stale,
    traced_leaves,
)
from tensorlet.graph.control_flow.merging import MismatchError
from tensorlet.graph.control_flow.python_values import is_python, mark_chosen
from tensorlet.graph.control_flow.structures import describe, flatten, pack
from tensorlet.graph.ir.origin import user_line
from tensorlet.ops.basic import identity


@define(
    "LoopResult",
    ["value", "ran: bool"],
    like_first,
    attrs={"variable": "string"},
    gradient=lambda step, grad: (grad, None),
)
def LOOP_RESULT(value: Any, ran: Array, variable: str) -> Any:
    if not ran:
        raise _did_not_run(variable)
    return value


@LOOP_RESULT.set_lowering
def _loop_result_lowering(value: Any, ran: Any, variable: str) -> Any:
    refuse(~ran, lambda _: _did_not_run(variable))
    return value


def _did_not_run(variable: str) -> ValueError:
    return ValueError(f"`{variable}` has no value, since the loop that assigns it did not run")


def if_the_loop_ran(value: Any, ran: Tensor, label: str, was_none: bool) -> Any:
    """Makes each use of a value that only the loop assigns check that the loop ran."""
    if was_none and is_python(value):
        value = mark_chosen(identity(value), True)
    leaves = flatten(value)
    if any(isinstance(leaf, Tensor) and not is_stale(leaf) for leaf in leaves):
        attrs = {"variable": label}
        checked = [
            mark_chosen(dispatch(LOOP_RESULT, (x, ran), attrs), is_python(x))
            if isinstance(x, Tensor)
            else x
            for x in leaves
        ]
        value = pack([value], checked)
    elif was_none and value is not None and not traced_leaves(value):
        raise MismatchError(
            f"`{label}` is None before the loop, but {describe(value)} after it, and a tensor "
            f"decides whether the loop runs.\n  at {user_line()}"
        )
    if was_none and value is not None:
        function_journal().none_unless[id(value)] = value, ran
    return value
