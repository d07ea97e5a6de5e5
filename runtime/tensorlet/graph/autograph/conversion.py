# SPDX-License-Identifier: Apache-2.0
"""Decides what converted code really calls: the user's functions are converted in turn."""

from __future__ import annotations

import collections
import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, TypeVar, cast

from tensorlet.autodiff.custom import custom_gradient
from tensorlet.core import nest
from tensorlet.core.context import executing_eagerly
from tensorlet.core.tensor import Operand
from tensorlet.graph.autograph import operators, places, writes
from tensorlet.graph.autograph.flow import Flow
from tensorlet.graph.autograph.journal import function_journal, mark_born, open_journals
from tensorlet.graph.autograph.overloads import OVERLOADS
from tensorlet.graph.autograph.reachable import is_library_function, is_users_class
from tensorlet.graph.autograph.rewriting import refuse_features, rewritten_function
from tensorlet.graph.autograph.state import BlockVariables, without_writes
from tensorlet.graph.control_flow import conditional, functional, row_loops
from tensorlet.graph.ir.origin import is_ours
from tensorlet.graph.tracing.unconverted import is_converted

_F = TypeVar("_F", bound=Callable[..., Any])

_CUSTOM_GRADIENT = custom_gradient(abs).__code__
_TRACE_THEIR_ARGUMENTS = {
    id(function)
    for function in (
        conditional.case,
        conditional.cond,
        conditional.switch_case,
        row_loops.foldl,
        row_loops.foldr,
        row_loops.map_fn,
        row_loops.scan,
        functional.while_loop,
    )
}
_CALL_THEIR_ARGUMENTS = {id(each) for each in (functools.reduce, filter, map, nest.map_structure)}
_TAKE_LISTS_OF_BRANCHES = (conditional.case, conditional.switch_case)
# These change nothing, and some read their caller's frame, which a wrapper would hide.
_LEFT_ALONE = {
    id(each)
    for each in (
        *(super, globals, locals, vars, dir, eval, exec, print, id, repr, callable),
        *(collections.namedtuple, warnings.warn, sys._getframe, inspect.currentframe),
    )
}


def converted(target: Any, receiver: str = "") -> Any:
    """Returns what converted code calls in place of `target`.

    That is the converted form of the user's Python code. Anything else runs as it is, once the
    journals know what it could change. `receiver` names the object of a method, for messages.
    """
    if target is print and function_journal().is_probe:
        return lambda *_args, **_options: None
    if executing_eagerly() or id(target) in _LEFT_ALONE:
        return target
    if id(target) in _TRACE_THEIR_ARGUMENTS:
        return functools.partial(without_writes, _with_converted_arguments(target))
    if id(target) in _CALL_THEIR_ARGUMENTS:
        return _with_converted_arguments(target)
    if id(target) in OVERLOADS:
        return OVERLOADS[id(target)]
    if type(target) is FunctionType and is_ours(target.__code__.co_filename) and not vars(target):
        return target  # An op, which is what most calls are.
    if type(target) is functools.partial:
        return functools.partial(converted(target.func), *target.args, **target.keywords)
    if _has_plain_constructor(target):
        return functools.partial(_construct, target)
    return _converted_or_watched(target, receiver)


def converted_callback(function: _F) -> _F:
    """Returns the user's `function` as library code should call it, such as a layer's `call`.

    It is converted if the code that called the library was.
    """
    return cast(_F, converted(function)) if function_journal().converts else function


def reading(owner: Any, name: str) -> Any:
    """Returns what to read `name` from: `owner`, unless the user's own code computes the value."""
    if isinstance(owner, (Operand, ModuleType)) or not open_journals():
        return owner
    found = next((vars(x)[name] for x in type(owner).__mro__ if name in vars(x)), None)
    if name == "__getitem__":
        if isinstance(owner, dict) and hasattr(owner, "__missing__"):
            writes.record_contents(owner, f"a {type(owner).__name__}")
        if _is_users_function(found):
            return _Subscriptable(functools.partial(converted(found), owner))
    getter = found.fget if type(found) is property else None
    if _is_users_function(getter) and not hasattr(type(owner), "__getattr__"):
        return SimpleNamespace(**{name: converted(getter)(owner)})
    return owner


def _is_users_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and not is_library_function(value)


class _Subscriptable:
    def __init__(self, get_item: Callable[[Any], Any]) -> None:
        self._get_item = get_item

    def __getitem__(self, key: Any) -> Any:
        return self._get_item(key)


def _converted_or_watched(target: Any, receiver: str) -> Any:
    result = to_graph(target)
    function = getattr(result, "__func__", result)
    name = getattr(target, "__name__", type(target).__name__)
    if isinstance(function, FunctionType):
        if is_converted(function.__code__) or function.__code__ is _CUSTOM_GRADIENT:
            return result
        if _is_users_function(inspect.unwrap(function)):
            return writes.watched(result, receiver or name)
        if is_ours(function.__code__.co_filename):
            return result
    writes.changing(writes.advancing(getattr(target, "__self__", None)), receiver or name)
    if name in ("__setattr__", "__delattr__"):
        return writes.calling(result, writes.record_reachable, name)
    return writes.calling(result, writes.record_contents, name)


def _has_plain_constructor(target: Any) -> bool:
    return (
        isinstance(target, type)
        and type(target).__call__ is type.__call__
        and inspect.getattr_static(target, "__new__") is vars(object)["__new__"]
        and isinstance(inspect.getattr_static(target, "__init__"), FunctionType)
        and is_users_class(target)
    )


def _construct(kind: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Does what calling a class does, with its `__init__` converted."""
    instance = object.__new__(kind)
    mark_born(instance)
    converted(instance.__init__)(*args, **kwargs)
    mark_born(instance)  # Again, for what an `__init__` that is not converted has put in it.
    return instance


def to_graph(
    entity: Any, recursive: bool = True, experimental_optional_features: Any = None
) -> Any:
    """Returns a callable that behaves as `entity` does, and stages its control flow on tensors."""
    refuse_features(experimental_optional_features)
    if not recursive:
        raise ValueError(
            "AutoGraph always converts the functions that are called. Keep it out of one with "
            "tf.autograph.experimental.do_not_convert"
        )
    if isinstance(entity, FunctionType):
        if entity.__code__ is _CUSTOM_GRADIENT:
            return custom_gradient(to_graph(vars(entity)["__wrapped__"]))
        return rewritten_function(entity, _RUNTIME)
    if isinstance(entity, MethodType):
        return MethodType(to_graph(entity.__func__), entity.__self__)
    if type(entity) is functools.partial:
        return functools.partial(to_graph(entity.func), *entity.args, **entity.keywords)
    call = inspect.getattr_static(type(entity), "__call__", None)
    return MethodType(to_graph(call), entity) if isinstance(call, FunctionType) else entity


def do_not_convert(func: _F | None = None) -> _F:
    """Decorates a function so that AutoGraph converts neither it nor those that it calls."""
    if func is None:
        return cast(_F, do_not_convert)

    @functools.wraps(func)
    def unconverted(*args: Any, **kwargs: Any) -> Any:
        return func(*args, **kwargs)

    return cast(_F, unconverted)


def _with_converted_arguments(function: Any) -> Callable[..., Any]:
    def convert(argument: Any) -> Any:
        if type(argument) in (list, tuple, dict) and function in _TAKE_LISTS_OF_BRANCHES:
            return nest.map_structure(convert, argument)
        if isinstance(argument, (FunctionType, MethodType, BuiltinMethodType, functools.partial)):
            return converted(argument)
        return writes.advancing(argument)

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*map(convert, args), **{key: convert(x) for key, x in kwargs.items()})

    return call


# All that converted code can call, as attributes of the name in `RUNTIME`.
_HOOKS: list[Any] = [
    *(BlockVariables, Flow, converted, reading, mark_born, places.variable, operators.matched),
    *(operators.and_, operators.or_, operators.not_, operators.if_exp, operators.truth),
    *(operators.is_, operators.is_not, operators.in_, operators.not_in, operators.asserted),
    *(writes.Target, writes.advancing, writes.changing, writes.discarded),
    *(writes.new, writes.made_here, writes.record_variables),
]
_RUNTIME = CellType(SimpleNamespace(**{hook.__name__: hook for hook in _HOOKS}))
