# SPDX-License-Identifier: Apache-2.0
"""The ops that run functions: calls, `If` and `While`.

The last output of each is a frame, or for a loop a list of frames. Their gradients need more than a
node holds, so `calls`, `conditional` and `loops` record those while tracing.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tensorlet.core.registry import Kernel, OpDef, register
from tensorlet.core.shapes import Dims, show
from tensorlet.core.spec import Spec
from tensorlet.core.xla import Lowering
from tensorlet.graph.backend.compilation import compiled
from tensorlet.graph.backend.protocol import Runner
from tensorlet.graph.backend.xla import control_flow as on_xla
from tensorlet.graph.ir.graphdef import FunctionDef, Keep
from tensorlet.graph.ir.slots import EMPTY
from tensorlet.graph.kernels.lists import LIST

Prepare = Callable[[FunctionDef, Keep], Runner]
"""Makes a function ready to run: by compiling it, unless the interpreter passes its own way."""


class Variants(NamedTuple):
    """An op under its two names."""

    stateless: OpDef
    stateful: OpDef

    def calling(self, *functions: FunctionDef) -> OpDef:
        return self.stateful if any(each.stateful for each in functions) else self.stateless


def check_predicate(dims: Dims) -> None:
    if any(dim not in (1, None) for dim in dims or ()):
        raise ValueError(f"a predicate must have a single element, but has shape {show(dims)}")


def is_true(predicate: Any) -> bool:
    if predicate.shape and math.prod(predicate.shape) != 1:
        check_predicate(tuple(predicate.shape))
    return bool(predicate)


def _call(
    *inputs: Any, f: FunctionDef, keep: Keep, Tout: Sequence[Spec], prepare: Prepare = compiled
) -> Sequence[Any]:
    return prepare(f, keep)(*inputs)


def _if(
    predicate: Any,
    *inputs: Any,
    then_branch: FunctionDef,
    else_branch: FunctionDef,
    keep: Keep,
    Tout: Sequence[Spec],
    prepare: Prepare = compiled,
) -> Sequence[Any]:
    count = len(then_branch.graph_def.feeds)
    if is_true(predicate):
        return prepare(then_branch, keep)(*inputs[:count])
    return prepare(else_branch, keep)(*inputs[count:])


def _while(
    *inputs: Any,
    cond: FunctionDef,
    body: FunctionDef,
    keep: Keep,
    Tout: Sequence[Spec],
    prepare: Prepare = compiled,
) -> Sequence[Any]:
    count, split = len(Tout), len(cond.graph_def.feeds)
    values: Sequence[Any] = inputs[:count]
    for_cond, for_body = inputs[count:split], inputs[split:]
    test, step = prepare(cond, Keep.NOTHING), prepare(body, keep)
    frames = []
    keeps_frames = keep is not Keep.NOTHING
    while is_true(test(*values, *for_cond)[0]):
        *values, frame = step(*values, *for_body)
        if keeps_frames:
            frames.append(frame)
    return (*values, EMPTY.updated(enumerate(frames), len(frames)))


def _declared_outputs(*_inputs: Spec, Tout: Sequence[Spec], **_attrs: Any) -> Sequence[Spec]:
    return (*Tout, LIST)


def _define(
    stateless: str, stateful: str, kernel: Kernel, lowering: Lowering, *functions: str
) -> Variants:
    def variant(name: str) -> OpDef:
        return OpDef(
            name,
            ["inputs: N * any"],
            kernel,
            _declared_outputs,
            outputs=["output*"],
            attrs={**dict.fromkeys(functions, "func"), "keep": "any", "Tout": "any"},
            stateful=name == stateful,
            differentiable=False,
            lowering=lowering,
        )

    return Variants(register(variant(stateless)), register(variant(stateful)))


CALL = _define("PartitionedCall", "StatefulPartitionedCall", _call, on_xla.call, "f")
IF = _define("StatelessIf", "If", _if, on_xla.cond, "then_branch", "else_branch")
WHILE = _define("StatelessWhile", "While", _while, on_xla.while_loop, "cond", "body")
