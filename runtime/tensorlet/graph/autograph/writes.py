# SPDX-License-Identifier: Apache-2.0
"""The hooks through which converted code reports what it is about to change.

Assignments say exactly which place they write. Code that is not converted, such as `list.append`
or a generator, says nothing, so everything that it could change is recorded before it is called.
"""

from __future__ import annotations

import inspect
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import BuiltinMethodType, MemberDescriptorType, ModuleType
from typing import Any

from tensorlet.core.errors import OperatorNotAllowedInGraphError
from tensorlet.core.tensor import Operand
from tensorlet.graph.autograph import journal
from tensorlet.graph.autograph.journal import block_journals, function_journal, open_journals
from tensorlet.graph.autograph.places import Attribute, Attributes, Getter, Item, Place
from tensorlet.graph.autograph.reachable import contents_of, is_users_class, reachable_places
from tensorlet.graph.control_flow.python_values import guarded_text
from tensorlet.graph.control_flow.stream import Stream
from tensorlet.graph.control_flow.tensor_array import TensorArray, dropped_write
from tensorlet.graph.ir.graphdef import assigns
from tensorlet.graph.ir.origin import user_line
from tensorlet.graph.tracing.graph import current_graph


class Target:
    """Stands for `owner` in `owner.name = value`, `owner[key] += value` and the like."""

    __slots__ = ("_pair",)

    def __init__(self, owner: Any, label: str) -> None:
        object.__setattr__(self, "_pair", (owner, label))

    def __getattribute__(self, name: str) -> Any:
        owner, label = _pair(self)  # Only `+=` and its kind read a target, to change it in place.
        return changing(getattr(owner, name), f"{label}.{name}")

    def __getitem__(self, key: Any) -> Any:
        owner, label = _pair(self)
        return changing(changing(owner, label)[key], f"{label}[...]")

    def __setattr__(self, name: str, value: Any) -> None:
        _record_attribute(*_pair(self), name)
        setattr(_pair(self)[0], name, value)

    def __delattr__(self, name: str) -> None:
        _record_attribute(*_pair(self), name)
        delattr(_pair(self)[0], name)

    def __setitem__(self, key: Any, value: Any) -> None:
        changing(*_pair(self))[key] = value

    def __delitem__(self, key: Any) -> None:
        del changing(*_pair(self))[key]


def _pair(target: Target) -> tuple[Any, str]:
    pair: tuple[Any, str] = object.__getattribute__(target, "_pair")
    return pair


def _record_attribute(owner: Any, label: str, name: str) -> None:
    declared = inspect.getattr_static(type(owner), name, None)
    if isinstance(owner, ModuleType):
        journal.record(Item(f"{label}.{name}", vars(owner), name))
    elif hasattr(declared, "__set__") and not isinstance(declared, MemberDescriptorType):
        journal.record(Attributes(label, owner))
        changing(owner, label)
    else:
        journal.record(Attribute(label, owner, name))
        setter = next(base for base in type(owner).__mro__ if "__setattr__" in vars(base))
        if setter.__module__ != "types" and is_users_class(setter):
            changing(owner, label)


def new(box: list[Any]) -> Any:
    """Returns the value of an expression that may have made an object. It is given in a list."""
    if isinstance(box[0], Operand):
        return box[0]
    journal.mark_if_new(box)
    return guarded_text(box[0])


def changing(value: Any, label: str) -> Any:
    """Returns `value`, on which Python is about to call a method that is not converted."""
    if isinstance(value, Operand) or not open_journals():
        return value
    if is_users_class(type(value)):
        record_reachable(value, label)
    else:
        record_contents(value, label)
    return value


def record_contents(value: Any, label: str) -> None:
    """Records the items of `value`, if it is a container or an array."""
    if isinstance(value, BuiltinMethodType):  # Such as `items.append`, given as a callback.
        value = value.__self__
    if place := contents_of(value, label):
        journal.record(place)


def record_reachable(value: Any, label: str) -> None:
    """Records every place that the user's own code could reach from `value`."""
    for each in open_journals():
        for place in reachable_places(value, label, each.explored):
            each.record(place)
        each.explored -= each.born  # A new object may be given an old one at any time.


def record_variables(*variables: Place) -> None:
    """Starts a function that assigns these global or enclosing variables."""
    for place in variables:
        journal.record(place)


def made_here(getter: Getter) -> None:
    """Notes that the variables that a lambda reads belong to the call that has just begun."""
    for each in open_journals():
        each.born.update(map(id, getter.__closure__ or ()))


def is_python_iterator(value: Any) -> bool:
    """Whether a value is an iterator other than a dataset's. Files are taken to be for output."""
    return isinstance(value, Iterator) and not isinstance(value, (Stream, io.IOBase))


def advancing(items: Any) -> Any:
    """Returns `items`, unless it is a Python iterator whose position a tensor would decide."""
    if not is_python_iterator(items):
        return items
    journals = block_journals()
    if id(items) in function_journal().overrun or (journals and id(items) not in journals[-1].born):
        raise OperatorNotAllowedInGraphError(
            f"A tensor decides how far this {type(items).__name__} advances, but Python iterators "
            "advance only while tracing. Use a tf.data.Dataset, or index a tensor.\n"
            f"  at {user_line()}"
        )
    return items


def discarded(result: Any) -> None:
    """Takes the result of a call that is a statement of its own."""
    if isinstance(result, TensorArray) and result._written and open_journals():
        raise dropped_write()


def watched(function: Callable[..., Any], name: str) -> Any:
    """Wraps the user's own function that is not converted, and records all that it can reach."""
    record_reachable(function, name)
    return calling(function, record_reachable, name)


def calling(function: Callable[..., Any], note: Callable[[Any, str], object], name: str) -> Any:
    """Wraps a function that is not converted, so that `note` is told of each argument."""

    def call(*args: Any, **kwargs: Any) -> Any:
        for argument in (*args, *kwargs.values()):
            note(advancing(argument), f"an argument of {name}")
        return function(*args, **kwargs)

    return call


@contextmanager
def python_branch() -> Iterator[None]:
    """Surrounds a branch that Python chose, which may be how a layer builds itself on first use.

    If the branch stores a new variable or module, it runs once in the life of the program. What
    it wrote then simply stays, even though it ran inside a statement that a tensor decides.
    """
    journals, graph = block_journals(), current_graph()
    starts, nodes = list(map(len, journals)), graph.operation_count() if graph else 0
    yield
    if graph and journals and journals[-1].initialisers(starts[-1]):
        if any(assigns(op.node_def) for op in graph.get_operations()[nodes:]):
            raise assignment_beside_creation()
        for each, start in zip(journals, starts):
            each.forget(each.keys_from(start))


def assignment_beside_creation() -> ValueError:
    return ValueError(
        "Code that makes a variable on first use also assigns to one, and here it cannot be run "
        "exactly once. Pass the value as the variable's initial value, or assign under "
        f"tf.init_scope().\n  at {user_line()}"
    )
