# SPDX-License-Identifier: Apache-2.0
"""Where a project's source is, and the names that it is imported by."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelgate.config.project import Project
from wheelgate.config.workspace import Workspace

_NEVER_SOURCE = {"test", "tests", "conftest", "setup", "noxfile", "noxfile_wheelgate", "__init__"}
# At a project's top these are not shipped. In `src`, or as the project's own name, they are.
_USUALLY_NOT_SOURCE = {
    *("testing", "doc", "docs", "example", "examples", "benchmarks", "scripts"),
    *("build", "dist", "tools", "tasks"),
}
_IMPORT = re.compile(r"^[ \t]*(?:from|import) +([\w.]+)", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    """A package or a module."""

    path: Path
    #: The folder that has to be on `sys.path` to import it.
    import_root: Path

    @property
    def name(self) -> str:
        return self.module(self.path)

    def module(self, file: Path) -> str:
        parts = file.relative_to(self.import_root).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    @property
    def is_in_namespace(self) -> bool:
        top = self.import_root / self.name.partition(".")[0]
        return top.is_dir() and not _is_package(top)


def usual(project: Project) -> tuple[str, ...]:
    """The source of a project that does not name it, relative to its root.

    At the root of a workspace, it is that of every member.
    """
    workspace = Workspace.at(project)
    members = workspace.packages if workspace else (project,)
    paths = (path for member in members for path in _of_one(member))
    inside = (path for path in paths if path.is_relative_to(project.root))
    return tuple(path.relative_to(project.root).as_posix() for path in inside)


def _of_one(project: Project) -> list[Path]:
    root = project.root
    own_name = str(project.table("project").get("name")).replace("-", "_")
    at_top = [p for p in _importable(root) if p.stem not in _USUALLY_NOT_SOURCE - {own_name}]
    return (
        [path for path in _named_to_backend(project) if path.exists()]
        or _importable(root / "src")
        or list(filter(_is_package, at_top))
        or _importable(root / "lib")
        or _importable(root / "python")
        or list(filter(Path.is_file, at_top))
    )


def _named_to_backend(project: Project) -> list[Path]:
    """The packages that the settings of hatch, Poetry or setuptools list, without subpackages."""

    def listed(table: str, key: str) -> list[Any]:
        value = project.table(table).get(key)
        return value if isinstance(value, list) else []

    names = [str(each) for each in listed("tool.hatch.build.targets.wheel", "packages")]
    poetry = [each for each in listed("tool.poetry", "packages") if isinstance(each, dict)]
    names += [f"{each.get('from', '.')}/{each.get('include')}" for each in poetry]
    base = project.table("tool.setuptools.package-dir").get("", ".")
    names += [f"{base}/{each}" for each in listed("tool.setuptools", "packages")]
    names += [f"{base}/{each}.py" for each in listed("tool.setuptools", "py-modules")]
    paths = (project.root / name.lstrip("/") for name in names if ".." not in name)
    return [path for path in paths if path.stem not in _NEVER_SOURCE]


def locate(root: Path, entries: Iterable[str]) -> Iterator[Source]:
    """Find the sources in `entries`, each a package, a module, or a folder of them like `src`."""
    for entry in entries:
        if import_root := _import_root(root, Path(entry)):
            yield Source(root / entry, import_root)
        else:
            unshipped = () if Path(entry).parts else _USUALLY_NOT_SOURCE
            inside = [each.name for each in _importable(root / entry) if each.stem not in unshipped]
            yield from locate(root, (f"{entry}/{name}" for name in inside))


def _import_root(root: Path, entry: Path) -> Path | None:
    """The folder from which `entry` is imported, or None if it only holds other packages."""
    path, parts = root / entry, entry.parts
    # Nothing marks a namespace package but the name by which its own files import it.
    imported = {
        f"{name}."
        for file in path.rglob("*.py")
        if file.is_file()
        for name in _IMPORT.findall(file.read_text("utf-8-sig", "replace"))
    }
    for depth in range(len(parts)):
        prefix = ".".join([*parts[depth:], ""])
        if any(name.startswith(prefix) for name in imported):
            return root.joinpath(*parts[:depth])
    if len(parts) > 1 and parts[0] == "src":
        return root / "src"
    if parts and (path.is_file() or _is_package(path)):
        return next(each for each in path.parents if each == root or not _is_package(each))
    return None


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _importable(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.glob("*"))
        if path.stem.isidentifier()
        and path.stem not in _NEVER_SOURCE
        and not path.stem.startswith("test_")
        and (path.suffix == ".py" or (not path.suffix and any(path.rglob("*.py"))))
    ]
