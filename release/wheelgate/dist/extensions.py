# SPDX-License-Identifier: Apache-2.0
"""The compiled code in a wheel: which of it is for Python to import, and where it can run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelgate.dist.binaries import Binary, Image
from wheelgate.dist.layout import is_accessory
from wheelgate.dist.platforms import Platform
from wheelgate.dist.wheel import Wheel

_NAME = re.compile(r"(?P<stem>(?:\w+/)*\w+)(?:\.(?P<tag>[\w-]+))?\.(?P<kind>so|pyd)")
_TAG = re.compile(
    r"(?:cp(?:ython-)?(?P<cpython>\d\d+[a-z]*)|(?P<other>abi3t?|pypy\d+-pp\d+|graalpy[\w.]*(?:-\d+-native)?))(?:-(?P<system>.+))?"
)


class Extension(NamedTuple):
    """A compiled module, and what its file name says of the Python and system that it is for."""

    path: str
    module: str
    #: As in a wheel's tag: cp312, abi3, pypy311_pp73. Empty if the name does not say.
    abi: str
    #: x86_64-linux-gnu, darwin, win_amd64. Empty if the name does not say.
    system: str


def extensions(wheel: Wheel) -> list[Extension]:
    """The wheel's extension modules, other than those among its tests.

    A plain `name.so` counts only if it has the function `PyInit_name`. Otherwise it is a library.
    """
    found = []
    for path, member in wheel.layout.files.items():
        name = _NAME.fullmatch(path) if path.endswith((".so", ".pyd")) else None
        if not name or is_accessory(path):
            continue
        module, tag = name["stem"].replace("/", "."), _TAG.fullmatch(name["tag"] or "")
        binary = wheel.scan.binaries.get(member)
        if tag:
            abi = f"cp{tag['cpython']}" if tag["cpython"] else tag["other"].replace("-", "_")
            found.append(Extension(member, module, abi, tag["system"] or ""))
        elif not name["tag"] and (name["kind"] == "pyd" or (binary and binary.has_module_init)):
            found.append(Extension(member, module, "", ""))
    return found


def loadable(wheel: Wheel) -> list[Binary]:
    """The binaries that can be loaded or started, other than those among the tests."""
    return [
        each for each in wheel.scan.binaries.values() if each.images and not is_accessory(each.path)
    ]


def images(wheel: Wheel, system: str | None = None) -> Iterator[tuple[Platform, Binary, Image]]:
    """Each platform in the wheel's tags, with each piece of compiled code that runs there."""
    for platform in wheel.platforms:
        for binary in loadable(wheel) if system in (None, platform.system) else ():
            for image in binary.images if binary.format == platform.format else ():
                if image.machine in platform.machines:
                    yield platform, binary, image


def stem(path: str) -> str:
    """A file's name up to its first dot: `libgear` for `demo/libgear.so.1`."""
    return posixpath.basename(path).partition(".")[0]
