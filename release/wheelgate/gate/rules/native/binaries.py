# SPDX-License-Identifier: Apache-2.0
"""Compiled code against the wheel's tags."""

from __future__ import annotations

import re
from collections.abc import Iterator

from packaging.tags import Tag

from wheelgate.dist.binaries import PE, Binary
from wheelgate.dist.extensions import Extension, extensions, images, loadable, stem
from wheelgate.dist.layout import is_accessory
from wheelgate.dist.platforms import Platform
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing, warning_if
from wheelgate.report.rules import Problem, Skip, Verdict

rule = CODE.rule

_VITAL_FOLDER = re.compile(r"\.(libs|dylibs)/|\.data/scripts/")
_PYTHON_DLL = re.compile(r"python(3\d+t?)\.dll", re.IGNORECASE)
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
    binaries = [each for each in loadable(wheel) if not each.path.lower().endswith(".exe")]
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
    binaries, vital = loadable(wheel), _vital(wheel)
    if wheel.scan.binaries and not wheel.is_pure and not wheel.platforms:
        yield Skip("binaries are judged for Linux, macOS and Windows only")
    for platform in wheel.platforms:
        fitting = [each for each in binaries if each.format == platform.format]
        served = platform.machines <= {machine for each in fitting for machine in each.machines}
        suited = {stem(each.path) for each in fitting if platform.machines <= each.machines}
        for each in binaries:
            missing = platform.machines - (
                each.machines if each.format == platform.format else set()
            )
            is_launcher = each.format == PE != platform.format and each.path not in vital
            if missing and not is_launcher and (each.path in vital or not served):
                needed = f"{platform.format} for {' and '.join(sorted(platform.machines))}"
                message = f"{each.path} is {_describe(each)}, but {platform.tag} needs {needed}"
                severity = warning_if(stem(each.path) in suited)
                yield Problem(message, each.path, None, "build it for that platform", severity)


@rule("glibc-version")
def glibc_version(code: Code) -> Iterator[Problem]:
    """No binary needs a newer glibc or C++ runtime than its manylinux tag promises.

    The wheel was built on a newer system than it is tagged for, and not checked by auditwheel.
    """
    for platform, binary, image in images(code.wheel, "manylinux"):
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
    # Both machines of a universal binary usually have the same fault.
    yield from dict.fromkeys(_too_new_for_macos(code.wheel))


def _too_new_for_macos(wheel: Wheel) -> Iterator[Problem]:
    for platform, binary, image in images(wheel, "macosx"):
        promised = max(platform.version, (11, 0) if image.machine == "arm64" else (0, 0))
        if image.oldest_macos > promised:
            needed = ".".join(map(str, image.oldest_macos))
            message = f"{binary.path} needs macOS {needed}, but the tag is {platform.tag}"
            hint = "set MACOSX_DEPLOYMENT_TARGET for all that is built, or raise the tag"
            certain = image.oldest_macos[0] > promised[0]
            yield Problem(message, binary.path, None, hint, error_if(certain))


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


def _vital(wheel: Wheel) -> set[str]:
    """The paths of extensions, of bundled libraries, and of programs that go on PATH."""
    return {
        *(each.path for each in extensions(wheel)),
        *filter(_VITAL_FOLDER.search, wheel.scan.binaries),
    }


def _describe(binary: Binary) -> str:
    return f"{binary.format} for {listing(sorted(binary.machines))}"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
