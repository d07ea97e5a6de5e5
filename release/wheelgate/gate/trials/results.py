# SPDX-License-Identifier: Apache-2.0
"""What was tried with a wheel, and what came of it, as plain data."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from packaging.requirements import Requirement

from wheelgate.gate.code.program import Program
from wheelgate.gate.policy import Policy
from wheelgate.scanning import stdlib

Kind = Literal["module", "exports", "script", "plugin", "smoke"]
#: How a process ended before it could report.
Ending = Literal["crash", "exit", "hang"]


class Target(NamedTuple):
    """Something to load: a module or its `__all__`, an entry point, or the smoke script."""

    kind: Kind
    #: The module's name, `module:object`, or the smoke script's path.
    name: str
    #: Whether the wheel is of no use without it. Such a target gets a process of its own.
    essential: bool = False

    @property
    def module(self) -> str:
        return "" if self.kind == "smoke" else self.name.partition(":")[0]

    def __str__(self) -> str:
        verb = {"module": "import", "smoke": "running"}.get(self.kind, "loading")
        return f"{verb} {self.name}"


class Frame(NamedTuple):
    """One line of a traceback. In the environment, `path` is relative to site-packages."""

    module: str
    path: str
    line: int
    function: str
    code: str

    @property
    def is_installed(self) -> bool:
        """Whether the line is the wheel's or a dependency's, and not the standard library's."""
        return self.module.partition(".")[0] not in stdlib.MODULES or self.module == "__main__"


class Raised(NamedTuple):
    """An exception that was raised in the Python under test."""

    #: The names of its class and of that class's bases.
    types: Sequence[str]
    #: As the end of a traceback shows it: `NameError: name 'x' is not defined`.
    message: str
    #: The module of an ImportError.
    name: str
    #: The file of an OSError, ImportError or SyntaxError. `./` stands for site-packages.
    path: str
    frames: Sequence[Frame]

    @property
    def is_in_environment(self) -> bool:
        return self.path.startswith("./")

    @property
    def is_specific(self) -> bool:
        """Whether it names the module, file or variable that is wrong, as Python's own do."""
        is_about_module = "ImportError" in self.types and bool(self.name)
        return is_about_module or bool(self.path) or "NameError" in self.types

    @property
    def origin(self) -> Frame | None:
        """The innermost frame outside the standard library."""
        return next((each for each in reversed(self.frames) if each.is_installed), None)


@dataclass(frozen=True)
class Failure:
    #: For people. Its first line says what went wrong, and the others where.
    text: str
    #: The exception, followed by those that led to it. Empty if the process ended instead.
    errors: Sequence[Raised] = ()
    ending: Ending | None = None

    @property
    def root(self) -> Raised:
        """The exception to judge by: `error`, in `raise ImportError(advice) from error`."""
        return next((each for each in self.errors if each.is_specific), self.errors[-1])

    @property
    def missing(self) -> str:
        """The module whose absence led to this, if any did."""
        is_absent = self.errors and "ModuleNotFoundError" in self.root.types
        return self.root.name if is_absent else ""

    @property
    def cause(self) -> Hashable:
        """Equal for two failures that were raised by the same line, whichever module led there."""
        if not self.errors:
            return self.text
        error = self.errors[0]
        if error.origin:
            return error.types[0], error.origin.path, error.origin.line, self.missing
        return error.types[0], self.missing or error.message


class Attempt(NamedTuple):
    target: Target
    #: None if it passed.
    failure: Failure | None = None
    #: The names in a module's `__all__` that it does not have.
    absent: Sequence[str] = ()


class FailedFloor(NamedTuple):
    """A target that passes with the newest dependencies, and fails with this version of one."""

    requirement: Requirement
    version: str
    target: Target
    failure: Failure


@dataclass
class Trial:
    """What happened on one Python."""

    #: For messages: `3.12`, or `3.12 under qemu`.
    python: str
    install_failure: str = ""
    #: The distributions that have each top-level module.
    installed: dict[str, set[str]] = field(default_factory=dict)
    attempts: list[Attempt] = field(default_factory=list)
    failed_floors: list[FailedFloor] = field(default_factory=list)
    #: Why the floor of a requirement was not tried.
    untried_floors: list[str] = field(default_factory=list)
    #: What uv said of each extra that it could not resolve.
    unresolved_extras: dict[str, str] = field(default_factory=dict)
    #: The top-level packages once more, on a processor without AVX.
    on_baseline_processor: list[Attempt] = field(default_factory=list)
    #: Why they were not imported there, though the wheel has code for x86-64.
    no_baseline_processor: str = ""


@dataclass
class Trials:
    """All that was tried with one wheel. The rules of the INSTALL set judge this."""

    program: Program
    policy: Policy
    #: From the oldest Python to the newest.
    done: list[Trial] = field(default_factory=list)
    #: Why a Python that should have been tried was not.
    gaps: list[str] = field(default_factory=list)
    #: Whether the wheel is for this host's platform, so that there is no excuse for not trying it.
    is_for_host: bool = True
    #: False where dependencies come from wheelhouses alone, which need not hold every extra's.
    has_index: bool = True

    @property
    def successful(self) -> list[Trial]:
        """The trials in which the wheel could be installed."""
        return [trial for trial in self.done if not trial.install_failure]

    @property
    def installed(self) -> dict[str, set[str]] | None:
        """The distributions that have each top-level module, on any Python."""
        owners = {k: v for trial in self.successful for k, v in trial.installed.items()}
        return owners or None
