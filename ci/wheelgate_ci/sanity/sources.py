# SPDX-License-Identifier: Apache-2.0
"""Where a project's source is, and the names that it is imported by."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wheelgate.config.project import Project

_NOT_SOURCE = {
    *("test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks", "scripts"),
    *("build", "dist", "tools", "setup", "conftest", "noxfile", "tasks", "__init__"),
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
    """The source of a project that does not name it, relative to its root."""
    root = project.root
    listed = project.table("tool.hatch.build.targets.wheel").get("packages")
    built = [root / str(each).lstrip("/") for each in listed] if isinstance(listed, list) else []
    found = (
        list(filter(Path.exists, built))
        or _importable(root / "src")
        or list(filter(_is_package, _importable(root)))
        or _importable(root / "lib")
        or list(filter(Path.is_file, _importable(root)))
    )
    return tuple(path.relative_to(root).as_posix() for path in found)


def locate(root: Path, entries: Iterable[str]) -> Iterator[Source]:
    """An entry is a package, a module, or a folder of them such as `src`."""
    for entry in entries:
        if import_root := _import_root(root, Path(entry)):
            yield Source(root / entry, import_root)
        else:
            yield from locate(root, (f"{entry}/{each.name}" for each in _importable(root / entry)))


def _import_root(root: Path, entry: Path) -> Path | None:
    """None for a folder that only holds packages."""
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
        and path.stem not in _NOT_SOURCE
        and not path.stem.startswith("test_")
        and (path.suffix == ".py" or (not path.suffix and any(path.rglob("*.py"))))
    ]
