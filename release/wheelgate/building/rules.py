# SPDX-License-Identifier: Apache-2.0
"""What a build is checked for, beside the backend's own success."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wheelgate.building.ignored import IgnoredFiles
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem, RuleSet

_CLUTTER = re.compile(r"\.DS_Store|Thumbs\.db|\.coverage.*|.*(~|\.(py[co]|sw[op]|orig|bak|log|o))")
#: What an in-place build leaves beside a source file of the same name.
_DERIVED = (".so", ".pyd", ".c", ".cpp")
_BACKENDS_OWN_LIST = "the backend's own list, such as hatchling's artifacts or MANIFEST.in"


@dataclass(frozen=True)
class Build:
    ignored: IgnoredFiles
    #: The members of the sdist, without its top folder, and those of the wheels.
    in_sdist: frozenset[str]
    in_wheels: frozenset[str]


BUILD = RuleSet[Build]("build: the files")


@BUILD.rule("ignored-file", severity=WARNING)
def ignored_file(build: Build) -> Iterator[Problem]:
    """No git-ignored file inside a package stayed out of the build without your knowing.

    Such a file is usually local settings, and rightly left out. If it is a generated asset that
    the package needs, name it in `build.include` or in the backend's settings. A file that the
    backend makes again, such as a version file or an extension, is not reported.
    """
    root, packed = build.ignored.root, build.in_sdist | build.in_wheels
    stems = set(map(_without_suffixes, packed))
    needed = set(build.ignored.needed)
    for name, in_wheel in _inside_packages(
        build, {*build.ignored.left_out, *_links(build), *needed}
    ):
        spellings = {name, in_wheel}
        is_derived = name.endswith(_DERIVED) and stems & set(map(_without_suffixes, spellings))
        if is_derived or packed & spellings or not _is_more_than_clutter(root / name):
            continue
        if name in needed:
            message = f"{name} is ignored by git, and the backend left it out"
            yield Problem(message, name, hint=f"name it in {_BACKENDS_OWN_LIST}")
        else:
            message = f"{name} is ignored by git, so it stayed out of the build"
            hint = f"if the package needs it, name it in build.include or in {_BACKENDS_OWN_LIST}"
            yield Problem(message, name, hint=hint)


def _links(build: Build) -> Iterator[str]:
    """The tracked symbolic links that lead to something that stayed out."""
    root, left_out = build.ignored.root, set(build.ignored.left_out)
    for name in build.ignored.tracked:
        if os.path.islink(f"{root}/{name}"):
            target = PurePosixPath(posixpath.normpath(f"{name}/../{os.readlink(root / name)}"))
            if left_out.intersection(map(str, (target, *target.parents))):
                yield name


def _inside_packages(build: Build, names: set[str]) -> Iterator[tuple[str, str]]:
    """Those of `names` that lie in a shipped package, each with the path it has in a wheel."""
    tops = {name.partition("/")[0] for name in build.in_wheels if "/" in name}
    with_code = {
        folder
        for package in map(PurePosixPath, build.ignored.packages)
        for folder in (package, *package.parents)
    }

    def is_shipped(folder: PurePosixPath) -> bool:
        if build.in_wheels:
            return folder.name in tops
        # Without a wheel to ask, any package outside the tests may be shipped.
        return f"{folder}/__init__.py" in build.ignored.tracked and "test" not in folder.name

    for name in sorted(names):
        folders = (
            folder for folder in reversed(PurePosixPath(name).parents) if folder in with_code
        )
        if package := next(filter(is_shipped, folders), None):
            yield name, PurePosixPath(name).relative_to(package.parent).as_posix()


def _is_more_than_clutter(path: Path) -> bool:
    files = path.rglob("*") if path.is_dir() else [path]
    return any(not file.is_dir() and not _CLUTTER.fullmatch(file.name) for file in files)


def _without_suffixes(name: str) -> str:
    folder, file = posixpath.split(name)
    return posixpath.join(folder, file.partition(".")[0] or file)
