# SPDX-License-Identifier: Apache-2.0
"""Per-thread state, and the protocols through which graphs, devices and tapes plug in."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Callable, Protocol

from tensorlet.core.registry import Differentiable, OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.tensor import Tensor


class Executor(Protocol):
    """Something that takes ops in place of their numpy kernels: a graph or a device."""

    def execute(self, op: OpDef, inputs: Sequence[Tensor], attrs: Attrs, name: str | None) -> Any:
        """A new tensor, or a tuple of them unless `op.single_output`."""


class Tracer(Executor, Protocol):
    """An executor that adds ops to a graph."""

    def unique_name(self, name: str) -> str:
        """`name` under the present name scope, numbered if it is taken."""


class Recorder(Protocol):
    """Something that is told of each op after it ran: a tape or a forward accumulator."""

    def record(
        self, op: Differentiable, inputs: Sequence[Tensor], outputs: Sequence[Tensor], attrs: Attrs
    ) -> None: ...

    def tracks(self, tensor: Tensor) -> bool:
        """Whether an op on this tensor would be of interest."""

    def variable_accessed(self, variable: Any) -> None:
        """Called before a variable is read."""


class Context:
    """What one thread is in the middle of."""

    __slots__ = ("device", "graph", "name_scope", "recorders", "training", "variable_creators")

    def __init__(self) -> None:
        self.graph: Tracer | None = None
        self.device: Executor | None = None
        self.recorders: tuple[Recorder, ...] = ()  # Outermost first.
        self.variable_creators: tuple[Callable[..., Any], ...] = ()
        self.name_scope = ""  # Empty, or ends with a slash.
        self.training: Any = None  # What the enclosing layer was given as `training=`, if anything.


class _Thread(threading.local):
    def __init__(self) -> None:
        self.context = Context()


thread = _Thread()


@contextmanager
def scoped(**fields: Any) -> Iterator[None]:
    """Sets fields of this thread's context for the length of a `with` block."""
    context = thread.context
    saved = {field: getattr(context, field) for field in fields}
    for field, value in fields.items():
        setattr(context, field, value)
    try:
        yield
    finally:
        for field, value in saved.items():
            setattr(context, field, value)


def executing_eagerly() -> bool:
    """Whether ops run at once, rather than being added to a graph."""
    return thread.context.graph is None


def init_scope() -> AbstractContextManager[None]:
    """Runs a block eagerly and unrecorded, even while a function is being traced."""
    return scoped(graph=None, recorders=())


def variable_creator_scope(variable_creator: Callable[..., Any]) -> AbstractContextManager[None]:
    """Routes `Variable(...)` through `variable_creator(next_creator, **kwargs)`."""
    return scoped(variable_creators=(*thread.context.variable_creators, variable_creator))


class name_scope:
    """Prefixes the names of the variables and graph nodes that are made inside it."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError(f"The name of a name_scope must be a string, not {name!r}")
        self.name = name
        self._outer: list[str] = []

    def __enter__(self) -> str:
        context = thread.context
        self._outer.append(context.name_scope)
        is_absolute = not self.name or self.name.endswith("/")
        if is_absolute:
            context.name_scope = self.name
        elif context.graph is None:
            context.name_scope += self.name + "/"
        else:
            context.name_scope = context.graph.unique_name(self.name) + "/"
        return context.name_scope

    def __exit__(self, *_exception: object) -> None:
        thread.context.name_scope = self._outer.pop()
