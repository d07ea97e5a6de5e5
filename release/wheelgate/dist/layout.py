# SPDX-License-Identifier: Apache-2.0
"""Where a wheel's files are installed, and which modules they make."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property

from wheelgate.scanning.imports import lineage

#: Folders of a checkout that are no part of what users import.
CHECKOUT_FOLDERS = {
    *("test", "tests", "testing", "doc", "docs", "example", "examples", "samples"),
    *("benchmark", "benchmarks", "scripts", "tools", "src", "venv", "node_modules"),
}
BUILD_FOLDERS = {"build", "dist"}

_LIBRARY = re.compile(r"^[^/]+\.data/(?:purelib|platlib)/")
_NOT_LIBRARY = re.compile(r"[^/]+\.(?:data|dist-info)/")
_MODULE = re.compile(r"((?:\w+/)*\w+)(?:\.py[cw]?|(?:\.[\w-]+)?\.(?:so|pyd))")
_TEST_MATERIAL = re.compile(
    r"/(_?tests?|\w+_tests?|test_\w+|test_?(data|suite)|fixtures|examples?|samples|demos?|docs?"
    r"|benchmarks?)/|/(test_\w*|\w*_tests?|tests|conftest|setup)\.py$",
    re.IGNORECASE,
)
_ASSETS = re.compile(r"/(?:templates?|static)/", re.IGNORECASE)
_TEMPLATE = re.compile(r"/templates?/", re.IGNORECASE)


def installed_path(member: str) -> str:
    """A member's path below site-packages. One that is installed elsewhere keeps its name."""
    return _LIBRARY.sub("", member)


def is_test_material(path: str) -> bool:
    """Whether a file is among tests, examples or documentation, below its top-level folder."""
    # Below these folders, `docs` or `demo` is a part of a web site or of a generated project.
    outside = _ASSETS.split(path, maxsplit=1)
    return bool(_TEST_MATERIAL.search(path if len(outside) == 1 else f"{outside[0]}/"))


def is_accessory(path: str) -> bool:
    """Whether a file is test material or a template, and so is not code that users run."""
    return bool(_TEST_MATERIAL.search(path) or _TEMPLATE.search(path))


class Layout:
    """The files, modules and packages that a list of members puts into site-packages."""

    def __init__(self, members: Iterable[str], distribution: str) -> None:
        self._distribution = distribution.replace("-", "_")
        installed = ((installed_path(member), member) for member in members)
        #: From each path below site-packages to its member.
        self.files = {path: member for path, member in installed if not _NOT_LIBRARY.match(path)}
        #: From each module's name to its member: for a package, its `__init__`.
        self.modules: dict[str, str] = {}
        self.packages: set[str] = set()
        #: The modules that have an extension, which Python prefers to any source beside it.
        self.compiled: set[str] = set()
        for path in sorted(
            self.files, key=lambda path: ("/__init__." in path, path.endswith(".py"))
        ):
            found = _MODULE.fullmatch(path)
            if found and "__pycache__/" not in path:
                name = found[1].removesuffix("/__init__").replace("/", ".")
                self.modules[name] = self.files[path]
                if found[1].endswith("/__init__"):
                    self.packages.add(name)
                if path.endswith((".so", ".pyd")):
                    self.compiled.add(name)

    @cached_property
    def importable(self) -> set[str]:
        """Every module, and every folder, since Python imports one as a namespace package."""
        folders = {path.rpartition("/")[0] for path in self.files}
        names = set(self.modules)
        for folder in folders:
            names.update(lineage(folder.partition(".")[0].replace("/", ".")))
        return names

    @property
    def top_levels(self) -> set[str]:
        """The names that `import` finds directly in site-packages."""
        return {name for name in self.importable if name.isidentifier()}

    @cached_property
    def roots(self) -> list[str]:
        """The top-level modules and packages.

        In a namespace package such as `google`, these are the first real packages below it.
        """
        return sorted(
            name
            for name in self.modules
            if self.packages.isdisjoint(lineage(name.rpartition(".")[0]))
            and all(part.isidentifier() and not part.startswith("__") for part in name.split("."))
        )

    @cached_property
    def public_roots(self) -> list[str]:
        """The roots that users are meant to import, without private ones and stray folders."""
        own = [name for name in self.roots if not self.is_litter(name.partition(".")[0])]
        own = [name for name in own if not is_accessory(self.modules[name])] or own
        public = [name for name in own if not re.search(r"(^|\.)_|__mypyc$", name)]
        return public or own

    @cached_property
    def main_roots(self) -> list[str]:
        """The root that bears the distribution's name, or else the only public one."""
        named = [name for name in self.public_roots if self.is_namesake(name)]
        return named or (self.public_roots if len(self.public_roots) == 1 else [])

    def is_namesake(self, module: str) -> bool:
        return module.lower().replace(".", "_") == self._distribution

    def is_litter(self, top_level: str) -> bool:
        """Whether a top-level name is one that any checkout has, and not this project's own."""
        generic = CHECKOUT_FOLDERS | BUILD_FOLDERS | {"setup", "conftest", "noxfile"}
        return top_level.lower() in generic and not self.is_namesake(top_level)

    def is_loose(self, module: str) -> bool:
        """Whether a module is inside a package, but in a subfolder that has no `__init__.py`."""
        parents = list(lineage(module.rpartition(".")[0]))
        is_package = [parent in self.packages for parent in parents]
        return any(outer and not inner for inner, outer in zip(is_package, is_package[1:]))
