# SPDX-License-Identifier: Apache-2.0
"""ELF, Mach-O and PE files in one form, on any host. Each parser is imported on first use."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

ELF, MACH_O, PE = "ELF", "Mach-O", "PE"

_MACH_O_MAGIC = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf")
# Java's class files share the first four bytes, but follow them with a larger number.
_FAT_MAGIC = re.compile(rb"\xca\xfe\xba[\xbe\xbf]\0\0\0[\x01-\x10]")
_ELF_MACHINES = {
    "EM_NONE": "no machine",
    "EM_386": "i686",
    "EM_ARM": "armv7l",
    "EM_AARCH64": "arm64",
    "EM_S390": "s390x",
    "EM_RISCV": "riscv64",
    "EM_LOONGARCH": "loongarch64",
}
_MACH_O_MACHINES = {
    7: "i686",
    0x1000007: "x86_64",
    0x100000C: "arm64",
    18: "ppc",
    0x1000012: "ppc64",
}
_PE_MACHINES = {0x14C: "i686", 0x8664: "x86_64", 0xAA64: "arm64", 0x200: "ia64"}
_WEAK_VERSION = 0x2
# A damaged count would have the parser read one entry again billions of times.
_MOST_VERSIONS = 200
_PE_IMPORTS, _PE_DOT_NET = 1, 14


@dataclass
class Image:
    """Loadable code for one machine."""

    machine: str
    needs: list[str] = field(default_factory=list)
    #: The name under which others link to it, if that is recorded.
    soname: str = ""
    search_path: list[str] = field(default_factory=list)
    #: Such as GLIBC_2.17, each with the library that must have it.
    symbol_versions: list[tuple[str, str]] = field(default_factory=list)
    oldest_macos: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Binary:
    path: str
    format: str
    #: Several in a universal binary; none in an object file or a .NET assembly.
    images: tuple[Image, ...] = ()
    damage: str = ""
    #: Whether it has the function that Python calls on import. Sought only in a plain `name.so`.
    has_module_init: bool = False

    @property
    def machines(self) -> frozenset[str]:
        return frozenset(image.machine for image in self.images)


def format_of(name: str, start: bytes) -> str | None:
    if start.startswith(b"\x7fELF"):
        return ELF
    if start.startswith(_MACH_O_MAGIC) or _FAT_MAGIC.match(start):
        return MACH_O
    return (
        PE if start.startswith(b"MZ") and name.lower().endswith((".pyd", ".dll", ".exe")) else None
    )


def read(file: Path, name: str, kind: str) -> Binary:
    parse = {ELF: _elf, MACH_O: _mach_o, PE: _pe}[kind]
    try:
        images = tuple(parse(file))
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


def _elf(file: Path) -> Iterator[Image]:
    from elftools.elf.elffile import ELFFile

    with file.open("rb") as stream:
        elf: Any = ELFFile(stream)  # type: ignore[no-untyped-call, unused-ignore]
        if elf["e_type"] not in ("ET_EXEC", "ET_DYN"):
            return
        code = str(elf["e_machine"])
        image = Image(_ELF_MACHINES.get(code, code.removeprefix("EM_").lower()))
        if image.machine == "ppc64" and elf.little_endian:
            image.machine = "ppc64le"
        sections = _sections(elf)
        for table in sections["SHT_DYNAMIC"] or elf.iter_segments("PT_DYNAMIC"):
            _add_dynamic_tags(image, table)
        for section in sections["SHT_GNU_verneed"]:
            for library, versions in islice(section.iter_versions(), _MOST_VERSIONS):
                needed = [
                    each.name
                    for each in islice(versions, _MOST_VERSIONS)
                    if not each["vna_flags"] & _WEAK_VERSION
                ]
                image.symbol_versions += [(name, library.name) for name in needed]
        yield image


def _sections(elf: Any) -> dict[str, list[Any]]:
    """The two kinds that we read. `iter_sections` would parse every hash table on its way."""
    found: dict[str, list[Any]] = {"SHT_DYNAMIC": [], "SHT_GNU_verneed": []}
    for index in range(elf["e_shnum"]):
        elf.stream.seek(elf["e_shoff"] + index * elf["e_shentsize"])
        kind = elf.structs.Elf_Shdr.parse_stream(elf.stream)["sh_type"]
        if kind in found:
            found[kind].append(elf.get_section(index))
    return found


def _add_dynamic_tags(image: Image, table: Any) -> None:
    for tag in table.iter_tags():
        if tag["d_tag"] == "DT_NEEDED":
            image.needs.append(tag.needed)
        elif tag["d_tag"] == "DT_SONAME":
            image.soname = tag.soname
        elif tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"):
            image.search_path += (getattr(tag, "rpath", "") or getattr(tag, "runpath", "")).split(
                ":"
            )


def _mach_o(file: Path) -> Iterator[Image]:
    from macholib import mach_o
    from macholib.MachO import MachO

    loadable = (mach_o.MH_EXECUTE, mach_o.MH_DYLIB, mach_o.MH_BUNDLE)
    if b"!<arch>\n" in _first_slice(file):
        return
    for header in MachO(str(file), allow_unknown_load_commands=True).headers:
        if header.header.filetype not in loadable:
            continue
        cpu = int(header.header.cputype)
        image = Image(_MACH_O_MACHINES.get(cpu, f"CPU type {cpu}"))
        for load, command, data in header.commands:
            if load.cmd in (mach_o.LC_LOAD_DYLIB, mach_o.LC_REEXPORT_DYLIB):
                image.needs.append(data.partition(b"\0")[0].decode(errors="replace"))
            elif load.cmd == mach_o.LC_RPATH:
                image.search_path.append(data.partition(b"\0")[0].decode(errors="replace"))
            elif load.cmd == mach_o.LC_VERSION_MIN_MACOSX:
                image.oldest_macos = divmod(int(command.version) >> 8, 256)
            elif load.cmd == mach_o.LC_BUILD_VERSION and command.platform == 1:
                image.oldest_macos = divmod(int(command.minos) >> 8, 256)
        yield image


def _first_slice(file: Path) -> bytes:
    """The start of a universal file's first part, which may be a static library."""
    with file.open("rb") as stream:
        stream.seek(int.from_bytes(stream.read(20)[16:], "big"))
        return stream.read(8)


def _pe(file: Path) -> Iterator[Image]:
    import pefile

    # pefile would map the file itself, but then runs the garbage collector on closing it.
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        pe = pefile.PE(data=data, fast_load=True)
        directories = pe.OPTIONAL_HEADER.DATA_DIRECTORY
        if len(directories) > _PE_DOT_NET and directories[_PE_DOT_NET].VirtualAddress:
            return
        pe.parse_data_directories([_PE_IMPORTS], import_dllnames_only=True)
        imports = getattr(pe, "DIRECTORY_ENTRY_IMPORT", [])
        code = pe.FILE_HEADER.Machine
        needs = [entry.dll.decode(errors="replace") for entry in imports]
        yield Image(_PE_MACHINES.get(code, f"machine {code:#x}"), needs)
