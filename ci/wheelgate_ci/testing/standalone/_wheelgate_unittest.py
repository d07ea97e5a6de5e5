# SPDX-License-Identifier: Apache-2.0
"""Reports each test of a unittest run as a line of JSON, as our pytest plugin does.

It listens to the runner's result object, so it works with any runner built on unittest, Django's
included, whatever that runner prints or exits with.
"""

from __future__ import annotations

import collections
import json
import os
import sys
import time
import traceback
import unittest
from typing import Any

#: Names the file of events. It is unset during a run, for the processes that tests start.
EVENTS = "_WHEELGATE_UNITTEST"
_OUTCOMES = {
    "addSuccess": "passed",
    "addExpectedFailure": "passed",
    "addSkip": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
}


def install() -> None:
    path, pid = os.environ[EVENTS], os.getpid()
    # Opened now, because tests may patch `open`.
    listener = _Listener(os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)))
    initialise = unittest.TestResult.__init__

    def __init__(result: unittest.TestResult, *args: Any, **options: Any) -> None:
        initialise(result, *args, **options)
        # A result that a test makes, or a worker of a parallel run, is not the run's own.
        if (
            os.getpid() == pid
            and not listener.current
            and (listener.active or EVENTS in os.environ)
        ):
            listener.attach(result, path)

    unittest.TestResult.__init__ = __init__  # type: ignore[method-assign, assignment]


class _Listener:
    def __init__(self, events: int) -> None:
        self._events = events
        self._write, self._clock = os.write, time.perf_counter
        self._encode = json.JSONEncoder().encode
        self._seen: collections.Counter[str] = collections.Counter()
        self._began = 0.0
        self._depth = 0
        #: The last test of which an outcome was heard.
        self._last = ""
        #: Whether a runner has made its result, and has not ended.
        self.active = False
        #: The test that is running, and its name.
        self.current: tuple[object, str] | None = None

    def attach(self, result: unittest.TestResult, path: str) -> None:
        self.active = True
        os.environ.pop(EVENTS, None)
        self._emit("began", prefix=sys.prefix)
        for method in ("startTest", "stopTest", "addSubTest", "stopTestRun", *_OUTCOMES):
            setattr(result, method, self._listening(method, getattr(result, method), path))

    def _listening(self, method: str, original: Any, path: str) -> Any:
        def call(*args: Any, **options: Any) -> Any:
            # A result may pass the call on, to itself or to another that we listen to.
            if not self._depth:
                self._hear(method, [*args, *options.values()], path)
            self._depth += 1
            try:
                return original(*args, **options)
            finally:
                self._depth -= 1

        return call

    def _hear(self, method: str, args: list[Any], path: str) -> None:
        if method == "stopTestRun":
            self.active = False
            os.environ[EVENTS] = path
        elif method == "startTest":
            self.current, self._began = (args[0], self._unique(args[0].id())), self._clock()
            self._emit("start", test=self.current[1])
        elif method == "stopTest":
            if self.current and self._last != self.current[1]:
                self._phase(args[0], "call", "failed", "it was interrupted")
            self._phase(args[0], "teardown", "passed", seconds=self._clock() - self._began)
            self.current = None
        elif method == "addSubTest":
            self._phase(args[0], "call", "failed" if args[2] else "passed", _cause(args[2]))
        elif method == "addUnexpectedSuccess":
            self._phase(args[0], "call", "failed", "it passed, and was expected to fail")
        else:
            cause = _cause(args[1]) if _OUTCOMES[method] == "failed" else ""
            self._phase(args[0], "call", _OUTCOMES[method], cause)

    def _unique(self, name: str) -> str:
        """A suite may run a test twice, as with and without an accelerator."""
        self._seen[name] += 1
        return name if self._seen[name] == 1 else f"{name}[{self._seen[name]}]"

    def _phase(
        self, test: Any, when: str, outcome: str, message: str = "", seconds: float = 0.0
    ) -> None:
        name = self.current[1] if self.current else test.id()
        self._last = name
        # A skipped subtest is reported as an object of its own, and skips nothing else.
        subtest = outcome == "skipped" and bool(self.current and self.current[0] is not test)
        facts = {"when": when, "outcome": outcome, "seconds": seconds, "message": message}
        self._emit("phase", test=name, subtest=subtest, **facts)

    def _emit(self, event: str, **facts: object) -> None:
        self._write(self._events, self._encode({"event": event, **facts}).encode() + b"\n")


def _cause(error: Any) -> str:
    if not isinstance(error, tuple):
        return str(error or "")
    lines = "".join(traceback.format_exception_only(*error[:2])).strip().splitlines()
    # For a module that cannot be imported, the message holds a traceback that ends with the cause.
    return "\n".join([lines[0], lines[-1]] if "Failed to import" in lines[0] else lines)
