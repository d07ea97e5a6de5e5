# SPDX-License-Identifier: Apache-2.0
"""Installs a wheel into clean environments and tries it there. Rules judge what happened."""

from __future__ import annotations

import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.gate.policy import Policy
from wheelgate.host import console, interpreters, process
from wheelgate.host.environments import Environment
from wheelgate.host.interpreters import Interpreter

_PROBE = Path(__file__).with_name("probe.py")
_INSTALL_SECONDS = 3600
# Looking for a Python starts processes, so the search ends this many versions past our own.
_VERSIONS_AHEAD = 6


@dataclass(frozen=True)
class Attempt:
    """One import, script or smoke test, in a process of its own."""

    kind: str
    target: str
    #: Empty if it passed.
    failure: str = ""
    #: The module whose absence made it fail.
    missing: str = ""


@dataclass
class Trial:
    """What happened on one Python."""

    python: str
    install_failure: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    #: The distributions that have each top-level module.
    installed: dict[str, set[str]] = field(default_factory=dict)


@dataclass
class Trials:
    wheel: Wheel
    policy: Policy
    done: list[Trial] = field(default_factory=list)
    #: Why a Python that should have been tried was not.
    gaps: list[str] = field(default_factory=list)

    @classmethod
    def run(cls, wheel: Wheel, policy: Policy, versions: Sequence[str] = ()) -> Trials:
        """On `versions`, or else on this Python and the oldest that the wheel claims."""
        trials = cls(wheel, policy)
        chosen = trials._asked_for(versions) if versions else trials._usual()
        pythons = list({each.version: each for each in chosen}.values())
        with ThreadPoolExecutor(2) as pool:
            trials.done = list(pool.map(partial(_try, wheel, policy), pythons))
        return trials

    def _asked_for(self, versions: Sequence[str]) -> Iterator[Interpreter]:
        for version in versions:
            python = interpreters.find(version)
            if not python:
                hint = f"install it, as with `uv python install {version}`"
                raise Refusal(f"no Python {version} is at hand", hint=hint, rule="install")
            if self._accepts(python):
                yield python
            else:
                self.gaps.append(f"not installed: Python {version} on this host does not take it")

    def _usual(self) -> Iterator[Interpreter]:
        current = interpreters.current()
        platforms = {tag.platform for tag in current.tags()}
        if platforms.isdisjoint(tag.platform for tag in self.wheel.filename.tags):
            self.gaps.append("not installed: it is for another platform than this host's")
            return
        claimed = self.wheel.oldest_minor
        fits = self._accepts(current)
        own = int(current.version.partition(".")[2])
        last = own - 1 if fits else own + _VERSIONS_AHEAD
        older = [minor for minor in self.wheel.minors if (claimed or own) <= minor <= last]
        found = filter(None, (interpreters.find(f"3.{minor}") for minor in older))
        pythons = [current] * fits + [*filter(None, [next(filter(self._accepts, found), None)])]
        if not pythons:
            self.gaps.append("not installed: no Python at hand takes it")
        elif claimed and f"3.{claimed}" not in [each.version for each in pythons]:
            self.gaps.append(f"Python 3.{claimed}, the oldest that it claims, is not at hand")
        yield from pythons

    def _accepts(self, python: Interpreter) -> bool:
        allowed = self.wheel.metadata.requires_python.contains(
            python.release.rstrip("+"), prereleases=True
        )
        return allowed and not self.wheel.filename.tags.isdisjoint(python.tags())


def _try(wheel: Wheel, policy: Policy, python: Interpreter) -> Trial:
    trial = Trial(python.version)
    label = f"installing {wheel.path.name} on Python {python.version}"
    with tempfile.TemporaryDirectory(prefix="wheelgate-") as name, console.progress(label) as show:
        try:
            environment = Environment.create(Path(name, "venv"), python.executable, policy.project)
            done = environment.install(wheel.path.as_uri(), step=label, timeout=_INSTALL_SECONDS)
            done.require("uv")
        except Refusal as refusal:
            trial.install_failure = refusal.message
            return trial
        trial.installed = _top_levels(environment)
        show("importing")
        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            attempt = partial(_attempt, environment, policy.timeout)
            trial.attempts = list(pool.map(attempt, _planned(wheel, policy)))
    return trial


def _planned(wheel: Wheel, policy: Policy) -> Iterator[Attempt]:
    yield from (Attempt("import", name) for name in policy.imports or wheel.layout.public_roots)
    targets = dict.fromkeys(f"{each.module}:{each.attribute}" for each in wheel.scripts)
    yield from (Attempt("script", target) for target in targets)
    if policy.smoke:
        yield Attempt("smoke", str(policy.smoke))


def _attempt(environment: Environment, timeout: float, plan: Attempt) -> Attempt:
    folder = Path(tempfile.mkdtemp(dir=environment.root.parent))
    result = folder.with_suffix(".json")
    # -I keeps the working folder, the script's folder and PYTHONPATH off sys.path.
    argv: list[process.Argument] = [
        environment.python,
        "-I",
        _PROBE,
        result,
        plan.kind,
        plan.target,
    ]
    env = {**environment.variables, **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(folder))}
    done = process.run(
        argv, cwd=folder, env=env, timeout=timeout, step=f"{plan.kind} {plan.target}"
    )
    try:
        said = json.loads(result.read_bytes())
    except (OSError, ValueError):
        early = "the process ended before it had finished, and" if done.ok else "the process"
        return Attempt(plan.kind, plan.target, done.failure(early))
    printed = done.output.strip().splitlines()[-10:]
    if said["error"]:
        failure = "\n".join([said["error"].rstrip(), *printed]).replace(
            f"{environment.root}{os.sep}", ""
        )
        return Attempt(plan.kind, plan.target, failure, said["missing"])
    return (
        plan if done.ok else Attempt(plan.kind, plan.target, done.failure("on its way out, Python"))
    )


def _top_levels(environment: Environment) -> dict[str, set[str]]:
    root = environment.root
    folders = [*root.glob("lib/*/site-packages"), *root.glob("Lib/site-packages")]
    owners = defaultdict(set)
    for distribution in distributions(path=list(map(str, folders))):
        name = canonicalize_name(distribution.metadata["Name"] or "")
        for line in (distribution.read_text("RECORD") or "").splitlines():
            owners[line.partition("/")[0].partition(".")[0]].add(str(name))
    return dict(owners)
