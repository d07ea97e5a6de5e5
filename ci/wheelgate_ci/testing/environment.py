# SPDX-License-Identifier: Apache-2.0
"""The environment in which a wheel is tested. It is kept between runs, and has no wheelgate."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.dist.wheel import Wheel
from wheelgate.host import interpreters
from wheelgate.host.emulation import Emulator
from wheelgate.host.environments import Environment
from wheelgate.host.interpreters import Interpreter
from wheelgate_ci.testing import standalone
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.dependencies import Dependencies
from wheelgate_ci.testing.environment_cache import kept_environment
from wheelgate_ci.testing.installation import Installation
from wheelgate_ci.testing.resolution import Limits
from wheelgate_ci.testing.wheels import imported_names

_TOP_LEVEL = re.compile(r"^(\w+)[/.]", re.MULTILINE)


@dataclass(frozen=True)
class WheelEnvironment(Environment):
    @property
    def facts_file(self) -> Path:
        """Where each Python process of this environment records its version and machine."""
        return self.root / "facts.txt"

    @property
    def bytecode(self) -> Path:
        """The `sys.pycache_prefix` with which pytest leaves no `__pycache__` in the checkout."""
        return self.root / "bytecode"


@contextmanager
def project_environment(
    settings: Settings,
    *,
    name: str = "types",
    groups: Sequence[str] = (),
    extras: Sequence[str] = (),
    lines: Sequence[str] = (),
) -> Iterator[WheelEnvironment]:
    """The project's wheel and test dependencies, on the Python that runs wheelgate.

    The given groups, extras and requirements are installed too, and the lock file holds for all.
    The environment is kept under `name`.
    """
    interpreter = interpreters.current()
    more = Dependencies(tuple(extras), tuple(groups), tuple(lines))
    with built(settings, interpreter) as wheels:
        wheel = wheels.for_interpreter(interpreter)
        label = f"{name}-{interpreter.name}"
        with installed(settings, label, interpreter, wheel, more) as (environment, _):
            yield environment


@contextmanager
def installed(
    settings: Settings,
    label: str,
    interpreter: Interpreter,
    wheel: Wheel,
    more: Dependencies | None = None,
    limits: Limits | None = None,
) -> Iterator[tuple[WheelEnvironment, Installation]]:
    """An environment with exactly `wheel` and what the tests need, and what went into it.

    Nobody else uses it meanwhile. It is kept under `label`. A failure is a Refusal.
    """
    with ExitStack() as stack:
        installation = Installation(settings, interpreter, wheel, more, limits or Limits(), stack)
        kept = stack.enter_context(
            kept_environment(settings.project, label, interpreter, installation.inputs)
        )
        environment = WheelEnvironment(kept.root, kept.project)
        before = _records(environment)
        installation.fill(environment, label)
        if interpreter.is_foreign and sys.platform.startswith("linux"):
            Emulator.find(interpreter.arch).wrap_programs(environment.scripts)
        _forget_bytecode(environment, _records(environment) - before)
        _install_guard(environment, installation, settings.project.root)
        yield environment, installation


def _records(environment: Environment) -> set[bytes]:
    """Each installed distribution's list of its files, which holds their hashes."""
    return {file.read_bytes() for file in environment.site_packages.glob("*.dist-info/RECORD")}


def _forget_bytecode(environment: WheelEnvironment, records: Iterable[bytes]) -> None:
    """Python would keep an earlier wheel's, for a file of the same size and the same second."""
    mirror = environment.bytecode.joinpath(*environment.site_packages.parts[1:])
    found = (name for record in records for name in _TOP_LEVEL.findall(record.decode()))
    for name in set(found):
        shutil.rmtree(mirror / name, ignore_errors=True)
        patterns = (f"{name}/**/__pycache__/*.pyc", f"__pycache__/{name}.*.pyc")
        beside = (file for each in patterns for file in environment.site_packages.glob(each))
        for file in [*mirror.glob(f"{name}.*.pyc"), *beside]:
            file.unlink()


def _install_guard(
    environment: WheelEnvironment, installation: Installation, checkout: Path
) -> None:
    for module in (standalone.GUARD, standalone.UNITTEST):
        standalone.copy(module, environment.site_packages)
    arguments = (
        str(checkout),
        set(installation.shipped),
        imported_names(installation.wheel),
        str(environment.facts_file),
    )
    line = f"import {standalone.GUARD}; {standalone.GUARD}.install(*{arguments!a})\n"
    (environment.site_packages / f"{standalone.GUARD}.pth").write_text(line, "ascii")
