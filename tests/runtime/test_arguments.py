# SPDX-License-Identifier: Apache-2.0
"""No public function accepts an argument and ignores it, unless it cannot change a result."""

import ast
import inspect
import textwrap
from types import FunctionType, ModuleType

import pytest

import tensorlet as tf

# For each reason, the arguments that it excuses, as `function(argument)`.
HARMLESS = {
    "it only tunes how fast TensorFlow gets the same result": """
        Dataset.map(num_parallel_calls) Dataset.prefetch(buffer_size) einsum(optimize)
        map_fn(parallel_iterations) map_fn(swap_memory) scan(parallel_iterations) scan(swap_memory)
        while_loop(parallel_iterations) while_loop(swap_memory) matmul(a_is_sparse)
        set_loop_options(parallel_iterations) set_loop_options(swap_memory) matmul(b_is_sparse)
        Variable.__init__(caching_device) Session.__init__(config)
        Dataset.batch(num_parallel_calls)
    """,
    "it allows a weaker promise than the one that is always kept": """
        argsort(stable) top_k(sorted) Dataset.map(deterministic) gather(validate_indices)
        Variable.assign(use_locking) Variable.assign_add(use_locking)
        Variable.assign_sub(use_locking) numpy_function(stateful) Dataset.batch(deterministic)
        TensorArray.__init__(clear_after_read)
    """,
    "it states a shape that is worked out or checked anyway": """
        Embedding.__init__(input_length) Embedding.build(input_shape) Lambda.__init__(output_shape)
        Variable.__init__(validate_shape) map_fn(infer_shape) scan(infer_shape)
    """,
    "it is about how much text is shown": """
        ConcreteFunction.pretty_printed_signature(verbose) to_code(recursive)
        Function.pretty_printed_concrete_signatures(verbose)
    """,
    "a subclass needs it": "Graph.given_for(placeholder)",
    "TensorFlow ignores it too": "moments(shift)",
}
ALWAYS_HARMLESS = {"self", "cls", "name"}  # A name labels a node of a graph, and nothing else.


def public_functions(owner, seen):
    names = getattr(owner, "__all__", None) or [
        name for name in dir(owner) if not name.startswith("_") or name in ("__init__", "__call__")
    ]
    for name in names:
        member = (
            inspect.getattr_static(owner, name) if isinstance(owner, type) else getattr(owner, name)
        )
        member = getattr(member, "__func__", member)
        home = (
            member.__name__ if isinstance(member, ModuleType) else getattr(member, "__module__", "")
        )
        if str(home).startswith("tensorlet") and id(member) not in seen:
            seen[id(member)] = member
            if isinstance(member, FunctionType):
                yield inspect.unwrap(member)
            elif isinstance(member, (ModuleType, type)) and member is not tf.raw_ops:
                yield from public_functions(member, seen)


def ignored_by(function):
    """The parameters that a function's body never reads."""
    if function.__name__ == "<lambda>" or function.__code__.co_filename.startswith("<"):
        return []  # No source stands for these alone, or a dataclass has written them.
    (definition,) = (
        ast.parse("if 1:\n" + textwrap.indent(inspect.getsource(function), " ")).body[0].body
    )
    body = definition.body[1:] if ast.get_docstring(definition) else definition.body
    if not body or isinstance(body[0], ast.Raise):  # It is there to be overridden, or it refuses.
        return []
    names = [
        node for statement in body for node in ast.walk(statement) if isinstance(node, ast.Name)
    ]
    read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
    unread = set(inspect.signature(function).parameters) - read - ALWAYS_HARMLESS
    return [f"{function.__qualname__}({name})" for name in unread]


@pytest.mark.slow
def test_only_harmless_arguments_are_ignored():
    functions = list(public_functions(tf, {}))
    assert {tf.matmul, tf.data.Dataset.batch, tf.keras.layers.Dense.call} <= set(functions)
    ignored = {argument for function in functions for argument in ignored_by(function)}
    assert ignored == set(" ".join(HARMLESS.values()).split())


def test_the_search_finds_an_argument_that_is_only_overwritten():
    def function(used, overwritten, *, unused=None):
        overwritten = used  # noqa: F841

    assert sorted(each.rpartition("(")[2] for each in ignored_by(function)) == [
        "overwritten)",
        "unused)",
    ]
