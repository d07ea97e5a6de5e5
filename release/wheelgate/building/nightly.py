# SPDX-License-Identifier: Apache-2.0
"""Turns an ordinary sdist into a nightly one, whatever its backend."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timezone
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelgate.building import nightly_backend, sdists
from wheelgate.building.backend import epoch_of, given_epoch, scratch_folder
from wheelgate.dist.metadata import Metadata
from wheelgate.dist.ownership import is_nightly
from wheelgate.errors import Refusal
from wheelgate.versions import literals
from wheelgate.versions.tags import Tags

_BACKEND_FOLDER = ".nightly"
_BACKEND_MODULE = "wheelgate_nightly"
# What PEP 517 and PEP 518 prescribe for a project that names no backend.
_DEFAULT_BACKEND = "setuptools.build_meta:__legacy__"
_DEFAULT_REQUIRES = ["setuptools>=40.8.0"]
_METADATA_CALL = r"\b(?:version|distribution|metadata|get_distribution)\(\s*"


def today() -> date:
    epoch = given_epoch()
    now = (
        datetime.now(timezone.utc) if epoch is None else datetime.fromtimestamp(epoch, timezone.utc)
    )
    return now.date()


def released_versions(tags: Tags) -> list[Version]:
    """The releases above which a nightly must sort."""
    if not tags.git.has_commits:
        return []
    tags.git.require_history("a nightly must sort above the last release, whose tag may be missing")
    every = tags.all()
    # A pre-release that later releases have left behind was abandoned.
    tips = tags.tips(every)
    return [tag.version for tag in every if tag in tips or not tag.version.is_prerelease]


def nightly_version(declared: Version, released: Sequence[Version], day: date) -> Version:
    """The declared version with `.devYYYYMMDD`, raised if it would sort below a release."""
    suffix = f".dev{day:%Y%m%d}"
    candidate = Version(declared.public.partition(".dev")[0] + suffix)
    last = max((each for each in released if not is_nightly(each)), default=None)
    if last is None or candidate > last:
        return candidate
    if last.pre:
        return Version(f"{last.base_version}{last.pre[0]}{last.pre[1] + 1}{suffix}")
    *leading, final = last.release + (0,) * (3 - len(last.release))
    return Version(f"{last.epoch}!{'.'.join(map(str, [*leading, final + 1]))}{suffix}")


def convert(sdist: Path, name_template: str, version: Version) -> Path:
    """Replace `sdist` with its nightly, from which any builder makes a nightly wheel."""
    with scratch_folder() as scratch:
        top = sdists.unpack(sdist, scratch)
        epoch = epoch_of(top)
        old_name, old_version = _name_and_version(top)
        name = name_template.replace("{name}", old_name)
        relabelling = _Relabelling(old_name, old_version, name, version)
        relabelling.apply(top)
        stem = nightly_backend.stem(name, str(version))
        sdist.unlink()
        return sdists.pack(top.rename(scratch / stem), sdist.with_name(f"{stem}.tar.gz"), epoch)


def _name_and_version(top: Path) -> tuple[str, Version]:
    file = top / "PKG-INFO"
    metadata = Metadata(file.name, file.read_bytes() if file.is_file() else b"")
    if not metadata.version or not metadata.name:
        raise Refusal("the sdist has no PKG-INFO with a name and a valid version", rule="build")
    return metadata.raw["name"], metadata.version


@dataclass(frozen=True)
class _Relabelling:
    """Gives an unpacked sdist the nightly's name and version."""

    old_name: str
    old_version: Version
    name: str
    version: Version

    def apply(self, top: Path) -> None:
        for module in literals.own_modules(top, [p.relative_to(top) for p in top.rglob("*.py")]):
            module.write_bytes(self._module(top, module))
        metadata = top / "PKG-INFO"
        metadata.write_bytes(
            nightly_backend.relabel_metadata(metadata.read_bytes(), self.name, str(self.version))
        )
        pyproject = top / "pyproject.toml"
        pyproject.touch()
        pyproject.write_bytes(
            literals.edit_toml(pyproject.read_bytes(), lambda toml: self._redirect(toml, top))
        )

    def _redirect(self, pyproject: Any, top: Path) -> None:
        """Put our backend in front of the project's.

        The name stays, because most backends find the project's code by it.
        """
        if "version" in pyproject.get("project", {}):
            pyproject["project"]["version"] = str(self.version)
        if "build-system" not in pyproject:
            pyproject["build-system"] = {"requires": _DEFAULT_REQUIRES}
        system = pyproject["build-system"]
        variable = canonicalize_name(self.old_name).upper().replace("-", "_")
        plan = {
            "name": self.name,
            "version": str(self.version),
            "build-backend": system.get("build-backend", _DEFAULT_BACKEND),
            "backend-path": system.get("backend-path", []),
            # setuptools-scm writes its version file again as the wheel is built.
            "environment": {f"SETUPTOOLS_SCM_PRETEND_VERSION_FOR_{variable}": str(self.version)},
        }
        system["build-backend"] = _BACKEND_MODULE
        system["backend-path"] = [_BACKEND_FOLDER]
        folder = top / _BACKEND_FOLDER
        folder.mkdir(exist_ok=True)
        (folder / "nightly.json").write_bytes(json.dumps(plan, indent=2).encode())
        (folder / f"{_BACKEND_MODULE}.py").write_bytes(Path(nightly_backend.__file__).read_bytes())

    def _module(self, top: Path, path: Path) -> bytes:
        """The module's code, changed so that the version it reports is the nightly's."""
        content = path.read_bytes()
        if literals.is_version_module(top, path):
            places = literals.matches(content, literals.DUNDER, self.old_version)
            content = literals.overwrite(content, places, str(self.version))
            if tuples := literals.matches(content, literals.TUPLE, self.old_version):
                numbers = literals.as_tuple(self.version, like=tuples[0])
                content = literals.overwrite(content, tuples, numbers)
        if self.name != self.old_name and re.search(rb"metadata|pkg_resources", content):
            own_name = rf"""["']{nightly_backend.name_pattern(self.old_name)}["']"""
            asks_for_own = rf"({_METADATA_CALL})(?:{own_name}|__name__|__package__)(?=\s*\))"
            content = re.sub(asks_for_own.encode(), rf'\1"{self.name}"'.encode(), content)
        is_top_level = not (path.parent.parent / "__init__.py").exists()
        if is_top_level and _computes_version(content):
            content += f'\n__version__ = "{self.version}"\n'.encode()
        return content


def _computes_version(content: bytes) -> bool:
    """Whether the module derives `__version__`: from a tuple, a data file or another name."""
    statements: list[ast.stmt] = []
    if b"__version__" in content:
        with suppress(SyntaxError, ValueError):
            statements = ast.parse(content).body
    for statement in statements:
        if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if "__version__" in map(ast.unparse, targets):
                return not isinstance(statement.value, ast.Constant)
        imported = statement.names if isinstance(statement, ast.ImportFrom) else []
        if any(alias.asname == "__version__" != alias.name for alias in imported):
            return True
    return False
