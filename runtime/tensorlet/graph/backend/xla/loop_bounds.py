# SPDX-License-Identifier: Apache-2.0
"""Finds how often a loop can run at most, since XLA must set memory aside for its frames.

The loop is run ahead on those of its values that are known while compiling, such as a counter.
`None` stands for each of the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.dispatch import run_kernel
from tensorlet.core.xla import Unsupported
from tensorlet.graph.backend.constants import is_pure
from tensorlet.graph.backend.xla.trace import current, is_known
from tensorlet.graph.ir.graphdef import FunctionDef, Keep, Node, Output

MOST_ITERATIONS = 50_000


def most_iterations(
    cond: FunctionDef,
    body: FunctionDef,
    values: Sequence[Any],
    for_cond: Sequence[Any],
    for_body: Sequence[Any],
) -> int:
    values, for_cond, for_body = map(_scalars, (values, for_cond, for_body))
    for count in range(MOST_ITERATIONS + 1):
        tests: list[Node] = []
        (goes_on,) = _run(cond, [*values, *for_cond], tests)
        if goes_on is not None and not goes_on:
            return count
        values = _run(body, [*values, *for_body], tests)
        if not tests:
            break
    raise Unsupported(
        f"the gradient of a loop needs a bound of at most {MOST_ITERATIONS} iterations that is "
        "known while compiling, such as maximum_iterations"
    )


def _scalars(values: Sequence[Any]) -> list[Any]:
    return [x if is_known(x) and x.size == 1 else None for x in values]


def _run(function: FunctionDef, inputs: Sequence[Any], tests: list[Node]) -> list[Any]:
    """Returns the results that can be known. `tests` collects the comparisons that could."""
    graph, _ = current().graph_of(function, Keep.NOTHING)
    known: dict[Output, Any] = dict(zip(graph.feeds, inputs))
    for node in graph.nodes:
        given = [known.get(source) for source in node.inputs]
        if "then_branch" in node.attrs:
            known.update(zip(node.outputs, _run_branches(node, given, tests)))
        elif node.type == "LogicalAnd" and any(x is not None and not x.any() for x in given):
            known[Output(node.name)] = np.False_ if node.specs[0].shape == () else None
        elif is_pure(node) and not node.functions and all(x is not None for x in given):
            known.update(zip(node.outputs, run_kernel(node.op, given, node.attrs)))
            tests += [node] * (bool(given) and node.specs[0].dtype is dtypes.bool_)
    return _scalars([known.get(fetch) for fetch in graph.fetches])


def _run_branches(node: Node, given: Sequence[Any], tests: list[Node]) -> list[Any]:
    predicate, *inputs = given
    then, otherwise = node.functions.values()
    count = len(then.graph_def.feeds)
    sides = [(then, inputs[:count]), (otherwise, inputs[count:])]
    if predicate is not None:
        return _run(*sides[0 if predicate else 1], tests)
    first, second = (_run(*side, tests) for side in sides)
    return [
        x if x is not None and y is not None and x == y else None for x, y in zip(first, second)
    ]
