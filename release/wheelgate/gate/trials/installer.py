# SPDX-License-Identifier: Apache-2.0
"""Puts the wheel into an environment, with the newest dependencies or with chosen ones."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelgate.host.environments import Environment
from wheelgate.host.process import Completed

ONLY_WHEELS = ("--only-binary", ":all:")
_INSTALL_SECONDS = 3600
_RESOLVE_SECONDS = 300


@dataclass(frozen=True)
class Installer:
    environment: Environment
    #: The distribution's name, and its wheel.
    name: str
    path: Path

    def requirement(self, extras: Sequence[str] = ()) -> str:
        """The wheel as a requirement: `demo[fast] @ file:///...`."""
        return f"{self.name}[{','.join(extras)}] @ {self.path.as_uri()}"

    def install(self, step: str) -> Completed:
        return self.environment.install(self.requirement(), step=step, timeout=_INSTALL_SECONDS)

    def resolve(self, requirements: Iterable[str], *options: str, step: str) -> Completed:
        """Resolve without installing. `pins` reads the result, and `sync` installs it."""
        arguments = ["--no-header", "--no-annotate", "--quiet", *options]
        return self._pip("compile", requirements, arguments, step, _RESOLVE_SECONDS)

    def sync(self, resolved: Completed, step: str) -> Completed:
        """Leave exactly what was resolved. The wheel stays in place, and so does its bytecode."""
        return self._pip("sync", resolved.text.splitlines(), [], step, _INSTALL_SECONDS)

    def _pip(
        self, command: str, lines: Iterable[str], options: Sequence[str], step: str, seconds: int
    ) -> Completed:
        listing = Path(tempfile.mkdtemp(dir=self.environment.root.parent), "requirements.txt")
        listing.write_text("\n".join(lines), "utf-8")
        common = ["--python", str(self.environment.python), "--no-sources"]
        return self.environment.uv(
            "pip", command, listing, *common, *options, step=step, timeout=seconds
        )

    def versions(self) -> dict[str, str]:
        """The version of each installed distribution."""
        found = distributions(path=self._site_packages())
        return {canonicalize_name(each.metadata["Name"] or ""): each.version for each in found}

    def top_levels(self) -> dict[str, set[str]]:
        """The installed distributions that have each top-level module."""
        owners = defaultdict(set)
        for distribution in distributions(path=self._site_packages()):
            name = str(canonicalize_name(distribution.metadata["Name"] or ""))
            for line in (distribution.read_text("RECORD") or "").splitlines():
                owners[line.partition("/")[0].partition(".")[0]].add(name)
        return dict(owners)

    def _site_packages(self) -> list[str]:
        root = self.environment.root
        return list(map(str, [*root.glob("lib/*/site-packages"), *root.glob("Lib/site-packages")]))


def pins(resolved: Completed) -> dict[str, str]:
    """The version of each distribution that a resolution takes from an index."""
    pairs = (line.partition("==") for line in resolved.text.splitlines() if " @ " not in line)
    return {canonicalize_name(name): version.strip() for name, _, version in pairs if version}
