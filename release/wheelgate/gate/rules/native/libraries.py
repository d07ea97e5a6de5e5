# SPDX-License-Identifier: Apache-2.0
"""The shared libraries that a wheel's binaries link to."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename

from packaging.utils import canonicalize_name

from wheelgate.dist.binaries import PE, Image
from wheelgate.dist.extensions import extensions, images, loadable, stem
from wheelgate.dist.linking import Link, Linker
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.code.program import Reach
from wheelgate.gate.code.suppliers import alike
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing
from wheelgate.report.rules import Problem

LOADS_LIBRARIES = re.compile(r"CDLL|PyDLL|WinDLL|LoadLibrary|load_library|dlopen|LD_LIBRARY_PATH")
_ON_PATH = re.compile(r"\.data/(scripts|data)/")
_REPAIR = "bundle it with auditwheel, delocate or delvewheel"
_SET_RPATH = "run auditwheel or delocate on it, or set an RPATH that starts with $ORIGIN"
_DRIVER = re.compile(r"cuda|nvidia|opencl|vulkan|amdhip|ze_loader", re.IGNORECASE)


@CODE.rule("library-not-bundled")
def library_not_bundled(code: Code) -> Iterator[Problem]:
    """Each library that a binary links to is in the wheel, or on every system that the tag names.

    It is a warning where a dependency may bring the library, or only an optional part needs it.
    """
    # A binary meets the same fault under each of the wheel's tags.
    yield from dict.fromkeys(_unbundled(code))


def _unbundled(code: Code) -> Iterator[Problem]:
    wheel = code.wheel
    bundled = {basename(name).lower() for name in wheel.files}
    bundled |= {image.soname.lower() for each in loadable(wheel) for image in each.images}
    vital = essential(code)
    for platform, binary, image in images(wheel):
        path = binary.path
        for library in (name for name in image.needs if not platform.supplies(name)):
            if library.startswith("/") or basename(library).lower() not in bundled:
                certain = path in vital and not _may_be_supplied(wheel, image, library)
                message = f"{path} needs {library}, which is neither bundled nor part of the system"
                yield Problem(message, path, None, _REPAIR, error_if(certain))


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
    # Programs on PATH are left out: their way to site-packages depends on the installation.
    starts = modules | {path for path, image in found.items() if image.is_program}
    linked = {basename(name) for image in found.values() for name in image.needs}
    unlinked = [path for path in found.keys() - starts if basename(path) not in linked]
    starts |= {path for path in unlinked if _is_loaded_by_python(code, path)}
    starts = {path for path in starts if not _ON_PATH.search(path)}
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
        message = f"no search path leads from {listing(binaries, 1)} to the bundled {library}: " + (
            f"the RPATH is {folders}" if folders else "there is no RPATH"
        )
        yield Problem(message, binaries[0], None, _SET_RPATH, error_if(certain))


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
    return any(
        re.search(rf"{re.escape(name)}|glob\(|listdir\(", program.source(each)) for each in loaders
    )


def essential(code: Code) -> set[str]:
    """The binaries that no user can do without, and all that they link to."""
    wheel, reach = code.wheel, code.program.reach
    binaries = {each.path: each for each in loadable(wheel)}
    # With no requirements, not even in an extra, a wheel has no optional parts.
    has_options = bool(wheel.metadata.requirements)
    found = {
        each.path
        for each in extensions(wheel)
        if reach.get(each.module) is Reach.ALWAYS or not has_options
    }
    found |= {path for path in binaries if ".data/scripts/" in path or len(binaries) == 1}
    by_name = {basename(path): path for path in binaries}
    pending = list(found & binaries.keys())
    while pending:
        needs = [name for image in binaries[pending.pop()].images for name in image.needs]
        linked = {by_name[name] for name in map(basename, needs) if name in by_name}
        pending += linked - found
        found |= linked
    return found


def _may_be_supplied(wheel: Wheel, image: Image, library: str) -> bool:
    """By a graphics driver, or a dependency named for this wheel, a library or the search path."""
    if library.startswith("/"):
        return False
    clues = [stem(name).removeprefix("lib") for name in image.needs]
    clues += [folder for each in image.search_path for folder in each.split("/")]
    clues = [clue for clue in clues if len(clue) > 2 and clue != "lib"]
    names = [each.name for each in wheel.metadata.requirements]
    own, others = wheel.filename.name, [each.name for each in wheel.metadata.dependencies]
    has_companion = any(canonicalize_name(name).startswith(own) for name in others)
    is_named = any(alike(clue, name) for clue in clues for name in names)
    return bool(_DRIVER.search(library)) or has_companion or is_named
