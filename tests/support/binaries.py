# SPDX-License-Identifier: Apache-2.0
"""The smallest ELF, Mach-O and PE files that say what a linker would. They hold no code."""

import struct

ELF_MACHINES = {"none": 0, "i686": 3, "x86_64": 62, "arm64": 183}
MACH_O_MACHINES = {"x86_64": 0x1000007, "arm64": 0x100000C}
PE_MACHINES = {"x86_64": 0x8664, "arm64": 0xAA64, "i686": 0x14C}


def elf(
    machine="x86_64",
    needs=(),
    versions=(),
    soname="",
    runpath="",
    exports="",
    *,
    rpath="",
    imports=(),
    segments=(),
):
    """A shared object. `versions` are pairs such as ("libc.so.6", "GLIBC_2.30").

    `imports` are undefined symbols, and `segments` are further ones, made by `segment`.
    """
    strings = bytearray(b"\0")

    def text(value):
        strings.extend(value.encode() + b"\0")
        return len(strings) - len(value) - 1

    symbols = struct.pack("<IBxH16x", text(exports), 0x10, 1)
    symbols += b"".join(struct.pack("<IBxH16x", text(name), 0x10, 0) for name in imports)
    tags = [(1, text(name)) for name in needs]
    tags += [
        (tag, text(value)) for tag, value in ((14, soname), (15, rpath), (29, runpath)) if value
    ]
    dynamic = b"".join(struct.pack("<QQ", *tag) for tag in [*tags, (0, 0)])
    needed = b"".join(
        struct.pack("<HHIIIIHHII", 1, 1, text(library), 16, 32, 0, 0, 2, text(version), 0)
        for library, version in versions
    )
    names = [text(name) for name in (".dynamic", ".gnu.version_r", ".dynstr", ".dynsym")]
    sections = [
        (6, dynamic, 0),
        (0x6FFFFFFE, needed, len(versions)),
        (3, bytes(strings), 0),
        (11, symbols, 0),
    ]
    count = len(segments) + 1
    start, body, table = 64 + 56 * count, b"", bytes(64)
    for name, (kind, content, info) in zip(names, sections):
        place, entry_size = start + len(body), 24 * (kind == 11)
        table += struct.pack(
            "<IIQQQQIIQQ", name, kind, 0, 0, place, len(content), 3, info, 1, entry_size
        )
        body += content
    fields = (3, ELF_MACHINES[machine], 1, 0, 64, start + len(body), 0, 64, 56, count, 64, 5, 3)
    header = b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHIQQQIHHHHHH", *fields)
    own = struct.pack("<IIQQQQQQ", 2, 4, start, 0, 0, len(dynamic), len(dynamic), 8)
    return header + own + b"".join(segments) + body + table


def segment(kind, flags=4, address=0, align=0):
    code = {"load": 1, "interpreter": 3, "stack": 0x6474E551}[kind]
    return struct.pack("<IIQQQQQQ", code, flags, 0, address, 0, 0, 0, align)


def elf_program(machine="x86_64", **options):
    return elf(machine, segments=[segment("interpreter")], **options)


def mach_o(machine="arm64", needs=(), macos=(11, 0), rpath="", imports=()):
    commands = [struct.pack("<6I", 0x32, 24, 1, macos[0] << 16 | macos[1] << 8, 0, 0)]
    for name in needs:
        padded = name.encode().ljust(len(name) // 8 * 8 + 8, b"\0")
        commands.append(struct.pack("<6I", 0xC, 24 + len(padded), 24, 0, 0, 0) + padded)
    if rpath:
        padded = rpath.encode().ljust((len(rpath) + 12) // 8 * 8 - 4, b"\0")
        commands.append(struct.pack("<3I", 0x8000001C, 12 + len(padded), 12) + padded)
    symbols, names = b"", b"\0"
    for name in imports:
        symbols += struct.pack("<IB11x", len(names), 1)
        names += f"_{name}\0".encode()
    end = 32 + sum(map(len, commands)) + 24
    commands.append(struct.pack("<6I", 2, 24, end, len(imports), end + len(symbols), len(names)))
    body = b"".join(commands)
    fields = (0xFEEDFACF, MACH_O_MACHINES[machine], 0, 8, len(commands), len(body), 0, 0)
    return struct.pack("<8I", *fields) + body + symbols + names


def universal(*parts):
    header = struct.pack(">II", 0xCAFEBABE, len(parts))
    for number, part in enumerate(parts, 1):
        header += struct.pack(
            ">5I", *struct.unpack_from("<I", part, 4), 0, 512 * number, len(part), 9
        )
    return b"".join(part.ljust(512, b"\0") for part in (header, *parts))


def pe(machine="x86_64", needs=()):
    """A 64-bit DLL whose one section holds its imports."""
    address, size = 0x1000, 0x400
    table, names = b"", b""
    thunks, first_name = address + 0x100, address + 0x200
    for name in needs:
        table += struct.pack("<5I", thunks, 0, 0, first_name + len(names), thunks)
        names += name.encode() + b"\0"
    by_ordinal = struct.pack("<Q", 1 << 63 | 1)
    section = table.ljust(0x100, b"\0") + by_ordinal.ljust(0x100, b"\0") + names
    optional = struct.pack("<H22xQII16xII44xI", 0x20B, 1 << 32, 0x1000, 0x200, 0x2000, 0x200, 16)
    optional += struct.pack("<8xII112x", address if needs else 0, len(table) + 20)
    header = b"MZ" + bytes(58) + struct.pack("<I", 64) + b"PE\0\0"
    header += struct.pack("<HH12xHH", PE_MACHINES[machine], 1, len(optional), 0x2022) + optional
    header += struct.pack("<8s4I12xI", b".idata", size, address, size, 0x200, 0x40000040)
    return header.ljust(0x200, b"\0") + section.ljust(size, b"\0")
