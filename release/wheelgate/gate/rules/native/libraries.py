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
from wheelgate.gate.rules.sets import CODE, Code, error_if
from wheelgate.report.findings import Severity
from wheelgate.report.rules import Problem

LOADS_LIBRARIES = re.compile(r"CDLL|PyDLL|WinDLL|LoadLibrary|load_library|dlopen|LD_LIBRARY_PATH")
_ON_PATH = re.compile(r"\.data/(scripts|data)/")
_REPAIR = "bundle it with auditwheel, delocate or delvewheel"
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
    """The search path (RPATH) of each extension and program leads to the libraries bundled for it.

    Otherwise it loads only on the machine that built it. It is a warning where another extension
    loads the library, since that one may always be imported first. A library that Python code
    loads beforehand is fine.
    """
    for found in _images_by_machine(code.wheel):
        yield from _unreachable(code, found)


def _unreachable(code: Code, found: dict[str, Image]) -> Iterator[Problem]:
    wheel, vital = code.wheel, essential(code)
    modules = {each.path for each in extensions(wheel)} & found.keys()
    linker = Linker(found)
    # Programs on PATH are left out: their way to site-packages depends on the installation.
    programs = [path for path, image in found.items() if image.is_program]
    starts = [path for path in (*sorted(modules), *programs) if not _ON_PATH.search(path)]
    links = {start: list(linker.links(start)) for start in starts}
    bundled = {basename(path) for path in found}
    unreached: dict[Link, str] = {}
    for start in sorted(starts, key=lambda path: path not in vital):
        for link in links[start]:
            if not link.found and _is_own(wheel, link.library, bundled):
                unreached.setdefault(link, start)
    reached = {link.library for start in modules for link in links.get(start, ()) if link.found}
    for link, start in unreached.items():
        if start not in modules or not _is_preloaded(code, link.library):
            certain = start in vital and not (start in modules and link.library in reached)
            yield _unreached(link, found[link.binary], error_if(certain))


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


def _is_preloaded(code: Code, library: str) -> bool:
    """Whether Python code may load the library by itself, after which the loader knows its name."""
    program, name = code.program, stem(library).removeprefix("lib").partition("-")[0]
    loaders = [
        each for each in program.modules(Reach.GUARDED) if program.matches(each, LOADS_LIBRARIES)
    ]
    return any(
        re.search(rf"{re.escape(name)}|glob\(|listdir\(", program.source(each)) for each in loaders
    )


def _unreached(link: Link, image: Image, severity: Severity) -> Problem:
    searched = (
        f"its RPATH is {':'.join(image.search_path)}" if image.search_path else "it has no RPATH"
    )
    message = (
        f"{link.binary} has no search path that leads to the bundled {link.library}: {searched}"
    )
    hint = (
        "run auditwheel or delocate on it, or set a path that starts with $ORIGIN or @loader_path"
    )
    return Problem(message, link.binary, None, hint, severity)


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
