# SPDX-License-Identifier: Apache-2.0
"""Reads ELF, Mach-O and PE files into one form, on any host."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from wheelgate.dist.binaries.model import ELF, MACH_O, PE, Binary, Image

__all__ = ["ELF", "MACH_O", "PE", "Binary", "Image", "format_of", "read"]

_MACH_O_MAGIC = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf")
# Java's class files share the first four bytes, but follow them with a larger number.
_FAT_MAGIC = re.compile(rb"\xca\xfe\xba[\xbe\xbf]\0\0\0[\x01-\x10]")


def format_of(name: str, start: bytes) -> str | None:
    """The format of a file, from its name and its first bytes. None if it is not a binary."""
    if start.startswith(b"\x7fELF"):
        return ELF
    if start.startswith(_MACH_O_MAGIC) or _FAT_MAGIC.match(start):
        return MACH_O
    if start.startswith(b"MZ") and name.lower().endswith((".pyd", ".dll", ".exe")):
        return PE
    return None


def read(file: Path, name: str, kind: str) -> Binary:
    """Parse `file`, a copy of the member `name`. A damaged file gives a Binary that says why."""
    try:
        images = tuple(_images(file, kind))
    except ImportError:
        raise
    except Exception as error:  # The parsers raise all manner of things on damaged input.
        reason = str(error).replace(str(file), name) or type(error).__name__
        return Binary(name, kind, damage=reason)
    plain = re.fullmatch(r"(?!lib)(\w+)\.so", name.rpartition("/")[2])
    has_init = bool(plain and _contains(file, f"PyInit_{plain[1]}\0".encode()))
    return Binary(name, kind, images, has_module_init=has_init)


def _contains(file: Path, wanted: bytes) -> bool:
    window = b""
    with file.open("rb") as stream:
        while wanted not in window and (chunk := stream.read(1 << 20)):
            window = window[-len(wanted) :] + chunk
    return wanted in window


def _images(file: Path, kind: str) -> Iterator[Image]:
    # Each parser is slow to import, and most wheels need one at most.
    if kind == ELF:
        from wheelgate.dist.binaries.elf import read as parse
    elif kind == MACH_O:
        from wheelgate.dist.binaries.mach_o import read as parse
    else:
        from wheelgate.dist.binaries.pe import read as parse
    return parse(file)
