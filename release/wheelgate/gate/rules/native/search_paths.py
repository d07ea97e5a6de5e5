# SPDX-License-Identifier: Apache-2.0
"""Whether the loader finds the libraries that a wheel bundles."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename

from wheelgate.dist.binaries import PE, Image
from wheelgate.dist.extensions import extensions, images, stem
from wheelgate.dist.linking import Link, Linker
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.code.program import Reach
from wheelgate.gate.rules.native.libraries import essential
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing
from wheelgate.report.rules import Problem

LOADS_LIBRARIES = re.compile(r"CDLL|PyDLL|WinDLL|LoadLibrary|load_library|dlopen|LD_LIBRARY_PATH")
_OUTSIDE_SITE_PACKAGES = re.compile(r"\.data/(scripts|data)/")
_SET_RPATH = "run auditwheel or delocate on it, or set an RPATH that starts with $ORIGIN"


@CODE.rule("library-search-path")
def library_search_path(code: Code) -> Iterator[Problem]:
    """The search path (RPATH) of each binary leads to the libraries that are bundled for it.

    Otherwise it loads only on the machine that built it. It is a warning where another extension
    loads the library, since that one may always be imported first. A library that Python code
    loads beforehand is fine.
    """
    for found in _images_by_machine(code.wheel):
        yield from _unreachable(code, found)


def _unreachable(code: Code, found: dict[str, Image]) -> Iterator[Problem]:
    """One problem for each library, however many binaries fail to find it."""
    wheel, vital, linker = code.wheel, essential(code), Linker(found)
    modules = {each.path for each in extensions(wheel)} & found.keys()
    starts = _loaded_first(code, found, modules)
    bundled = {basename(path) for path in found}
    # From each library to the extensions and programs that fail for want of it.
    failing: dict[str, dict[str, Link]] = defaultdict(dict)
    reached = set()
    for start in sorted(starts, key=lambda path: (path not in vital, path)):
        for link in linker.links(start):
            if link.found and start in modules:
                reached.add(link.library)
            elif not link.found and _is_own(wheel, link.library, bundled):
                failing[link.library].setdefault(start, link)
    for library, links in failing.items():
        if _is_loaded_by_python(code, library):
            continue
        certain = any(
            start in vital and not (start in modules and library in reached) for start in links
        )
        binaries = list(dict.fromkeys(link.binary for link in links.values()))
        folders = ":".join(found[binaries[0]].search_path)
        searched = f"the RPATH is {folders}" if folders else "there is no RPATH"
        message = (
            f"no search path leads from {listing(binaries, 1)} to the bundled {library}: {searched}"
        )
        yield Problem(message, binaries[0], None, _SET_RPATH, error_if(certain))


def _loaded_first(code: Code, found: dict[str, Image], modules: set[str]) -> set[str]:
    """The extensions, the programs, and the libraries that only Python code loads."""
    starts = modules | {path for path, image in found.items() if image.is_program}
    linked = {basename(name) for image in found.values() for name in image.needs}
    unlinked = [path for path in found.keys() - starts if basename(path) not in linked]
    starts |= {path for path in unlinked if _is_loaded_by_python(code, path)}
    # From outside site-packages, the way to it depends on the installation.
    return {path for path in starts if not _OUTSIDE_SITE_PACKAGES.search(path)}


def _images_by_machine(wheel: Wheel) -> list[dict[str, Image]]:
    """Windows is left out, since there it is Python code that adds the folders to search."""
    by_machine: dict[str, dict[str, Image]] = defaultdict(dict)
    for _, binary, image in images(wheel):
        if binary.format != PE:
            by_machine[image.machine][binary.path] = image
    return list(by_machine.values())


def _is_own(wheel: Wheel, library: str, bundled: set[str]) -> bool:
    on_system = any(each.system != "linux" and each.supplies(library) for each in wheel.platforms)
    return basename(library) in bundled and not library.startswith("/") and not on_system


def _is_loaded_by_python(code: Code, library: str) -> bool:
    """Whether Python code may load the library by itself. The loader then knows it by name."""
    program, name = code.program, stem(library).removeprefix("lib").partition("-")[0]
    loaders = [
        each for each in program.modules(Reach.GUARDED) if program.matches(each, LOADS_LIBRARIES)
    ]
    named = re.compile(rf"""["'/](lib)?{re.escape(name)}[^\s"']*["']|glob\(|listdir\(|iterdir\(""")
    return any(program.matches(each, named) for each in loaders)
