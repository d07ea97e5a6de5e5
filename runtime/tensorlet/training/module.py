# SPDX-License-Identifier: Apache-2.0
"""`Module`: a named object that finds the variables in its attributes."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Callable, Protocol, TypeVar, cast

from tensorlet.core import nest
from tensorlet.core.context import name_scope, thread
from tensorlet.ops.variable import Variable

_Method = TypeVar("_Method", bound=Callable[..., Any])


class RestoreListener(Protocol):
    """What a checkpoint leaves on a module that had not made all its variables at the restore."""

    def before_assignment(self, name: str, value: Any) -> None:
        """Restores what is about to become an attribute."""

    def catch_up(self) -> None:
        """Restores what has been put into the module's lists and dicts."""

    def finish(self) -> None:
        """Checks that the module, which is now complete, matches the checkpoint."""


class Module:
    """The base class of layers and models.

    Variables and other modules are found in attributes, also inside lists, tuples and mappings.

    Args:
        name: A Python identifier. The default is the class's name in snake case.

    >>> class Line(tf.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.slope, self.offset = tf.Variable(2.0), tf.Variable(1.0)
    >>> [float(variable) for variable in Line().trainable_variables]
    [1.0, 2.0]
    """

    _restore_listener: RestoreListener | None = None

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = snake_case(type(self).__name__)
        elif not name.isidentifier():
            raise ValueError(f"A module's name must be a Python identifier, not {name!r}")
        self._name = name
        self._scope_name = f"{thread.context.name_scope}{name}/"

    def __setattr__(self, name: str, value: Any) -> None:
        if self._restore_listener is not None:
            self._restore_listener.before_assignment(name, value)
        super().__setattr__(name, value)

    def _attributes(self) -> Any:
        """Returns the structure in which to look for variables and submodules."""
        return vars(self)

    def _saved_attributes(self) -> Mapping[str, Any]:
        """Returns what a checkpoint looks at, by the names that it has there."""
        return vars(self)

    def _saved_attribute(self, name: str) -> Any:
        return vars(self).get(name)

    def _is_unbuilt(self, has_variables: bool) -> bool:
        """Returns whether this module may still have variables to make."""
        return not has_variables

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
        """The variables that an optimizer should update."""
        return tuple(variable for variable in self.variables if variable.trainable)

    @property
    def non_trainable_variables(self) -> Sequence[Variable]:
        return tuple(variable for variable in self.variables if not variable.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        """Every module that can be reached from this one."""
        return tuple(leaf for leaf in _walk(self, {id(self)}) if isinstance(leaf, Module))

    @classmethod
    def with_name_scope(cls, method: _Method) -> _Method:
        """Decorator that runs a method inside its module's name scope."""

        @functools.wraps(method)
        def scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return cast(_Method, scoped)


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


def leaves(value: Any, entered: set[int], sort_keys: bool = True) -> Iterator[Any]:
    """Like `nest.flatten`, but for any attribute: also one that contains itself."""
    if not nest.is_nested(value):
        yield value
    elif id(value) not in entered:
        entered.add(id(value))
        children = value.values() if isinstance(value, Mapping) else value
        if sort_keys:
            with contextlib.suppress(TypeError):  # Keys that cannot be sorted keep their order.
                children = [child for _, child in nest.children(value)]
        for child in children:
            yield from leaves(child, entered, sort_keys)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()
