# SPDX-License-Identifier: Apache-2.0
"""Chooses the Pythons to try a wheel on: the oldest and the newest that it claims."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from packaging import tags

from wheelgate.config.targets import RELEASED_PYTHONS, PythonName
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.host import fetching, interpreters
from wheelgate.host.emulation import MACHINES, Emulator
from wheelgate.host.interpreters import Interpreter


@dataclass
class Choice:
    #: From the oldest to the newest.
    pythons: list[Interpreter] = field(default_factory=list)
    #: Why a Python that should be tried is not among them.
    gaps: list[str] = field(default_factory=list)
    is_for_host: bool = True


def choose(wheel: Wheel, asked_for: Sequence[str], *, fetch: bool) -> Choice:
    """The Pythons named in `asked_for`, or else those at both ends of the wheel's claim."""
    # An implementation such as GraalPy counts as another platform.
    usable = [tag for tag in wheel.filename.tags if tag.interpreter.startswith(("py", "cp", "pp"))]
    platforms = {tag.platform for tag in usable}
    is_for_host = not platforms.isdisjoint(["any", *tags.platform_tags()])
    arch = interpreters.host_arch() if is_for_host else _emulated_arch(platforms)
    if not arch:
        return Choice([], ["not installed: it is for another platform than this host's"], False)
    if not is_for_host:
        try:
            Emulator.find(arch)
        except Refusal as refusal:
            reason = f"not installed: it is for {arch}, and {refusal.message} ({refusal.hint})"
            return Choice([], [reason], False)
    chooser = _Chooser(wheel, arch, fetch)
    found = map(chooser.named, asked_for) if asked_for else chooser.both_ends()
    by_name = {each.name: each for each in found if each}
    pythons = sorted(by_name.values(), key=lambda each: _minor(each.name))
    if not pythons and not chooser.gaps:
        chooser.gaps.append("not installed: no Python at hand takes it")
    return Choice(pythons, list(dict.fromkeys(chooser.gaps)), is_for_host)


def _emulated_arch(platforms: set[str]) -> str | None:
    """The other architecture, if the wheel is for Linux with glibc on it, and this is Linux."""
    for arch, machine in MACHINES.items():
        if sys.platform.startswith("linux") and arch != interpreters.host_arch():
            for platform in platforms:
                if platform.startswith(("manylinux", "linux")) and platform.endswith(machine.name):
                    return arch
    return None


def _minor(name: str) -> int:
    return PythonName.parse(name).minor


@dataclass
class _Chooser:
    wheel: Wheel
    arch: str
    fetch: bool
    gaps: list[str] = field(default_factory=list)

    def named(self, name: str) -> Interpreter | None:
        """A Python that the user asked for. It is a Refusal if there is none."""
        try:
            python = fetching.obtain(name, self.arch, fetch=self.fetch)
        except Refusal as refusal:
            raise Refusal(refusal.message, hint=refusal.hint, rule="install") from None
        return self._if_it_fits(python)

    def both_ends(self) -> list[Interpreter | None]:
        """Where an end cannot be had, or the wheel names none, the nearest at hand stands in."""
        wheel = self.wheel
        own = _minor(interpreters.current().name)
        last = max(own, _minor(RELEASED_PYTHONS[-1]), wheel.oldest_minor or 0)
        first = wheel.oldest_minor or min(own, max(wheel.minors, default=own))
        minors = [minor for minor in wheel.minors if first <= minor <= last]
        if not minors:
            return []
        named = [minor for minor in wheel.metadata.classified_minors if minor in minors]
        is_open_ended = wheel.minors[-1] > last
        newest = max(named, default=None if is_open_ended else minors[-1])

        oldest_python = self._claimed(minors[0], "oldest") or self._at_hand(minors[1:])
        newest_python = self._claimed(newest, "newest") if newest and newest > minors[0] else None
        below = [minor for minor in reversed(minors) if minor <= (newest or last)]
        chosen = [oldest_python, newest_python or self._at_hand(below)]
        # Classifiers go stale, and the user's own Python installs the wheel all the same.
        if newest and own > newest and own in minors:
            chosen.append(self._at_hand([own]))
        if not any(chosen) and not self._is_native and own in minors[1:]:
            chosen.append(self._claimed(own, "nearest"))
        return chosen

    @property
    def _is_native(self) -> bool:
        return self.arch == interpreters.host_arch()

    def _name(self, minor: int) -> str:
        """The kind of Python that the wheel's tags ask for, with this version."""
        wheel_tags = self.wheel.filename.tags
        is_pypy = all(tag.interpreter.startswith("pp") for tag in wheel_tags)
        free_threaded = all(tag.abi.endswith("t") for tag in wheel_tags)
        return str(PythonName("pypy" if is_pypy else "cpython", f"3.{minor}", free_threaded))

    def _claimed(self, minor: int, end: str) -> Interpreter | None:
        name = self._name(minor)
        try:
            return self._if_it_fits(fetching.obtain(name, self.arch, fetch=self.fetch))
        except Refusal as refusal:
            self.gaps.append(
                f"Python {name}, the {end} that it claims, is not at hand ({refusal.hint})"
            )
            return None

    def _at_hand(self, minors: Iterable[int]) -> Interpreter | None:
        """The first of these versions that is on this host, and takes the wheel."""
        for minor in minors:
            try:
                python = fetching.obtain(self._name(minor), self.arch, fetch=False)
            except Refusal:
                continue
            if self._takes_it(python):
                return python
        return None

    def _if_it_fits(self, python: Interpreter) -> Interpreter | None:
        if self._takes_it(python):
            return python
        self.gaps.append(f"not installed on Python {python.release}, which does not take it")
        return None

    def _takes_it(self, python: Interpreter) -> bool:
        requires = self.wheel.metadata.requires_python
        allowed = requires.contains(python.release.rstrip("+"), prereleases=True)
        return allowed and not self.wheel.filename.tags.isdisjoint(python.tags())
