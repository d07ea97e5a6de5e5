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
    the package needs, name it in `build.include`. A file that the backend makes again, such as a
    version file or an extension, is not reported.
    """
    root, packed = build.ignored.root, build.in_sdist | build.in_wheels
    made = {_without_suffixes(name) for name in packed} | {
        str(folder) for name in packed for folder in PurePosixPath(name).parents
    }
    for name, package_path in _inside_packages(build):
        is_derived = name.endswith((".so", ".pyd", ".c", ".cpp", ".html"))
        spellings = {name, package_path}
        if is_derived and made.intersection(map(_without_suffixes, spellings)):
            continue
        if _CLUTTER.fullmatch(posixpath.basename(name)) or packed & spellings:
            continue
        if not (root / name).is_dir() or _holds_more_than_clutter(root / name):
            yield Problem(
                f"{name} is ignored by git, so it stayed out of the build",
                name,
                hint="if the package needs it, add it to include in [tool.wheelgate.build]",
            )


def _inside_packages(build: Build) -> Iterator[tuple[str, str]]:
    """What stayed out of a shipped package, by its path in the project and in a wheel."""
    root, left_out = build.ignored.root, set(build.ignored.left_out)
    tops = {name.partition("/")[0] for name in build.in_wheels if "/" in name}
    for name in sorted(build.ignored.tracked):
        if os.path.islink(f"{root}/{name}"):
            target = PurePosixPath(posixpath.normpath(f"{name}/../{os.readlink(root / name)}"))
            if left_out.intersection(map(str, (target, *target.parents))):
                left_out.add(name)
    for name in sorted(left_out):
        for folder in reversed(PurePosixPath(name).parents):
            is_code = any(f"{each}/".startswith(f"{folder}/") for each in build.ignored.packages)
            # Without a wheel to ask, any package outside the tests may be shipped.
            is_package = (root / folder / "__init__.py").exists() and "test" not in folder.name
            if is_code and (folder.name in tops if build.in_wheels else is_package):
                yield name, PurePosixPath(name).relative_to(folder.parent).as_posix()
                break


def _holds_more_than_clutter(folder: Path) -> bool:
    return any(path.is_file() and not _CLUTTER.fullmatch(path.name) for path in folder.rglob("*"))


def _without_suffixes(name: str) -> str:
    folder, file = posixpath.split(name)
    return posixpath.join(folder, file.partition(".")[0] or file)
