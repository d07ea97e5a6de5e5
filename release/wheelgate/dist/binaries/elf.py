# SPDX-License-Identifier: Apache-2.0
"""Reads ELF files, the binaries of Linux."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from wheelgate.dist.binaries.model import PYTHON_PREFIXES, Image

_MACHINES = {
    "EM_NONE": "no machine",
    "EM_386": "i686",
    "EM_ARM": "armv7l",
    "EM_AARCH64": "arm64",
    "EM_S390": "s390x",
    "EM_RISCV": "riscv64",
    "EM_LOONGARCH": "loongarch64",
}
_SECTIONS = {6: "SHT_DYNAMIC", 11: "SHT_DYNSYM", 0x6FFFFFFE: "SHT_GNU_verneed"}
_WEAK_VERSION = 0x2
# A damaged count would have the parser read one entry again billions of times.
_MOST_VERSIONS = 200
_EXECUTABLE_SEGMENT = 0x1
_POSITION_INDEPENDENT_PROGRAM = 0x8000000
_GLOBAL_SYMBOL = 1
# The name, binding and section of a symbol, by the file's word size.
_SYMBOL = {32: "I8xBxH", 64: "IBxH16x"}


def read(file: Path) -> Iterator[Image]:
    with file.open("rb") as stream:
        elf: Any = ELFFile(stream)  # type: ignore[no-untyped-call, unused-ignore]
        if elf["e_type"] not in ("ET_EXEC", "ET_DYN"):
            return
        code = str(elf["e_machine"])
        image = Image(_MACHINES.get(code, code.removeprefix("EM_").lower()))
        if image.machine == "ppc64" and elf.little_endian:
            image.machine = "ppc64le"
        sections = _sections(elf)
        for table in sections["SHT_DYNAMIC"] or elf.iter_segments("PT_DYNAMIC"):
            _add_dynamic_tags(image, table)
        for section in sections["SHT_GNU_verneed"]:
            _add_symbol_versions(image, section)
        for section in sections["SHT_DYNSYM"]:
            _add_python_symbols(image, elf, section)
        _add_segments(image, elf)
        yield image


def _sections(elf: Any) -> dict[str, list[Any]]:
    """The sections that we read, by type. `iter_sections` would parse every hash table too."""
    found = defaultdict(list)
    for index in range(elf["e_shnum"]):
        # The type is the second word of a section's header.
        elf.stream.seek(elf["e_shoff"] + index * elf["e_shentsize"] + 4)
        (code,) = struct.unpack("<I" if elf.little_endian else ">I", elf.stream.read(4))
        if kind := _SECTIONS.get(code):
            found[kind].append(elf.get_section(index))
    return found


def _add_dynamic_tags(image: Image, table: Any) -> None:
    for tag in table.iter_tags():
        if tag["d_tag"] == "DT_NEEDED":
            image.needs.append(tag.needed)
        elif tag["d_tag"] == "DT_SONAME":
            image.soname = tag.soname
        elif tag["d_tag"] == "DT_RUNPATH":
            image.search_path, image.has_runpath = tag.runpath.split(":"), True
        elif tag["d_tag"] == "DT_RPATH" and not image.has_runpath:
            image.search_path = tag.rpath.split(":")
        elif tag["d_tag"] == "DT_FLAGS_1":
            image.is_program = bool(tag["d_val"] & _POSITION_INDEPENDENT_PROGRAM)


def _add_symbol_versions(image: Image, section: Any) -> None:
    for library, versions in islice(section.iter_versions(), _MOST_VERSIONS):
        for version in islice(versions, _MOST_VERSIONS):
            if not version["vna_flags"] & _WEAK_VERSION:
                image.symbol_versions.append((version.name, library.name))


def _add_python_symbols(image: Image, elf: Any, section: Any) -> None:
    # `iter_symbols` takes seconds on a large library, so the table is unpacked in one go.
    layout = ("<" if elf.little_endian else ">") + _SYMBOL[elf.elfclass]
    names = section.stringtable.data()
    for start, info, defined_in in struct.iter_unpack(layout, section.data()):
        if names.startswith(PYTHON_PREFIXES, start):
            name = names[start : start + 200].partition(b"\0")[0].decode(errors="replace")
            if defined_in:
                image.python_exports.add(name)
            elif info >> 4 == _GLOBAL_SYMBOL:
                image.python_imports.add(name)


def _add_segments(image: Image, elf: Any) -> None:
    image.is_program |= elf["e_type"] == "ET_EXEC"
    pages, has_code, stack_flags = [], False, None
    for index in range(elf["e_phnum"]):
        elf.stream.seek(elf["e_phoff"] + index * elf["e_phentsize"])
        segment = elf.structs.Elf_Phdr.parse_stream(elf.stream)
        if segment["p_type"] == "PT_INTERP" and not image.soname:
            image.is_program = True
        elif segment["p_type"] == "PT_GNU_STACK":
            stack_flags = segment["p_flags"]
        elif segment["p_type"] == "PT_LOAD":
            has_code |= bool(segment["p_flags"] & _EXECUTABLE_SEGMENT)
            # A page must divide the alignment, and the distance between file offset and address.
            bits = segment["p_align"] | (segment["p_vaddr"] - segment["p_offset"])
            pages.append(bits & -bits)
    if stack_flags is None:
        # On x86, a binary that says nothing of the stack is taken to need it executable.
        image.needs_executable_stack = has_code and image.machine in ("x86_64", "i686")
    else:
        image.needs_executable_stack = bool(stack_flags & _EXECUTABLE_SEGMENT)
    image.largest_page = min(filter(None, pages), default=0)
