# SPDX-License-Identifier: Apache-2.0
"""Changes a project's version where it is declared, and wherever the project repeats it.

A number that merely equals the version, such as a file format's or a dependency's, stays.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelgate.config.project import Project, parse_toml
from wheelgate.config.workspace import Workspace
from wheelgate.dist.ownership import declared_name
from wheelgate.errors import Refusal, UsageError
from wheelgate.versions import literals, mentions
from wheelgate.versions.declared import Declared, tracked_modules
from wheelgate.versions.literals import NUMBER

_SPHINX_FOLDERS = ("", "docs", "doc", "docs/source", "doc/source")
_SPHINX_RELEASE = re.compile(
    rb"""(?m)^(?:(?:version|release)[ \t]*=[ \t]*)+u?["']""" + NUMBER + rb"""["']"""
)


def bump(
    project: Project, declared: Declared, new: Version, version_files: Sequence[str] = ()
) -> list[Path]:
    """Returns the modules whose equal `__version__` was not taken for the project's."""
    old, left_alone = declared.version, []
    _change_declaration(declared, new)
    for module in tracked_modules(project.root):
        if module == declared.path or literals.is_version_module(project.root, module):
            if _edit(module, literals.DUNDER, old, new) or module == declared.path:
                _edit(module, literals.TUPLE, old, new)
        elif literals.matches(module.read_bytes(), literals.DUNDER, old):
            left_alone.append(module)
    for folder in _SPHINX_FOLDERS:
        conf = project.root / folder / "conf.py"
        if _edit(conf, _SPHINX_RELEASE, old, new) and len(old.release) > 2:
            _edit(conf, _SPHINX_RELEASE, _short(old), _short(new))
    for name in version_files:
        _change_listed_file(project, name, old, new)
    _change_locks(project, old, new)
    return [path for path in left_alone if path not in map(project.root.joinpath, version_files)]


def _change_declaration(declared: Declared, new: Version) -> None:
    path, place = declared.path, declared.place
    if not isinstance(place, str):
        _edit(path, place, declared.version, new, count=1)
        return

    def assign(table: Any) -> None:
        for key in place.split("."):
            table = table[key]
        table["version"] = str(new)

    path.write_bytes(literals.edit_toml(path.read_bytes(), assign))


def _change_listed_file(project: Project, name: str, old: Version, new: Version) -> None:
    path = project.root / name
    if not path.is_file():
        raise UsageError(f"release.version-files names {name}, which is not a tracked file")
    content = path.read_bytes()
    own = mentions.of_own_version(content, old, project)
    # The file may be the one that declares the version, which is changed already.
    if not own and str(new).encode() not in content:
        message = (
            f"{name}, which release.version-files names, does not give {old} as this project's"
        )
        raise Refusal(message)
    path.write_bytes(literals.overwrite(content, own, str(new)))


def _change_locks(project: Project, old: Version, new: Version) -> None:
    """These record the project's own version, and `--locked` fails once that is stale."""
    workspace = Workspace.of(project)
    uv_lock = (workspace.root if workspace else project).root / "uv.lock"
    _edit(uv_lock, _lock_entry(canonicalize_name(declared_name(project))), old, new)
    cargo = project.root / "Cargo.toml"
    crate = parse_toml(cargo.read_bytes(), cargo.name).get("package", {}) if cargo.is_file() else {}
    if literals.parse(str(crate.get("version"))) == new:
        _edit(project.root / "Cargo.lock", _lock_entry(str(crate.get("name"))), old, new)


def _lock_entry(name: str) -> re.Pattern[bytes]:
    return re.compile(rb'(?m)^name = "%s"\r?\nversion = "' % re.escape(name.encode()) + NUMBER)


def _edit(
    path: Path, pattern: re.Pattern[bytes], old: Version, new: Version, count: int | None = None
) -> bool:
    """Replace `old` where the pattern finds it in the file, and say whether it did."""
    content = path.read_bytes() if path.is_file() else b""
    places = literals.matches(content, pattern, old)[:count]
    if not places:
        return False
    if pattern is literals.TUPLE:
        text = literals.as_tuple(new, like=places[0])
    else:
        text = _semver(new) if path.stem == "Cargo" else str(new)
    path.write_bytes(literals.overwrite(content, places, text))
    return True


def _short(version: Version) -> Version:
    return Version(f"{version.major}.{version.minor}")


def _semver(version: Version) -> str:
    """Cargo takes three numbers, and spells 2.0rc1 as 2.0.0-rc.1."""
    text = f"{version.major}.{version.minor}.{version.micro}"
    if version.pre:
        kind, number = version.pre
        text += f"-{ {'a': 'alpha', 'b': 'beta'}.get(kind, kind) }.{number}"
    return text
