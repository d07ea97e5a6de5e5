# SPDX-License-Identifier: Apache-2.0
"""Reads Mach-O files, the binaries of macOS. A universal file has one image for each machine."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from macholib import mach_o
from macholib.MachO import MachO

from wheelgate.dist.binaries.model import PYTHON_PREFIXES, Image

_MACHINES = {
    7: "i686",
    0x1000007: "x86_64",
    0x100000C: "arm64",
    18: "ppc",
    0x1000012: "ppc64",
}
_LOADABLE = (mach_o.MH_EXECUTE, mach_o.MH_DYLIB, mach_o.MH_BUNDLE)
_MACOS = 1
_UNDEFINED_EXTERNAL, _DEFINED_EXTERNAL = 0x1, 0xF
_WEAK_REFERENCE = 0x40


def read(file: Path) -> Iterator[Image]:
    if _first_slice(file) == b"!<arch>\n":
        return
    for header in MachO(str(file), allow_unknown_load_commands=True).headers:
        if header.header.filetype not in _LOADABLE:
            continue
        cpu = int(header.header.cputype)
        image = Image(_MACHINES.get(cpu, f"CPU type {cpu}"))
        image.is_program = header.header.filetype == mach_o.MH_EXECUTE
        for load, command, data in header.commands:
            if load.cmd in (mach_o.LC_LOAD_DYLIB, mach_o.LC_REEXPORT_DYLIB):
                image.needs.append(_text(data))
            elif load.cmd == mach_o.LC_RPATH:
                image.search_path.append(_text(data))
            elif load.cmd == mach_o.LC_VERSION_MIN_MACOSX:
                image.oldest_macos = divmod(int(command.version) >> 8, 256)
            elif load.cmd == mach_o.LC_BUILD_VERSION and command.platform == _MACOS:
                image.oldest_macos = divmod(int(command.minos) >> 8, 256)
            elif load.cmd == mach_o.LC_SYMTAB:
                _add_python_symbols(image, file, header, command)
        yield image


def _text(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")


def _add_python_symbols(image: Image, file: Path, header: Any, table: Any) -> None:
    is_64_bit = isinstance(header.header, mach_o.mach_header_64)
    symbol = struct.Struct(header.endian + ("IBxH8x" if is_64_bit else "IBxH4x"))
    with file.open("rb") as stream:
        stream.seek(header.offset + table.stroff)
        names = stream.read(min(table.strsize, header.size))
        stream.seek(header.offset + table.symoff)
        symbols = stream.read(min(table.nsyms * symbol.size, header.size))
    for start, kind, flags in symbol.iter_unpack(symbols):
        # The compiler puts an underscore before every C name.
        if names.startswith(PYTHON_PREFIXES, start + 1):
            name = _text(names[start + 1 : start + 200])
            if kind == _DEFINED_EXTERNAL:
                image.python_exports.add(name)
            elif kind == _UNDEFINED_EXTERNAL and not flags & _WEAK_REFERENCE:
                image.python_imports.add(name)


def _first_slice(file: Path) -> bytes:
    """The start of a universal file's first part, which may be a static library."""
    with file.open("rb") as stream:
        stream.seek(int.from_bytes(stream.read(20)[16:], "big"))
        return stream.read(8)
