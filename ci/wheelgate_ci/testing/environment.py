# SPDX-License-Identifier: Apache-2.0
"""The environment in which a wheel is tested. It is kept between runs, and has no wheelgate."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.host import interpreters
from wheelgate.host.emulation import Emulator
from wheelgate.host.environments import Environment
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing import dependencies, standalone
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.cell import Cell
from wheelgate_ci.testing.environment_cache import kept_environment
from wheelgate_ci.testing.settings import TIMEOUT
from wheelgate_ci.testing.wheels import imported_names, shipped_names

_INSTALL_SECONDS = 1800


@dataclass(frozen=True)
class WheelEnvironment(Environment):
    @property
    def facts_file(self) -> Path:
        """Where each Python process of this environment records its version and machine."""
        return self.root / "facts.txt"

    @property
    def bytecode(self) -> Path:
        """The PYTHONPYCACHEPREFIX that keeps `__pycache__` out of the checkout."""
        return self.root / "bytecode"

    @property
    def site_packages(self) -> Path:
        pattern = "Lib/site-packages" if sys.platform == "win32" else "lib/*/site-packages"
        return next(self.root.glob(pattern))


@contextmanager
def project_environment(settings: Settings) -> Iterator[Environment]:
    """The project's wheel and test dependencies, on the Python that runs wheelgate."""
    interpreter = interpreters.current()
    with built(settings, interpreter) as wheels:
        wheel = wheels.for_interpreter(interpreter)
        with installed(settings, Cell.of(interpreter), interpreter, wheel) as environment:
            yield environment


@contextmanager
def installed(
    settings: Settings, cell: Cell, interpreter: Interpreter, wheel: Wheel
) -> Iterator[WheelEnvironment]:
    """Exactly `wheel` and what the tests need, for the caller alone. A failure is a Refusal."""
    name = str(cell)
    needed = dependencies.for_tests(settings, wheel)
    purpose = (needed, wheel.filename.name, sorted(wheel.metadata.demands))
    with kept_environment(settings.project, name, interpreter, purpose) as kept:
        environment = WheelEnvironment(kept.root, kept.project)
        _install(environment, wheel, needed, name, max(settings[TIMEOUT], _INSTALL_SECONDS))
        if interpreter.is_foreign and sys.platform.startswith("linux"):
            Emulator.find(interpreter.arch).wrap_programs(environment.scripts)
        _forget_bytecode(environment, wheel)
        _guard(environment, wheel, settings.project.root)
        yield environment


def _install(
    environment: Environment,
    wheel: Wheel,
    needed: dependencies.Dependencies,
    name: str,
    timeout: float,
) -> None:
    extras = f"[{','.join(needed.extras)}]" if needed.extras else ""
    lines = [f"{wheel.filename.name}{extras} @ {wheel.path.as_uri()}", *needed.lines]
    requirements = environment.root / "requirements.txt"
    requirements.write_text("\n".join(lines) + "\n", "utf-8")
    options = ["--exact", "--reinstall-package", wheel.filename.name, "-r", str(requirements)]
    done = environment.install(*options, step=f"{name}: install", timeout=timeout)
    if not done.ok:
        raise Refusal(
            done.failure(f"installing {wheel.path.name} and the test dependencies"),
            hint="`wheelgate config` shows which groups and extras are installed",
        )


def _forget_bytecode(environment: WheelEnvironment, wheel: Wheel) -> None:
    """Python would keep an earlier wheel's, for a file of the same size and the same second."""
    mirror = environment.bytecode.joinpath(*environment.site_packages.parts[1:])
    for name in shipped_names(wheel):
        shutil.rmtree(mirror / name, ignore_errors=True)
        for file in mirror.glob(f"{name}.*.pyc"):
            file.unlink()


def _guard(environment: WheelEnvironment, wheel: Wheel, checkout: Path) -> None:
    standalone.copy(standalone.GUARD, environment.site_packages)
    arguments = (
        str(checkout),
        set(shipped_names(wheel)),
        imported_names(wheel),
        str(environment.facts_file),
    )
    line = f"import {standalone.GUARD}; {standalone.GUARD}.install(*{arguments!a})\n"
    (environment.site_packages / f"{standalone.GUARD}.pth").write_text(line, "ascii")
