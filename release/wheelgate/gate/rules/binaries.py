# SPDX-License-Identifier: Apache-2.0
"""Compiled code against the wheel's tags."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from packaging.tags import Tag

from wheelgate.findings import WARNING
from wheelgate.gate.code.program import Reach
from wheelgate.gate.code.suppliers import alike
from wheelgate.gate.model.binaries import ELF, PE, Binary, Image
from wheelgate.gate.model.extensions import Extension, extensions
from wheelgate.gate.model.layout import is_accessory
from wheelgate.gate.model.platforms import Platform
from wheelgate.gate.model.wheel import Wheel
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing, warning_if
from wheelgate.rules import Problem, Skip, Verdict

rule = CODE.rule

_VITAL_FOLDER = re.compile(r"\.(libs|dylibs)/|\.data/scripts/")
_PYTHON_DLL = re.compile(r"python(3\d+t?)\.dll", re.IGNORECASE)
_REPAIR = "bundle it with auditwheel, delocate or delvewheel"
# glibc marks support for packed relocations with a name in place of a number.
_NAMED_VERSIONS = {"GLIBC_ABI_DT_RELR": "GLIBC_2.36"}


@rule("binary-format")
def binary_format(code: Code) -> Iterator[Problem]:
    """Each extension module and library is a whole ELF, Mach-O or PE file.

    Usually a copy was cut short, or the file is a pointer from Git LFS.
    """
    wheel = code.wheel
    vital = _vital(wheel)
    for path in sorted(vital - wheel.scan.binaries.keys()):
        yield Problem(
            f"{path} is named like an extension, but is no binary", path, hint="build it again"
        )
    for path, binary in wheel.scan.binaries.items():
        if binary.damage and not is_accessory(path):
            message = f"{path} is a damaged {binary.format} file: {binary.damage}"
            yield Problem(message, path, None, "build it again", error_if(path in vital))


@rule("binary-in-pure-wheel")
def binary_in_pure_wheel(code: Code) -> Iterator[Problem]:
    """A wheel for `any` platform holds no code for just one.

    The backend did not know of the binary. Libraries for several systems side by side, and
    launchers for Windows, are taken to be chosen at run time.
    """
    wheel = code.wheel
    if not wheel.is_pure:
        return
    modules = {each.path for each in extensions(wheel)}
    binaries = [each for each in _loadable(wheel) if not each.path.lower().endswith(".exe")]
    for_one_system = len({(each.format, each.machines) for each in binaries}) == 1
    for each in binaries:
        if each.path in modules or for_one_system:
            certain = for_one_system and (each.path in modules or each.format != PE)
            message = f"{each.path} is {_describe(each)}, in a wheel for any platform"
            hint = "give the wheel a platform tag, or leave the file out"
            yield Problem(message, each.path, None, hint, error_if(certain))


@rule("binary-machine")
def binary_machine(code: Code) -> Iterator[Verdict]:
    """Binaries are for the system and the machine in the tag: for universal2, both machines.

    The usual cause is a cross-build that used the host's compiler. Helpers for other machines
    are fine beside those for the right one.
    """
    wheel = code.wheel
    binaries, vital = _loadable(wheel), _vital(wheel)
    if wheel.scan.binaries and not wheel.is_pure and not wheel.platforms:
        yield Skip("binaries are judged for Linux, macOS and Windows only")
    for platform in wheel.platforms:
        fitting = [each for each in binaries if each.format == platform.format]
        served = platform.machines <= {machine for each in fitting for machine in each.machines}
        suited = {_stem(each.path) for each in fitting if platform.machines <= each.machines}
        for each in binaries:
            missing = platform.machines - (
                each.machines if each.format == platform.format else set()
            )
            is_launcher = each.format == PE != platform.format and each.path not in vital
            if missing and not is_launcher and (each.path in vital or not served):
                needed = f"{platform.format} for {' and '.join(sorted(platform.machines))}"
                message = f"{each.path} is {_describe(each)}, but {platform.tag} needs {needed}"
                severity = warning_if(_stem(each.path) in suited)
                yield Problem(message, each.path, None, "build it for that platform", severity)


@rule("glibc-version")
def glibc_version(code: Code) -> Iterator[Problem]:
    """No binary needs a newer glibc or C++ runtime than its manylinux tag promises.

    The wheel was built on a newer system than it is tagged for, and not checked by auditwheel.
    """
    for platform, binary, image in _images(code.wheel, "manylinux"):
        asked = [
            _NAMED_VERSIONS.get(v, v) for v, lib in image.symbol_versions if platform.supplies(lib)
        ]
        for family, newest in platform.newest_symbols.items():
            versions = [
                v.partition("_")[2] for v in asked if re.fullmatch(rf"{family}_\d+(\.\d+)*", v)
            ]
            needed = max(versions, key=_numbers, default="0")
            if _numbers(needed) > _numbers(newest):
                message = (
                    f"{binary.path} needs {family} {needed}, but {platform.tag} has only {newest}"
                )
                hint = "build in that manylinux image, or raise the tag"
                yield Problem(message, binary.path, hint=hint)


@rule("macos-version")
def macos_version(code: Code) -> Iterator[Problem]:
    """No binary is built for a later macOS than the tag names.

    Usually a bundled library came from Homebrew. Between versions before 11 this is a warning.
    """
    for platform, binary, image in _images(code.wheel, "macosx"):
        promised = max(platform.version, (11, 0) if image.machine == "arm64" else (0, 0))
        if image.oldest_macos > promised:
            needed = ".".join(map(str, image.oldest_macos))
            message = f"{binary.path} needs macOS {needed}, but the tag is {platform.tag}"
            hint = "set MACOSX_DEPLOYMENT_TARGET for all that is built, or raise the tag"
            certain = image.oldest_macos[0] > promised[0]
            yield Problem(message, binary.path, None, hint, error_if(certain))


@rule("library-not-bundled")
def library_not_bundled(code: Code) -> Iterator[Problem]:
    """Each library that a binary links to is in the wheel, or on every system that the tag names.

    It is a warning where a dependency may bring the library, or only an optional part needs it.
    """
    wheel = code.wheel
    bundled = {posixpath.basename(name).lower() for name in wheel.files}
    bundled |= {image.soname.lower() for each in _loadable(wheel) for image in each.images}
    images = list(_images(wheel))
    lacking = [
        (platform, binary, library)
        for platform, binary, image in images
        for library in image.needs
        if not platform.supplies(library)
        and (library.startswith("/") or posixpath.basename(library).lower() not in bundled)
    ]
    affected = {binary.path for _, binary, _ in lacking}
    essential = _essential(code) | (
        affected if len(affected) == len({b.path for _, b, _ in images}) else set()
    )
    problems = []
    for platform, binary, library in lacking:
        certain = binary.path in essential and not _may_be_supplied(wheel, binary, library)
        message = (
            f"{binary.path} needs {library}, which is neither bundled nor part of {platform.tag}"
        )
        problems.append(Problem(message, binary.path, None, _REPAIR, error_if(certain)))
    yield from dict.fromkeys([*problems, *_out_of_reach(wheel, bundled)])


def _out_of_reach(wheel: Wheel, bundled: set[str]) -> Iterator[Problem]:
    """ELF extensions that could find a bundled library only if other code had loaded it."""
    modules = {each.path for each in extensions(wheel)}
    for platform, binary, image in _images(wheel):
        if (
            binary.format == ELF
            and binary.path in modules
            and "ORIGIN" not in str(image.search_path)
        ):
            for library in image.needs:
                if library.lower() in bundled and not platform.supplies(library):
                    message = (
                        f"{binary.path} has no search path that leads to the bundled {library}"
                    )
                    yield Problem(message, binary.path, None, _REPAIR, WARNING)


def _essential(code: Code) -> set[str]:
    """The binaries that no user can do without, and all that they link to.

    With no requirements, not even in an extra, a wheel has no optional parts.
    """
    wheel, reach = code.wheel, code.program.reach
    found = {
        each.path
        for each in extensions(wheel)
        if reach.get(each.module) is Reach.ALWAYS or not wheel.metadata.requirements
    }
    found |= {path for path in wheel.scan.binaries if ".data/scripts/" in path}
    by_name = {posixpath.basename(path): path for path in wheel.scan.binaries}
    pending = list(found & wheel.scan.binaries.keys())
    while pending:
        needs = [
            name for image in wheel.scan.binaries[pending.pop()].images for name in image.needs
        ]
        linked = {by_name[name] for name in map(posixpath.basename, needs) if name in by_name}
        pending += linked - found
        found |= linked
    return found


def _may_be_supplied(wheel: Wheel, binary: Binary, library: str) -> bool:
    """By a graphics driver, or by a dependency that is named like it or on its search path."""
    if library.startswith("/"):
        return False
    names = [each.name for each in wheel.metadata.requirements]
    stems = [_stem(name).removeprefix("lib") for image in binary.images for name in image.needs]
    folders = [
        part for image in binary.images for each in image.search_path for part in each.split("/")
    ]
    clues = [clue for clue in (*stems, *folders) if len(clue) > 2 and clue != "lib"]
    is_driver = re.search(r"(?i)cuda|nvidia|opencl|vulkan|amdhip|ze_loader", library)
    return bool(is_driver) or any(alike(clue, name) for clue in clues for name in names)


@rule("extension-abi")
def extension_abi(code: Code) -> Iterator[Problem]:
    """Each extension module is for the Python, or abi3, and the system in the wheel's tags.

    Python does not even see a module whose name has another version. It is left from an earlier
    build, or the wheel was tagged abi3 without building for the limited API.
    """
    wheel = code.wheel
    found = [] if wheel.is_pure else extensions(wheel)
    tags = sorted(wheel.filename.tags, key=str)
    reasons = {
        each: next(filter(None, (_misfit(wheel, each, tag) for tag in tags)), None)
        for each in found
    }
    working = {each.module for each, reason in reasons.items() if not reason}
    for each, reason in reasons.items():
        if reason:
            # A wheel with no ABI in its tag may hold one build for each Python that it admits.
            builds = {other.abi for other in found if other.module == each.module}
            has_spare = each.module in working or (tags[0].abi == "none" and len(builds) > 1)
            hint = "build from a clean tree with that Python, or correct the wheel's tags"
            yield Problem(f"{each.path} {reason}", each.path, None, hint, warning_if(has_spare))


def _misfit(wheel: Wheel, extension: Extension, tag: Tag) -> str | None:
    binary = wheel.scan.binaries.get(extension.path)
    needs = [name for image in (binary.images if binary else ()) for name in image.needs]
    linked = [f"cp{found[1]}" for found in map(_PYTHON_DLL.fullmatch, needs) if found]
    wanted = tag.interpreter if tag.abi == "none" else tag.abi
    if wanted.startswith(("py3", "abi3")) and len(wheel.minors) == 1:
        wanted = f"cp3{wheel.minors[0]}"
    for abi in filter(None, [extension.abi, *linked]):
        is_stable = abi.startswith("abi3") and not re.fullmatch(r"cp\d+t|pypy.*", wanted)
        if (
            not is_stable
            and not abi.startswith("graalpy")
            and abi.rstrip("dmu") != wanted.rstrip("dmu")
        ):
            return f"is for {abi} only, but the wheel is tagged {tag}"
    platform = Platform.parse(tag.platform)
    if platform and extension.system and not platform.has_suffix(extension.system):
        return f"is named for {extension.system}, but the wheel is tagged {tag}"
    return None


def _loadable(wheel: Wheel) -> list[Binary]:
    return [
        each for each in wheel.scan.binaries.values() if each.images and not is_accessory(each.path)
    ]


def _vital(wheel: Wheel) -> set[str]:
    """The paths of extensions, of bundled libraries, and of programs that go on PATH."""
    return {
        *(each.path for each in extensions(wheel)),
        *filter(_VITAL_FOLDER.search, wheel.scan.binaries),
    }


def _images(wheel: Wheel, system: str | None = None) -> Iterator[tuple[Platform, Binary, Image]]:
    """The code that runs on each platform of the wheel."""
    for platform in wheel.platforms:
        for binary in _loadable(wheel) if system in (None, platform.system) else ():
            for image in binary.images if binary.format == platform.format else ():
                if image.machine in platform.machines:
                    yield platform, binary, image


def _describe(binary: Binary) -> str:
    return f"{binary.format} for {listing(sorted(binary.machines))}"


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
