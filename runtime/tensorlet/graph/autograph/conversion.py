# SPDX-License-Identifier: Apache-2.0
"""Converts a function, and through it each function that it calls."""

from __future__ import annotations

import ast
import functools
import inspect
import sysconfig
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any, TypeVar, cast

from tensorlet.autodiff.custom import custom_gradient
from tensorlet.core import nest
from tensorlet.core.context import executing_eagerly
from tensorlet.graph.autograph import operators, places
from tensorlet.graph.autograph.flow import Flow
from tensorlet.graph.autograph.overloads import OVERLOADS
from tensorlet.graph.autograph.source import (
    Definition,
    UnconvertibleError,
    compile_in_scope,
    find_definition,
)
from tensorlet.graph.autograph.statements import rewrite_function
from tensorlet.graph.control_flow import conditional, functional
from tensorlet.graph.tracing.unconverted import REASONS, RUNTIME, is_converted

_F = TypeVar("_F", bound=Callable[..., Any])

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "<frozen ")
_NEVER_CONVERTED = ("tensorlet", "numpy")
_CUSTOM_GRADIENT = custom_gradient(abs).__code__
_ASYNCHRONOUS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_CALL_THEIR_ARGUMENTS = {
    id(function)
    for function in (
        conditional.cond,
        conditional.switch_case,
        functional.map_fn,
        functional.scan,
        functional.while_loop,
        functools.reduce,
        map,
        nest.map_structure,
    )
}


def converted(target: Any) -> Any:
    """What to call in place of `target`; the same thing, unless it is the user's Python code."""
    if executing_eagerly():
        return target
    if id(target) in _CALL_THEIR_ARGUMENTS:
        return functools.partial(_call_with_converted_arguments, target)
    return OVERLOADS.get(id(target)) or to_graph(target)


def to_graph(
    entity: Any, recursive: bool = True, experimental_optional_features: Any = None
) -> Any:
    """A callable that behaves as `entity` does, and stages its control flow on tensors."""
    if isinstance(entity, FunctionType):
        if entity.__code__ is _CUSTOM_GRADIENT:
            return custom_gradient(to_graph(vars(entity)["__wrapped__"]))
        return _converted_function(entity)
    if isinstance(entity, MethodType):
        return MethodType(to_graph(entity.__func__), entity.__self__)
    if type(entity) is functools.partial:
        return functools.partial(to_graph(entity.func), *entity.args, **entity.keywords)
    call = inspect.getattr_static(type(entity), "__call__", None)
    return MethodType(to_graph(call), entity) if isinstance(call, FunctionType) else entity


def to_code(entity: Any, recursive: bool = True, experimental_optional_features: Any = None) -> str:
    """The source of the function that AutoGraph makes of `entity`."""
    function = getattr(entity, "python_function", entity)
    try:
        definition = _rewritten(getattr(function, "__func__", function).__code__)
    except UnconvertibleError as error:
        raise ValueError(f"AutoGraph cannot convert {entity!r} because {error}") from None
    return ast.unparse(ast.fix_missing_locations(definition.node))


def do_not_convert(func: _F | None = None) -> _F:
    """Decorator that keeps AutoGraph out of a function, and out of those that it calls."""
    if func is None:
        return cast(_F, do_not_convert)

    @functools.wraps(func)
    def unconverted(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **kwargs)

    return cast(_F, unconverted)


def _call_with_converted_arguments(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    def convert(argument: Any) -> Any:
        return to_graph(argument) if isinstance(argument, (FunctionType, MethodType)) else argument

    return function(*map(convert, args), **{key: convert(value) for key, value in kwargs.items()})


def _converted_function(function: FunctionType) -> FunctionType:
    original = function.__code__
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    if package in _NEVER_CONVERTED or is_converted(original) or _is_standard(original.co_filename):
        return function
    code = _converted_code(original, original.co_filename)
    if code is None:
        return function
    cells = {RUNTIME: _RUNTIME, **dict(zip(original.co_freevars, function.__closure__ or ()))}
    closure = tuple([cells[name] for name in code.co_freevars])
    result = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__, result.__qualname__ = function.__kwdefaults__, function.__qualname__
    return result


def _is_standard(filename: str) -> bool:
    return filename.startswith(_STANDARD_LIBRARY) and "-packages" not in filename


@functools.lru_cache(maxsize=4096)
def _converted_code(code: CodeType, _filename: str) -> CodeType | None:
    """Code objects from different files can be equal, so the file's name is part of the key."""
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


_RUNTIME = CellType(
    SimpleNamespace(
        Attribute=places.Attribute,
        Contents=places.Contents,
        Flow=Flow,
        Name=places.Name,
        Watched=places.Watched,
        and_=operators.and_,
        asserted=operators.asserted,
        converted=converted,
        if_exp=operators.if_exp,
        not_=operators.not_,
        or_=operators.or_,
        truth=operators.truth,
    )
)
