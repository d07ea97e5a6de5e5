# SPDX-License-Identifier: Apache-2.0
"""`Flow`: runs the `if`, `while`, `for` and jumps of one call of a converted function."""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tensorlet.core.errors import OperatorNotAllowedInGraphError
from tensorlet.graph.autograph import operators
from tensorlet.graph.autograph.journal import block_journals, function_journal
from tensorlet.graph.autograph.loop_options import LoopOptions
from tensorlet.graph.autograph.places import variable
from tensorlet.graph.autograph.rows import has_rows, rows_of
from tensorlet.graph.autograph.staged_if import stage_if
from tensorlet.graph.autograph.staged_loop import StagedLoop
from tensorlet.graph.autograph.state import (
    Block,
    BlockVariables,
    CallState,
    Jumps,
    Places,
    is_staged,
)
from tensorlet.graph.autograph.writes import advancing, python_branch
from tensorlet.graph.control_flow.merging import MismatchError
from tensorlet.graph.ir.origin import user_line

MOST_UNROLLED = 1000
"""How many more items a Python sequence may have once a `break` or `return` depends on a tensor."""

Options = Callable[[], LoopOptions]


class Flow(CallState):
    """Each method does what Python would, unless a tensor is to decide."""

    def __enter__(self) -> Flow:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        explained = self.explained(error)
        if explained:
            raise explained from None

    def continue_(self) -> None:
        self.jumps = Jumps(True)

    def break_(self) -> None:
        self.jumps = Jumps(True, True)

    def return_(self, result: Any) -> None:
        self.jumps = Jumps(True, True, True, result)

    def result(self) -> Any:
        returned, result = self.jumps.returned, self.jumps.result
        if returned is False or result is None:
            return None
        if returned is not True:
            raise MismatchError(
                "This function returns a value on some paths and reaches its end on others, and "
                f"a tensor decides which. Return a value on every path.\n  at {user_line()}"
            )
        return result

    def if_(self, test: Any, then: Block, otherwise: Block, places: Places) -> None:
        if is_staged(test):
            stage_if(self, test, then, otherwise, places())
        elif block_journals():
            with python_branch():
                (then if test else otherwise)()
        else:
            (then if test else otherwise)()

    def unless(self, flag: Any, block: Block, places: Places) -> None:
        """Runs a block that no jump has skipped."""

        def skip() -> None:
            self.jumps = self.jumps.given(flag)

        def run() -> None:
            self.jumps = Jumps()
            block()

        self.if_(flag, skip, run, places)

    def unless_skipping(self, block: Block, places: Places) -> None:
        self.unless(self.jumps.skipping, block, places)

    def while_(
        self, test: Callable[[], Any], body: Block, places: Places, options: Options = LoopOptions
    ) -> Any:
        """Runs a `while` loop. Returns whether it was left early, which skips its `else`."""
        verdicts: list[Any] = []

        def decide() -> Any:
            verdicts[:] = [operators.truth(test())]
            return verdicts[0]

        def iteration(_count: Any = None) -> Any:
            self._iterate(body)
            return self._unless_leaving(decide, places)

        again = decide()
        while again is True:
            again = iteration()
        if again is not False:
            limits = options()
            StagedLoop(self, places(), iteration, limits).stage(again)
            is_endless = verdicts[0] is True and limits.maximum_iterations is None
            if is_endless and self.jumps.leaving is self.jumps.returned:
                self.return_(self.jumps.result)  # There was no other way out.
        return self._leave_loop()

    def for_(
        self,
        items: Any,
        body: Callable[[Any], object],
        places: Places,
        options: Options = LoopOptions,
    ) -> Any:
        if has_rows(items):
            rows = rows_of(items)

            def iteration(count: Any) -> Any:
                self._iterate(lambda: body(rows.at(count)))
                more, leaving = rows.has(count + 1), self.jumps.leaving
                return more if leaving is False else more & operators.not_(leaving)

            StagedLoop(self, places(), iteration, options()).stage(rows.has(0))
        else:
            self._unroll(iter(advancing(items)), body, places)
        return self._leave_loop()

    def _unroll(self, items: Iterator[Any], body: Callable[[Any], object], places: Places) -> None:
        for item in items:
            self._iterate(functools.partial(body, item))
            if self.jumps.leaving is not False:
                break
        if not is_staged(self.jumps.leaving):
            return
        remaining = list(itertools.islice(items, MOST_UNROLLED + 1))
        if len(remaining) > MOST_UNROLLED:
            raise OperatorNotAllowedInGraphError(
                "A tensor decides when this loop over a Python sequence ends, so every item needs "
                f"a branch of its own, and more than {MOST_UNROLLED} remain. Loop over a tensor, "
                f"such as tf.range(n), or use `while`.\n  at {user_line()}"
            )
        function_journal().overrun[id(items)] = items
        for item in remaining:
            iterate = functools.partial(self._iterate, functools.partial(body, item))
            self.unless(self.jumps.leaving, iterate, places)

    def _iterate(self, body: Block) -> None:
        body()
        self.jumps = self.jumps._replace(skipping=self.jumps.leaving)

    def _unless_leaving(self, decide: Callable[[], Any], places: Places) -> Any:
        again = False

        def test() -> None:
            nonlocal again
            again = decide()

        place = variable("the loop's test", lambda: again)
        self.unless(self.jumps.leaving, test, lambda: BlockVariables([*places().assigned, place]))
        return again

    def _leave_loop(self) -> Any:
        left, returned = self.jumps.leaving, self.jumps.returned
        self.jumps = Jumps(returned, returned, returned, self.jumps.result)
        return left

    def handle_exception(self) -> None:
        """Starts an `except` block. The exception cancels any jump that it interrupted."""
        self.__exit__(*sys.exc_info())
        self.jumps = Jumps()

    @contextmanager
    def jumps_suspended(self) -> Iterator[None]:
        """Surrounds a `finally` block, which runs whole whatever jump is under way."""
        pending, self.jumps = self.jumps, Jumps()
        yield
        self.jumps = pending
