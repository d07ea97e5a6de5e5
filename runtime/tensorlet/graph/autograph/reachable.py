# SPDX-License-Identifier: Apache-2.0
"""Finds the places that code could change, given the objects that it can reach."""

from __future__ import annotations

import functools
import queue
import sys
import sysconfig
from collections import ChainMap, UserDict, UserList
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from tensorlet.graph.autograph.places import (
    CONTAINERS,
    Attributes,
    Cell,
    Contents,
    Elements,
    Item,
    Place,
    items_of,
)

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "<frozen ")
_OWN_PACKAGES = ("tensorlet", "numpy")
_PLAIN_RECORDS = (SimpleNamespace, UserDict, UserList, ChainMap)
_ATOMS = frozenset({bool, int, float, complex, str, bytes, type(None)})


def is_library_function(function: FunctionType) -> bool:
    """Whether a function belongs to tensorlet, numpy or the standard library."""
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    return package in _OWN_PACKAGES or _is_standard(function.__code__.co_filename)


@functools.lru_cache(maxsize=1024)
def _is_library_module(name: str) -> bool:
    filename = getattr(sys.modules.get(name), "__file__", None) or ""
    is_built_in = name in sys.builtin_module_names
    return is_built_in or name.partition(".")[0] in _OWN_PACKAGES or _is_standard(filename)


def _is_standard(filename: str) -> bool:
    return filename.startswith(_STANDARD_LIBRARY) and "-packages" not in filename


def is_users_class(kind: type) -> bool:
    """Whether a class's instances hold the program's state, and not a library's caches."""
    return issubclass(kind, _PLAIN_RECORDS) or not _is_library_module(str(kind.__module__))


def contents_of(value: Any, label: str) -> Place | None:
    """Returns the place that holds the items of a container or array; else `None`."""
    if isinstance(value, CONTAINERS):
        return Contents(label, value)
    if isinstance(value, queue.Queue):
        return Contents(label, value.queue)
    if isinstance(value, np.flatiter):
        value = value.base
    if isinstance(value, np.ndarray):
        while isinstance(value.base, np.ndarray):  # A write to a view changes its base.
            value = value.base
        return Elements(label, value)
    return None


def reachable_places(root: Any, label: str, seen: set[int] | None = None) -> Iterator[Place]:
    """Yields the places in and behind `root`, leaving out the objects whose ids are in `seen`."""
    seen = set() if seen is None else seen
    pending = [(root, label)]
    while pending:
        value, label = pending.pop()
        if id(value) in seen or isinstance(value, ModuleType):
            continue
        seen.add(id(value))
        places = list(_places_in(value, label))
        yield from places
        children = [*_parts(value, label), *[x for place in places for x in _values_in(place)]]
        pending += children


def _places_in(value: Any, label: str) -> Iterator[Place]:
    if contents := contents_of(value, label):
        yield contents
    if isinstance(value, FunctionType):
        yield from map(Cell, value.__code__.co_freevars, value.__closure__ or ())
        if not is_library_function(value):
            yield from (Item(name, value.__globals__, name) for name in _names(value.__code__))
    elif is_users_class(value if isinstance(value, type) else type(value)):
        yield Attributes(label, value)


def _names(code: CodeType) -> set[str]:
    inner = [_names(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


def _parts(value: Any, label: str) -> list[tuple[Any, str]]:
    """Returns what an object holds that cannot be replaced, though it may itself change."""
    if isinstance(value, tuple):
        return _items(value, label)
    if isinstance(value, MethodType):
        return [(value.__self__, label), (value.__func__, label)]
    if isinstance(value, functools.partial):
        return [(value.func, label), (value.args, label), (value.keywords, label)]
    if isinstance(value, FunctionType):
        return [(value.__defaults__, label)]
    return [(type(value), type(value).__name__)] if is_users_class(type(value)) else []


def _values_in(place: Place) -> list[tuple[Any, str]]:
    if isinstance(place, Attributes):
        return [(value, f"{place.label}.{name}") for name, value in place.get().items()]
    if isinstance(place, Contents):
        return _items(place.get(), place.label)
    return [] if isinstance(place, Elements) else [(place.get(), place.label)]


def _items(container: Any, label: str) -> list[tuple[Any, str]]:
    pairs = items_of(container).items()
    return [(item, f"{label}[{index!r}]") for index, item in pairs if type(item) not in _ATOMS]
