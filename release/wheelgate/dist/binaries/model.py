# SPDX-License-Identifier: Apache-2.0
"""What the gate knows of a binary, in one form for ELF, Mach-O and PE files."""

from __future__ import annotations

from dataclasses import dataclass, field

ELF, MACH_O, PE = "ELF", "Mach-O", "PE"
#: The symbols of CPython's C API start with one of these.
PYTHON_PREFIXES = (b"Py", b"_Py")


@dataclass
class Image:
    """The loadable code that a binary holds for one machine."""

    machine: str
    #: The shared libraries that it links to.
    needs: list[str] = field(default_factory=list)
    #: The name under which others link to it, if that is recorded.
    soname: str = ""
    #: The folders in which the loader looks for those libraries.
    search_path: list[str] = field(default_factory=list)
    #: Whether the search path is an ELF RUNPATH, which neither passes to the libraries that the
    #: binary loads, nor lets it use the search path of the binary that loaded it.
    has_runpath: bool = False
    #: Such as GLIBC_2.17, each with the library that must have it.
    symbol_versions: list[tuple[str, str]] = field(default_factory=list)
    oldest_macos: tuple[int, int] = (0, 0)
    #: Whether it is started as a process, unlike a library.
    is_program: bool = False
    needs_executable_stack: bool = False
    #: The largest memory page, in bytes, that its ELF segments are aligned for. Zero if unknown.
    largest_page: int = 0
    #: The symbols named like those of CPython's C API that it needs, and those that it defines.
    python_imports: set[str] = field(default_factory=set)
    python_exports: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Binary:
    """A file of compiled code in a wheel."""

    path: str
    format: str
    #: Several in a universal binary; none in an object file or a .NET assembly.
    images: tuple[Image, ...] = ()
    #: Why it cannot be parsed. Empty for a sound file.
    damage: str = ""
    #: Whether it has the function that Python calls on import. Sought only in a plain `name.so`.
    has_module_init: bool = False

    @property
    def machines(self) -> frozenset[str]:
        return frozenset(image.machine for image in self.images)
