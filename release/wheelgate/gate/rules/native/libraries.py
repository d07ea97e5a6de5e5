# SPDX-License-Identifier: Apache-2.0
"""The shared libraries that a wheel's binaries link to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename

from packaging.utils import canonicalize_name

from wheelgate.dist.binaries import Image
from wheelgate.dist.extensions import extensions, images, loadable, stem
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.code.program import Reach
from wheelgate.gate.code.suppliers import alike
from wheelgate.gate.rules.sets import CODE, Code, error_if
from wheelgate.report.rules import Problem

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
    """Whether a graphics driver or a dependency may bring the library.

    A dependency may if it is named for this wheel, for a linked library or for a folder to search.
    """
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
