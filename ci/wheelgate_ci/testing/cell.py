# SPDX-License-Identifier: Apache-2.0
"""A cell: one place in the test matrix. Caches, job names and reports are keyed by it."""

from __future__ import annotations

from dataclasses import dataclass

from wheelgate.host.interpreters import Interpreter, host_system

#: The variant that `[tool.wheelgate.tests]` describes.
DEFAULT_VARIANT = "default"


@dataclass(frozen=True)
class Cell:
    #: `3.12`, `3.14t` or `pypy3.11`.
    python: str
    arch: str
    system: str = "linux"
    variant: str = DEFAULT_VARIANT

    @classmethod
    def of(cls, interpreter: Interpreter, variant: str = DEFAULT_VARIANT) -> Cell:
        """The cell that an interpreter on this host runs."""
        return cls(interpreter.name, interpreter.arch, host_system(), variant)

    def __str__(self) -> str:
        """Such as `3.12-arm64` or `3.12-x86_64-windows+lowest`. It is safe as a file's name."""
        system = "" if self.system == "linux" else f"-{self.system}"
        variant = "" if self.variant == DEFAULT_VARIANT else f"+{self.variant}"
        return f"{self.python}-{self.arch}{system}{variant}"
