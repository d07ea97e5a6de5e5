# SPDX-License-Identifier: Apache-2.0
"""What one call of a converted function knows beyond its variables: its pending jumps."""

from __future__ import annotations

import copy
import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tensorlet.core.context import executing_eagerly
from tensorlet.core.tensor import Operand
from tensorlet.graph.autograph.places import Place, Wanted, same_items
from tensorlet.graph.control_flow.merging import Absent, Merger, MismatchError, Rebuild
from tensorlet.graph.ir.origin import Origin, extend_message, is_ours, user_line
from tensorlet.graph.tracing.graph import current_graph

Block = Callable[[], object]
Places = Callable[[], Sequence[Place]]


def is_staged(value: Any) -> bool:
    """Whether a condition is the graph's to decide, rather than Python's."""
    return isinstance(value, Operand) and not executing_eagerly()


class Jumps(NamedTuple):
    """Each flag is a bool or a tensor, and implies the one before it."""

    skipping: Any = False  # The rest of this iteration: after continue, break or return.
    leaving: Any = False  # The innermost loop: after break or return.
    returned: Any = False
    result: Any = Absent.UNWANTED

    def given(self, true: Any) -> Jumps:
        """The flags on a path where this tensor is known to be true."""
        return Jumps(*[flag is true or flag for flag in self[:3]], self.result)  # type: ignore[call-arg]

    def may_read(self) -> Wanted:
        """Which ways of carrying on are open."""
        if self.returned is True:
            return Wanted.AFTER_RETURN
        wanted = Wanted.AFTER_RETURN
        if self.skipping is not True:
            wanted |= Wanted.AFTER
        if self.skipping is not self.returned:
            wanted |= Wanted.AFTER_JUMP
        return wanted


class Seen:
    """A value at the end of a path. A list or dict is copied, since the next path may change it."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self._copy = copy.copy(value) if isinstance(value, (list, dict)) else value

    def join(self, other: Seen, merger: Merger) -> Rebuild:
        if self.value is other.value:
            return lambda _: self.value
        return merger.merge(self._as_it_was(), other._as_it_was())

    def _as_it_was(self) -> Any:
        return self.value if same_items(self.value, self._copy) else self._copy


class State:
    def __init__(self) -> None:
        self.jumps = Jumps()
        self.lost: dict[str, str] = {}
        """Why each variable that has no single value was unbound, in case it is read."""

    def join(self, place: Place, first: Seen, second: Seen, merger: Merger) -> Rebuild:
        """The value of a place after two paths."""
        if Absent.UNDEFINED is not first.value and Absent.UNDEFINED is not second.value:
            self.lost.pop(place.label, None)
        try:
            return first.join(second, merger)
        except MismatchError as error:
            message = _mismatch(f"`{place.label}`", error)
            if Wanted.BY_OTHERS in place.wanted:
                raise MismatchError(message) from None
            self.lost.setdefault(place.label, message)
            return lambda _: Absent.UNDEFINED

    def explained(self, error: BaseException | None) -> MismatchError | None:
        """The real cause of a `NameError` that comes of reading a lost variable."""
        name = re.search(r"variable '(\w+)'", str(error)) if isinstance(error, NameError) else None
        if error is None or name is None or name[1] not in self.lost:
            return None
        return MismatchError(f"{self.lost[name[1]]}\n  read at {_raised_at(error)}")


def join_jumps(
    first: Jumps, second: Jumps, results: tuple[Seen, Seen], merger: Merger
) -> Callable[[Sequence[Any]], Jumps]:
    flags = list(map(merger.merge, first[:3], second[:3]))
    try:
        result = results[0].join(results[1], merger)
    except MismatchError as error:
        raise MismatchError(_mismatch("The return value", error)) from None
    return lambda chosen: Jumps(*[part(chosen) for part in (*flags, result)])


def _mismatch(what: str, error: MismatchError) -> str:
    return (
        f"{what} {error} through a statement that depends on a tensor. It must have one "
        f"structure and dtype on every path.\n  at {user_line()}"
    )


@contextmanager
def staging() -> Iterator[None]:
    """Surrounds a statement that depends on a tensor, and that an error would leave half traced."""
    graph, statement = current_graph(), user_line()
    try:
        yield
    except Exception as error:
        if not is_ours(_raised_at(error).filename) and not hasattr(error, "_staged_at"):
            vars(error)["_staged_at"] = statement
            extend_message(
                error,
                f"raised at {_raised_at(error)}\n  while tracing {statement}\n  That depends on a "
                "tensor, so every path through it is traced, whatever the tensor's value. To fail "
                "only for some values, use `assert` or tf.Assert.",
            )
        if graph is not None:
            graph.failure = error
        raise


def _raised_at(error: BaseException) -> Origin:
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return Origin(frame.f_code.co_filename, line)
