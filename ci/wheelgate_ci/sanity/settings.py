# SPDX-License-Identifier: Apache-2.0
"""`[tool.wheelgate.sanity]`"""

from __future__ import annotations

from pathlib import Path
from typing import Optional

from wheelgate import values
from wheelgate.project import Project
from wheelgate.settings import Setting

_NOT_SOURCE = {
    *("test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks", "scripts"),
    *("build", "dist", "tools", "setup", "conftest", "noxfile", "tasks"),
}


def _importable(folder: Path) -> list[Path]:
    found = [*(marker.parent for marker in folder.glob("*/__init__.py")), *folder.glob("*.py")]
    return [
        path
        for path in sorted(found)
        if path.stem.isidentifier()
        and path.stem not in _NOT_SOURCE
        and not path.stem.startswith("test_")
    ]


def _usual_sources(project: Project) -> tuple[str, ...]:
    listed = project.table("tool.hatch.build.targets.wheel").get("packages")
    if listed:
        return tuple(listed)
    root = project.root
    in_src = {path.relative_to(root).parts[1] for path in root.glob("src/**/*.py")}
    if in_src:
        return tuple(f"src/{name}" for name in sorted(in_src - _NOT_SOURCE))
    found = _importable(root) or _importable(root / "lib")
    packages = [path for path in found if path.is_dir()]
    return tuple(path.relative_to(root).as_posix() for path in packages or found)


def _layers(value: object) -> tuple[tuple[str, ...], ...]:
    """Several stacks of layers, or just one."""
    is_one = isinstance(value, list) and bool(value) and all(isinstance(v, str) for v in value)
    return values.list_of(values.list_of(values.text))([value] if is_one else value)


_texts = values.list_of(values.text)

SOURCES = Setting(
    "sanity.sources",
    _texts,
    _usual_sources,
    "packages and modules whose types, imports and API are checked; found by the usual layouts",
)
SKIP = Setting("sanity.skip", _texts, (), "checks that are turned off")
EXCLUDE = Setting("sanity.exclude", _texts, (), "files that no check reads, as in .gitignore")
HEADER = Setting[Optional[str]](
    "sanity.header", values.text, None, "the comment that each source file must start with"
)
LAYERS = Setting(
    "sanity.layers",
    _layers,
    (),
    "stacks of modules, highest first; none imports one above it, nor `a | b` each other",
)
FILE_SIZE_LIMIT = Setting(
    "sanity.file-size-limit", values.size, values.size("1M"), "the largest file in the repository"
)
API_SINCE = Setting[Optional[str]](
    "sanity.api-since", values.text, None, "the git ref whose public API must keep working"
)
COMMANDS = Setting[dict[str, tuple[str, ...]]](
    "sanity.commands",
    values.table_of(values.command),
    {},
    "further checks by name; each is a command that must exit with 0",
)
TIMEOUT = Setting("sanity.timeout", values.seconds, 900.0, "seconds that one check may take")
