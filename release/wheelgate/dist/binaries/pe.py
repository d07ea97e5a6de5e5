# SPDX-License-Identifier: Apache-2.0
"""Reads PE files, the binaries of Windows."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from pathlib import Path

import pefile

from wheelgate.dist.binaries.model import Image

_MACHINES = {0x14C: "i686", 0x8664: "x86_64", 0xAA64: "arm64", 0x200: "ia64"}
_IMPORTS, _DOT_NET = 1, 14
_STABLE_ABI = b"python3.dll"


def read(file: Path) -> Iterator[Image]:
    # pefile would map the file itself, but then runs the garbage collector on closing it.
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        pe = pefile.PE(data=data, fast_load=True)
        directories = pe.OPTIONAL_HEADER.DATA_DIRECTORY
        if len(directories) > _DOT_NET and directories[_DOT_NET].VirtualAddress:
            return
        # Reading the imported symbols is slow, and they matter only for the stable ABI.
        pe.parse_data_directories([_IMPORTS], import_dllnames_only=data.find(_STABLE_ABI) < 0)
        code = pe.FILE_HEADER.Machine
        image = Image(_MACHINES.get(code, f"machine {code:#x}"))
        for library in getattr(pe, "DIRECTORY_ENTRY_IMPORT", []):
            image.needs.append(library.dll.decode(errors="replace"))
            if library.dll == _STABLE_ABI:
                names = filter(None, (symbol.name for symbol in library.imports))
                image.python_imports.update(name.decode(errors="replace") for name in names)
        yield image
