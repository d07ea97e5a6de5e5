# SPDX-License-Identifier: Apache-2.0
"""A wheel as a zip file."""

from __future__ import annotations

import re
import stat
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from wheelgate.dist.layout import installed_path
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.rules.sets import WHEEL, error_if, warning_if
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem

rule = WHEEL.rule

_UNSAFE = {
    r"^/|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)": "leaves the folder that it is installed into",
    r"\\": "has a backslash, where a zip needs /",
    r"[\x00-\x1f\x7f]": "has a control character in its name",
    r"^$|//|(^|/)\.(/|$)": "has an empty or `.` part in its name",
}
_NOT_ON_WINDOWS = re.compile(
    r'[<>:"|?*]|[. ](/|$)|(^|/)(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|/|$)', re.IGNORECASE
)
_LONGEST_PATH = 180
# What is left of Windows's limit in the shortest of environments.
_FITS_NOWHERE = 259 - len("C:/v/Lib/site-packages/")
_SCHEMES = ("purelib", "platlib", "headers", "scripts", "data")
# A data descriptor, with a signature and 64-bit sizes.
_LONGEST_DESCRIPTOR = 24


@rule("archive")
def archive(wheel: Wheel) -> Iterator[Problem]:
    """The zip file is whole and within the gate's limits, and each member inflates to its CRC.

    Damage usually comes from an interrupted copy or a full disk. The limits are 500,000 members,
    16G inflated, PyPI's compression ratio of 50 above 64M, and paths of 1,024 characters.
    """
    for damage in wheel.scan.damage:
        yield Problem(damage.message, damage.path, hint=damage.hint)


@rule("zip-format", needs=["archive"])
def zip_format(wheel: Wheel) -> Iterator[Problem]:
    """The zip has none of the features that PyPI refuses because installers read them differently.

    These are bytes outside the members, data descriptors, comments on members, and a local header
    that differs from the directory. They come from appending to the file, or from zipping into a
    pipe.
    """
    zipped, name = wheel.archive, wheel.path.name
    hint = "write it with the build backend, or with `wheel pack`"
    if zipped.members and (before := zipped.members[0].info.header_offset):
        yield Problem(f"{name} has {before} bytes before the archive", hint=hint)
    if zipped.trailing_bytes:
        amount = f"{zipped.trailing_bytes} bytes after" if zipped.trailing_bytes > 0 else "lost"
        yield Problem(f"{name} has {amount} the end of the archive", hint=hint)
    for member, gap in zipped.gaps():
        if member.has_descriptor:
            yield Problem(f"{member.name} has a data descriptor", member.name, hint=hint)
        if member.info.comment:
            yield Problem(f"{member.name} has a comment in the zip", member.name, hint=hint)
        if not member.headers_agree:
            message = f"the local and central headers of {member.name} differ"
            yield Problem(message, member.name, hint=hint)
        if gap > _LONGEST_DESCRIPTOR * member.has_descriptor:
            message = f"{gap} bytes that the zip's directory does not list follow {member.name}"
            yield Problem(message, member.name, hint=hint)


@rule("member-path", needs=["archive"])
def member_path(wheel: Wheel) -> Iterator[Problem]:
    """Each member is a plain file with a relative name that stays inside the installation."""
    unsafe = re.compile("|".join(_UNSAFE))
    hint = "rename it, or leave it out"
    for member in wheel.archive.members:
        name = member.name
        top, _, below = name.partition("/")
        if unsafe.search(name):
            why = next(why for pattern, why in _UNSAFE.items() if re.search(pattern, name))
            yield Problem(f"{name} {why}", name, hint=hint)
        elif top.endswith(".data") and name in wheel.files and not _in_scheme(below):
            message = f"{name} is in none of the folders that installers know in {top}"
            yield Problem(message, name, hint=f"put it below one of {', '.join(_SCHEMES)}")
        elif stat.S_ISLNK(member.info.external_attr >> 16):
            message = f"{name} is a symbolic link, and is installed as a file that holds a path"
            yield Problem(message, name, hint="pack the file itself")


def _in_scheme(path: str) -> bool:
    scheme, _, below = path.partition("/")
    return scheme in _SCHEMES and bool(below)


@rule("windows-name", severity=WARNING, needs=["archive", "filename"])
def windows_name(wheel: Wheel) -> Iterator[Problem]:
    """A wheel that Windows accepts has no name that Windows cannot create, such as `aux.py`."""
    for_windows = any(platform.system == "win" for platform in wheel.platforms)
    if for_windows or wheel.is_pure:
        for name in filter(_NOT_ON_WINDOWS.search, wheel.files):
            severity = error_if(for_windows)
            yield Problem(
                f"Windows cannot create {name}", name, hint="rename it", severity=severity
            )


@rule("path-length", severity=WARNING, needs=["archive", "filename"])
def path_length(wheel: Wheel) -> Iterator[Problem]:
    """A wheel that Windows accepts has no path of more than 180 characters.

    Unless long paths are turned on, Windows allows 259 in all, and the path of site-packages
    takes about 80. Installing then fails with "No such file or directory".
    """
    for_windows = any(platform.system == "win" for platform in wheel.platforms)
    paths = [path for path in map(installed_path, wheel.files) if len(path) > _LONGEST_PATH]
    if paths and (for_windows or wheel.is_pure):
        longest = max(paths, key=len)
        others = f", and {len(paths) - 1} more are over {_LONGEST_PATH}" if paths[1:] else ""
        message = f"{longest} is too long a path for Windows: {len(longest)} characters{others}"
        severity = error_if(for_windows and len(longest) > _FITS_NOWHERE)
        yield Problem(message, longest, None, "shorten it, or leave it out", severity)


@rule("duplicate-member", needs=["archive"])
def duplicate_member(wheel: Wheel) -> Iterator[Problem]:
    """No two members are installed at one path, and no file is also a folder.

    Usually two include patterns both match the file.
    """
    counts = Counter(installed_path(member.name) for member in wheel.archive.members)
    folders = _folders(counts)
    for path, count in counts.items():
        if count > 1:
            yield Problem(f"{path} is in the wheel {count} times", path, hint="include it once")
        elif path in folders:
            yield Problem(f"{path} is both a file and a folder", path, hint="rename one of them")


@rule("case-twins", needs=["archive", "filename"])
def case_twins(wheel: Wheel) -> Iterator[Problem]:
    """No two names differ only in letter case or Unicode form, as macOS and Windows merge them.

    One is usually left in the build folder after a rename. In a wheel for Linux alone, and for
    folders, this is a warning.
    """
    on_linux_only = all("linux" in tag.platform for tag in wheel.filename.tags)
    files = dict.fromkeys(map(installed_path, wheel.files))
    seen: dict[str, str] = {}
    for path in [*files, *sorted(_folders(files))]:
        twin = seen.setdefault(unicodedata.normalize("NFC", path).casefold(), path)
        if twin != path:
            severity = warning_if(on_linux_only or twin not in files)
            message = f"{twin} and {path} are one name on macOS and Windows"
            yield Problem(message, path, hint="rename or remove one", severity=severity)


def _folders(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
