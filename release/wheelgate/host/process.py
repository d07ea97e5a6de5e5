# SPDX-License-Identifier: Apache-2.0
"""The one process runner: no shell, captured output, a time limit, and nothing left running."""

from __future__ import annotations

import importlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Union

from wheelgate.errors import Refusal
from wheelgate.host import joblog
from wheelgate.host.relay import Relay

Argument = Union[str, "os.PathLike[str]"]
Receiver = Callable[[bytes], None]

_POLL_SECONDS = 0.1
_interrupted = threading.Event()


@dataclass(frozen=True)
class Completed:
    argv: tuple[str, ...]
    #: None if the program could not be started; negative for a signal.
    returncode: int | None
    stdout: bytes
    stderr: bytes
    seconds: float
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and not self.timed_out

    @property
    def text(self) -> str:
        """Standard output."""
        return self.stdout.decode(errors="replace")

    @property
    def output(self) -> str:
        """Standard output, then standard error."""
        return (self.stdout + self.stderr).decode(errors="replace")

    @property
    def outcome(self) -> str:
        """How the program ended, worded to follow its name."""
        if self.returncode is None:
            return "could not be started"
        if self.timed_out:
            return f"was stopped after {self.seconds:.0f} s"
        if self.returncode < 0:
            return f"was killed by signal {-self.returncode} ({signal.strsignal(-self.returncode)})"
        return f"exited with status {self.returncode}"

    def failure(self, what: str, lines: int = 20) -> str:
        """A message that says how `what` ended, with the end of its output."""
        return "\n".join([f"{what} {self.outcome}", *self.output.strip().splitlines()[-lines:]])

    def require(self, what: str, *, hint: str = "", rule: str | None = None) -> Completed:
        if not self.ok:
            raise Refusal(self.failure(what), hint=hint, rule=rule)
        return self


def run(
    argv: Sequence[Argument],
    *,
    step: str | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str | None] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
    trusted: bool = False,
    on_output: Receiver | None = None,
) -> Completed:
    """Run a program to its end. A failure, even to start, is a result and not an exception.

    `step` names the run in the job log; a query without one is not logged. `env` is laid over our
    own environment, and None removes a variable. `on_output` gets standard output as it arrives.

    All that the program started is ended with it. A `trusted` tool (git, twine) is not swept up
    after a normal end, and shares our terminal and process group: it can ask for a passphrase, and
    dies with the group.
    """
    words = tuple(os.fspath(word) for word in argv)
    environment = {k: v for k, v in {**os.environ, **(env or {})}.items() if v is not None}
    began = time.monotonic()
    # Files, not pipes: a grandchild that holds a pipe open would keep us reading for ever.
    with _Capture() as out, _Capture() as err, tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        try:
            child = _Child(words, cwd, environment, trusted, [given.fileno(), out.fd, err.fd])
        except OSError as error:
            done = Completed(words, None, b"", str(error).encode(), 0.0)
        else:
            with _forwarding(step, out, err, on_output) as forward:
                timed_out = child.wait(timeout, forward)
            seconds = time.monotonic() - began
            done = Completed(words, child.returncode, out.read(), err.read(), seconds, timed_out)
            if on_output and sys.platform == "win32":
                on_output(done.stdout)
    if step:
        output = done.output if done.ok else f"{done.output}[{done.outcome}]\n"
        joblog.record(
            step, ok=done.ok, seconds=done.seconds, command=shlex.join(words), output=output
        )
    if _interrupted.is_set():
        raise KeyboardInterrupt
    return done


@contextmanager
def ending_children_on_signals() -> Iterator[None]:
    """Turn Ctrl-C and termination into KeyboardInterrupt in every thread that runs a program."""

    def interrupt(number: int, frame: object) -> None:
        # A second signal must not cut the clean-up short.
        if not _interrupted.is_set():
            _interrupted.set()
            raise KeyboardInterrupt

    with ExitStack() as restore:
        restore.callback(_interrupted.clear)
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                under_nohup = name == "SIGHUP" and number and signal.getsignal(number)
                if number and not under_nohup:
                    restore.callback(signal.signal, number, signal.signal(number, interrupt))
        yield


@contextmanager
def despite_interruption() -> Iterator[None]:
    """Let a clean-up run programs after a signal."""
    interrupted = _interrupted.is_set()
    _interrupted.clear()
    try:
        yield
    finally:
        if interrupted:
            _interrupted.set()


class _Capture:
    """A nameless file that a child appends to while we read it."""

    def __enter__(self) -> _Capture:
        self._file = tempfile.TemporaryFile("a+b", buffering=0)
        self._forwarded: dict[Receiver, int] = {}
        self.fd = self._file.fileno()
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def read(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def forward(self, receiver: Receiver | None) -> None:
        """Give `receiver` what it has not had yet."""
        # Windows cannot read without moving the offset that the child shares, so it shows no
        # live output.
        if receiver and sys.platform != "win32":
            while chunk := os.pread(self.fd, 1 << 16, self._forwarded.setdefault(receiver, 0)):
                self._forwarded[receiver] += len(chunk)
                receiver(chunk)


@contextmanager
def _forwarding(
    step: str | None, out: _Capture, err: _Capture, on_output: Receiver | None
) -> Iterator[Callable[[], None]]:
    """Yields a function that passes new output on to whoever follows it."""
    relays = {out: Relay(step), err: Relay(step)}

    def forward() -> None:
        out.forward(on_output)
        for capture, relay in relays.items():
            if relay.is_due:
                capture.forward(relay)

    try:
        yield forward
    finally:
        for relay in relays.values():
            relay.finish()


class _Child:
    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path | None,
        env: dict[str, str],
        trusted: bool,
        streams: Sequence[int],
    ) -> None:
        if _interrupted.is_set():
            raise KeyboardInterrupt
        self._trusted = trusted
        # Inherited by every descendant, so it finds even those that left the process group.
        self._mark = f"_WHEELGATE_CHILD_{os.urandom(8).hex().upper()}"
        if sys.platform == "win32":
            # Windows would look for the program on our own PATH, and not on the child's.
            argv = [shutil.which(argv[0], path=env.get("PATH")) or argv[0], *argv[1:]]
        self._process = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**env, self._mark: "1"},
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            start_new_session=not trusted,
        )

    @property
    def returncode(self) -> int:
        return self._process.wait()

    def wait(self, timeout: float | None, tick: Callable[[], None]) -> bool:
        """Wait for the end, and say whether it was the time limit that brought it."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        # Popen.wait with a time-out sleeps in steps, which would slow every short command.
        waiter = threading.Thread(target=self._process.wait, daemon=True)
        try:
            waiter.start()
            if not self._trusted:
                # The sweep afterwards needs it, and while the child runs the import costs no time.
                importlib.import_module("psutil")
            while waiter.is_alive() and time.monotonic() < deadline and not _interrupted.is_set():
                waiter.join(_POLL_SECONDS)
                tick()
        finally:
            running = self._process.returncode is None
            if running or not self._trusted:
                self._end_tree(running)
        tick()
        return running and not _interrupted.is_set()

    def _end_tree(self, running: bool) -> None:
        import psutil

        family = []
        if running:
            with suppress(psutil.Error):
                family = psutil.Process(self._process.pid).children(recursive=True)
            self._process.kill()
        if not self._trusted and sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process in family or self._mark in process.environ():
                    process.kill()
