# SPDX-License-Identifier: Apache-2.0
"""Binaries that are sound by their tags, and that some of the systems named there cannot start."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename

from wheelgate.dist.binaries import ELF, MACH_O, PE, Binary
from wheelgate.dist.extensions import extensions, images, loadable, stem
from wheelgate.gate.code.program import Reach
from wheelgate.gate.rules.native.libraries import essential
from wheelgate.gate.rules.native.search_paths import LOADS_LIBRARIES
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem

rule = CODE.rule

_LARGE_PAGE = 64 << 10
_USUAL_MACHINES = frozenset({"x86_64", "arm64"})
_NAMES_A_PLATFORM = re.compile(
    r"[-_.]?(x86[-_]64|amd64|x64|aarch64|arm(64|v\d\w?|hf)?|i[36]86|x86|ppc64(le)?|s390x|riscv64"
    r"|universal2?|linux|musl|gnu|darwin|mac(os)?x?|osx|win(dows)?|32|64)"
)


@rule("executable-stack")
def executable_stack(code: Code) -> Iterator[Problem]:
    """No extension or library for Linux asks for an executable stack.

    From glibc 2.41 on, and under SELinux, Python cannot load one that does. The usual cause is an
    assembly file without a `.note.GNU-stack` section. For a library that no extension links to,
    this is a warning.
    """
    wheel = code.wheel
    found = {
        binary.path: image
        for platform, binary, image in images(wheel)
        if image.needs_executable_stack and not image.is_program and platform.system != "musllinux"
    }
    if not found:
        return
    linked = {name for _, _, image in images(wheel) for name in image.needs}
    used = essential(code) | {each.path for each in extensions(wheel)}
    for path, image in found.items():
        message = f"{path} asks for an executable stack, which glibc 2.41 and later refuse"
        certain = path in used or not linked.isdisjoint({basename(path), image.soname})
        yield Problem(message, path, None, "link it with -Wl,-z,noexecstack", error_if(certain))


@rule("page-size", severity=WARNING)
def page_size(code: Code) -> Iterator[Problem]:
    """Each binary for ARM64 Linux is aligned for memory pages of 64K.

    Kernels with such pages, as on RHEL 8 and many ARM servers, cannot load it otherwise. The usual
    cause is an old patchelf, or a linker that was told of 4K pages.
    """
    pages = {
        binary.path: image.largest_page
        for _, binary, image in images(code.wheel)
        if image.machine == "arm64" and 0 < image.largest_page < _LARGE_PAGE
    }
    for path, page in pages.items():
        message = f"{path} is aligned for a page size of {page:,} bytes, and fails with 64K pages"
        hint = "link it with -Wl,-z,max-page-size=65536, and repair with a current auditwheel"
        yield Problem(message, path, hint=hint)


@rule("loaded-library")
def loaded_library(code: Code) -> Iterator[Problem]:
    """A library that Python code loads by itself, as with ctypes, is there for the wheel's machine.

    Usually a prebuilt copy for the author's machine was packed into every wheel. It is a warning
    where the library is for another system, which the code may test for, and where a wheel for
    any platform has it for only one of x86-64 and ARM64.
    """
    wheel = code.wheel
    modules = {each.path for each in extensions(wheel)}
    builds: dict[str, list[Binary]] = defaultdict(list)
    for each in loadable(wheel):
        if each.path not in modules and not any(image.is_program for image in each.images):
            builds[_library_name(each.path)].append(each)
    wanted = {(each.format, each.machines) for each in wheel.platforms}
    if wheel.is_pure:
        wanted = {(ELF, _USUAL_MACHINES), (MACH_O, _USUAL_MACHINES)}
    for name, copies in builds.items():
        for kind, machines in sorted(wanted, key=str):
            same_system = [each for each in copies if each.format == kind]
            missing = machines.difference(*(each.machines for each in same_system))
            # A DLL is often a helper that only Windows needs.
            present = same_system or [e for e in copies if e.format != PE and not wheel.is_pure]
            if missing and present and (loader := _loader_of(code, name)):
                have = listing(sorted({f"{e.format} for {m}" for e in present for m in e.machines}))
                message = (
                    f"{loader} loads {present[0].path}, which is there as {have},"
                    f" but not as {kind} for {' and '.join(sorted(missing))}"
                )
                severity = error_if(same_system and not wheel.is_pure)
                yield Problem(message, present[0].path, None, "build it for that machine", severity)


def _library_name(path: str) -> str:
    """The name that the builds of one library for several machines have in common."""
    name = stem(path).lower().removeprefix("lib")
    return _NAMES_A_PLATFORM.sub("", name) or name


def _loader_of(code: Code, name: str) -> str | None:
    """A module that names the library, in a wheel whose code loads libraries."""
    program = code.program
    modules = program.modules(Reach.GUARDED)
    if not any(program.matches(each, LOADS_LIBRARIES) for each in modules):
        return None
    quoted = re.compile(rf"""["'/](lib)?{re.escape(name)}(?![a-z])[^\s"']*["']""", re.IGNORECASE)
    naming = [each for each in modules if program.matches(each, quoted)]
    naming.sort(key=lambda each: not program.matches(each, LOADS_LIBRARIES))
    return program.path(naming[0]) if naming else None
