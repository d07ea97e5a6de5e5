# SPDX-License-Identifier: Apache-2.0
"""Sorts the files that a wheel should have and lacks, by how much users will miss each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from wheelgate.dist.layout import Layout, is_accessory, is_test_material
from wheelgate.gate.code.mentions import Mentions
from wheelgate.gate.code.program import Program, Reach
from wheelgate.gate.comparing import file_kinds
from wheelgate.scanning.imports import Import, lineage

_TOOL_FOLDER = re.compile(r"/(tools|dev|src|ci|(code_?)?gen(erators?)?)/")
_SCRIPT_FOLDER = re.compile(r"/(scripts?|bin)/")
_LIBRARY = re.compile(r"(^|/)lib[^/.]*\.so$")


class MissingModule(NamedTuple):
    """A module or a whole package that the wheel lacks."""

    name: str
    #: Its file, or for a package its folder with a final slash.
    path: str
    #: A member of the wheel that imports it. Empty if none does.
    importer: str


class MissingData(NamedTuple):
    """One file, or the files of a folder of which the wheel has nothing."""

    path: str
    files: list[str]
    #: A member of the wheel that names the first of the files. Empty if none does.
    named_by: str


class Omissions:
    """What `program` lacks of `expected`, other than tests, notes and C sources."""

    def __init__(self, expected: Layout, program: Program, absent: Iterable[str]) -> None:
        """`absent` are the paths of `expected` that have no counterpart in the wheel."""
        self._expected = expected
        self._program = program
        self._mentions = Mentions(program)
        self._absent = sorted(path for path in absent if not self._is_unwanted(path))

    def _is_unwanted(self, path: str) -> bool:
        top = path.partition("/")[0].removesuffix(".py")
        return (
            is_test_material(path)
            or self._expected.is_litter(top)
            or file_kinds.is_never_read(path)
        )

    @cached_property
    def _module_at(self) -> dict[str, str]:
        """From a path to the module that it makes. A plain shared library makes none."""
        paths = {member: path for path, member in self._expected.files.items()}
        modules = {paths[member]: name for name, member in self._expected.modules.items()}
        return {
            path: name
            for path, name in modules.items()
            if not _LIBRARY.search(path) and not is_accessory(path)
        }

    @cached_property
    def modules(self) -> list[MissingModule]:
        """The public modules and the imported ones. A whole package counts once."""
        present = {above for name in self._program.layout.modules for above in lineage(name)}
        names = {self._module_at[path]: path for path in self._absent if path in self._module_at}
        missing: dict[str, MissingModule] = {}
        for name, path in names.items():
            if name in present:
                continue
            importer = self._importer_of(name)
            if importer or self._is_public(name, path):
                outermost = [each for each in lineage(name) if each not in present][-1]
                is_package = outermost != name or name in self._expected.packages
                place = outermost.replace(".", "/") + "/" if is_package else path
                if outermost not in missing or (importer and not missing[outermost].importer):
                    missing[outermost] = MissingModule(outermost, place, importer)
        return sorted(missing.values())

    def _is_public(self, name: str, path: str) -> bool:
        is_tool = self._expected.is_loose(name) and (
            self._is_for_building(path) or bool(_SCRIPT_FOLDER.search(path))
        )
        return file_kinds.is_public(name) and not is_tool

    def _is_for_building(self, path: str) -> bool:
        """Whether it lies among a project's tools or C sources, in a folder that is no package."""
        folder = path.rpartition("/")[0]
        if folder.replace("/", ".") in self._expected.packages:
            return False
        return folder in self._native_folders or bool(_TOOL_FOLDER.search(path))

    @cached_property
    def _native_folders(self) -> set[str]:
        return {
            path.rpartition("/")[0]
            for path in self._expected.files
            if file_kinds.is_native_source(path)
        }

    def _importer_of(self, module: str) -> str:
        """Guarded imports count too, since their fallback hides the loss from every test."""
        program = self._program
        parent, _, last = module.rpartition(".")

        def needs(each: Import) -> bool:
            if module in lineage(each.module):
                return not self.may_be_an_alias(module)
            return each.module == parent and last in each.names and program.lacks_name(parent, last)

        for importer in self._importers.get(module, ()):
            outline = program.outline(importer)
            if outline and any(map(needs, outline.imports)):
                return program.path(importer)
        # An optional extension is often imported by a helper, which is given its name.
        named = (
            self._mentions.of_word(module) if parent and module in self._expected.compiled else ()
        )
        return next((each.member for each in named if not self.may_be_an_alias(module)), "")

    def may_be_an_alias(self, module: str) -> bool:
        """Whether the wheel may make the module at run time, by putting it into `sys.modules`."""
        program = self._program
        has_parent = any(name in program.layout.modules for name in lineage(module))
        return has_parent and module not in program.layout.importable and not program.lacks(module)

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        importers = defaultdict(list)
        for module in self._program.modules(Reach.GUARDED):
            targets = {
                name for each in self._program.likely_imports(module) for name in each.targets
            }
            for name in {above for target in targets for above in lineage(target)}:
                importers[name].append(module)
        return dict(importers)

    @cached_property
    def data(self) -> list[MissingData]:
        """Other files. Those inside a missing package are covered by `modules`."""
        folders = {folder for path in self._program.layout.files for folder in _folders(path)}
        missing_packages = {each.path for each in self.modules}
        groups: dict[str, dict[str, str]] = defaultdict(dict)
        for path in self._absent:
            if path in self._module_at or not missing_packages.isdisjoint(_folders(path)):
                continue
            is_source = file_kinds.is_seldom_read(path) or self._is_for_building(path)
            named_by = self._mentions.of_file(path, strictly=is_source) or ""
            if named_by or not (is_source or self._is_spare(path)):
                place = next((folder for folder in _folders(path) if folder not in folders), path)
                groups[place][path] = named_by
        missing = []
        for place, found in groups.items():
            named_first = sorted(found, key=lambda path: not found[path])
            missing.append(MissingData(place, named_first, found[named_first[0]]))
        return missing

    def _is_spare(self, path: str) -> bool:
        """Whether it is the stub of a module that is gone too, or a second build of a module."""
        module = path.partition(".")[0].removesuffix("/__init__").replace("/", ".")
        if path.endswith(".pyi"):
            return module not in self._program.layout.modules
        is_module = path.endswith((".py", ".so", ".pyd")) and not _LIBRARY.search(path)
        return is_module and module in self._expected.modules and not is_accessory(path)


def _folders(path: str) -> Iterator[str]:
    """The folders above a file, outermost first, each with a final slash."""
    return (f"{folder}/" for folder in reversed(list(PurePosixPath(path).parents)[:-1]))
