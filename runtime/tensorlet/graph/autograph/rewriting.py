# SPDX-License-Identifier: Apache-2.0
"""Makes a new function from the rewritten source of another."""

from __future__ import annotations

import ast
import functools
import inspect
from types import CellType, CodeType, FunctionType
from typing import Any

from tensorlet.graph.autograph.reachable import is_library_function
from tensorlet.graph.autograph.source import (
    Definition,
    UnconvertibleError,
    compile_in_scope,
    find_definition,
)
from tensorlet.graph.autograph.statements import rewrite_function
from tensorlet.graph.tracing.unconverted import REASONS, RUNTIME, is_converted

_ASYNCHRONOUS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def refuse_features(features: object) -> None:
    if features:
        raise ValueError(f"AutoGraph has no optional features, so it cannot turn on {features!r}")


def to_code(entity: Any, recursive: bool = True, experimental_optional_features: Any = None) -> str:
    """Returns the source of the function that AutoGraph makes of `entity`."""
    refuse_features(experimental_optional_features)
    function = getattr(entity, "python_function", entity)
    try:
        definition = _rewritten(getattr(function, "__func__", function).__code__)
    except UnconvertibleError as error:
        raise ValueError(f"AutoGraph cannot convert {entity!r} because {error}") from None
    return ast.unparse(ast.fix_missing_locations(definition.node))


def rewritten_function(function: FunctionType, runtime: CellType) -> FunctionType:
    """Returns the converted function, whose hooks are in `runtime`; else `function` itself."""
    original = function.__code__
    if is_library_function(function) or is_converted(original):
        return function
    code = _converted_code(original, original.co_filename)
    if code is None:
        return function
    cells = {RUNTIME: runtime, **dict(zip(original.co_freevars, function.__closure__ or ()))}
    closure = tuple([cells[name] for name in code.co_freevars])
    result = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__, result.__qualname__ = function.__kwdefaults__, function.__qualname__
    return result


@functools.lru_cache(maxsize=4096)
def _converted_code(code: CodeType, _filename: str) -> CodeType | None:
    """Compiles rewritten code. Code from two files can be equal, so the key has the file."""
    try:
        return compile_in_scope(_rewritten(code), code, [*code.co_freevars, RUNTIME])
    except UnconvertibleError as error:
        REASONS[code] = str(error)
    except (SyntaxError, RecursionError) as error:
        REASONS[code] = f"its rewritten form does not compile ({error})"
    return None


def _rewritten(code: CodeType) -> Definition:
    if code.co_flags & _ASYNCHRONOUS:
        raise UnconvertibleError("it is asynchronous")
    definition = find_definition(code)
    rewrite_function(definition.node, is_method="__class__" in code.co_freevars)
    return definition
