# SPDX-License-Identifier: Apache-2.0
"""`Module`: a named object that finds the variables in its attributes."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any, Callable

from tensorlet.core import nest
from tensorlet.core.context import name_scope, thread
from tensorlet.ops.variable import Variable


class Module:
    """The base class of layers and models.

    Variables and other modules are found in attributes, also inside lists, tuples and mappings.
    """

    # A checkpoint sets this to restore variables that do not exist yet.
    _on_new_attribute: Callable[[str, Any], None] | None = None

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = _snake_case(type(self).__name__)
        elif not name.isidentifier():
            raise ValueError(f"A module's name must be a Python identifier, not {name!r}")
        self._name = name
        self._scope_name = f"{thread.context.name_scope}{name}/"

    def __setattr__(self, name: str, value: Any) -> None:
        if self._on_new_attribute is not None:
            self._on_new_attribute(name, value)
        super().__setattr__(name, value)

    def _attributes(self) -> Any:
        return vars(self)

    @property
    def name(self) -> str:
        return self._name

    @property
    def name_scope(self) -> name_scope:
        return name_scope(self._scope_name)

    @property
    def variables(self) -> Sequence[Variable]:
        """This module's variables by attribute name, then those of its submodules."""
        return tuple(leaf for leaf in _walk(self, {id(self)}) if isinstance(leaf, Variable))

    @property
    def trainable_variables(self) -> Sequence[Variable]:
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def non_trainable_variables(self) -> Sequence[Variable]:
        return tuple(variable for variable in self.variables if not variable.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        """Every module that can be reached from this one."""
        return tuple(leaf for leaf in _walk(self, {id(self)}) if isinstance(leaf, Module))

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorator that runs a method inside its module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return scoped


def _walk(module: Module, seen: set[int]) -> Iterator[Variable | Module]:
    """Each variable and module once, though they be shared or refer to each other."""
    submodules = []
    for leaf in leaves(module._attributes(), set()):
        if isinstance(leaf, (Variable, Module)) and id(leaf) not in seen:
            seen.add(id(leaf))
            yield leaf
            if isinstance(leaf, Module):
                submodules.append(leaf)
    for submodule in submodules:
        yield from _walk(submodule, seen)


def leaves(value: Any, entered: set[int]) -> Iterator[Any]:
    """Like `nest.flatten`, but for any attribute: also one that contains itself."""
    if not nest.is_nested(value):
        yield value
    elif id(value) not in entered:
        entered.add(id(value))
        try:
            children = nest.children(value)
        except TypeError:  # Keys that cannot be sorted keep the order in which they were added.
            children = list(value.items())
        for _, child in children:
            yield from leaves(child, entered)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()
