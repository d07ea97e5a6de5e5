# SPDX-License-Identifier: Apache-2.0
"""What a wheel's tags promise, and what the systems that they name supply."""

from __future__ import annotations

import re
from dataclasses import dataclass

from packaging.tags import Tag

from wheelgate.dist.binaries import ELF, MACH_O, PE

_ON_PYPI = re.compile(
    r"""any | win32 | win_(amd64|arm64|ia64) | linux_armv[67]l
    | manylinux(1|2010)_(x86_64|i686)
    | manylinux(2014|_\d+_\d+)_(x86_64|i686|aarch64|armv7l|ppc64|ppc64le|s390x)
    | (many|musl)linux_\d+_\d+_(x86_64|i686|aarch64|armv7l|ppc64le|s390x|riscv64)
    | macosx_(10_\d+|(1[1-5]|2[6-9])_0)_
      (ppc|ppc64|i386|x86_64|arm64|intel|fat(|3|32|64)|universal2?)
    | ios_\d+_\d+_(arm64|x86_64)_iphone(os|simulator)
    | android_\d+_(armeabi_v7a|arm64_v8a|x86|x86_64)
    | pyemscripten_\d+_\d+_wasm32""",
    re.VERBOSE,
)
_LEGACY = {"manylinux1": "manylinux_2_5", "manylinux2010": "manylinux_2_12"}
_LEGACY["manylinux2014"] = "manylinux_2_17"
_PLATFORM = re.compile(r"(manylinux|musllinux|macosx|linux|win)_(?:(\d{1,4})_(\d{1,4})_)?(\w+)")
_FORMATS = {"macosx": MACH_O, "win": PE}
_MACHINES = {
    "aarch64": "arm64",
    "amd64": "x86_64",
    "i386": "i686",
    "x86": "i686",
    "arm": "armv7l",
    "armv6l": "armv7l",
    "universal2": "x86_64 arm64",
    # These also promise 32-bit machines, on which no supported Python runs.
    **dict.fromkeys(["intel", "fat3", "fat64", "universal"], "x86_64"),
    **dict.fromkeys(["fat", "fat32"], "i686"),
}

# The libraries of the manylinux and musllinux policies, and each system's own loader.
_SUPPLIED = {
    "manylinux": r"""
        lib(c|m)\.so\.6 | libdl\.so\.2 | libpthread\.so\.0 | libresolv\.so\.2 | libstdc\+\+\.so\.6
        | lib(rt|util|nsl|anl|mvec|atomic|gcc_s|z|expat|GL|Xrender)\.so\.1
        | lib(X11|Xext|ICE|SM)\.so\.6 | lib(glib|gobject|gthread)-2\.0\.so\.0
        | ld-linux[\w-]*\.so\.\d | ld64\.so\.\d""",
    "musllinux": r"libc\.so | (libc\.|ld-)musl-\w+\.so\.1 | libz\.so\.1",
    "macosx": r"/usr/lib/.* | /System/Library/.*",
    "win": r"""(?i: (api|ext)-ms-.* | winspool\.drv | \w+\.exe | (
        python\d+t? | libpypy[\w.-]* | vcruntime140(_1|_threads)? | msvcp(140|_win)(_\w+)?
        | vcomp140 | concrt140 | mfc140u | msvcrt | msvcr\d+ | ucrtbase | ntdll | kernelbase
        | (advapi|cfgmgr|comctl|comdlg|crypt|gdi|glu|imm|kernel|lz|mapi|msimg|netapi|odbc|odbccp)32
        | (ole|oleaut|opengl|rasapi|secur|shell|user|wldap|ws2_|wsock|wtsapi|avicap|avifil|msvfw)32
        | (ps|iphlp|setup|dwm|dns|wevt|wlan|http|cld|cluster)api | dbg(help|eng|core) | imagehlp
        | bcrypt(primitives)? | ncrypt | userenv | shlwapi | shcore | version | winmm | combase
        | pdh | powrprof | rpcrt4 | mswsock | winhttp | wininet | wintrust | normaliz | urlmon | mpr
        | uxtheme | gdiplus | propsys | oleacc | usp10 | dwrite | d2d1 | dxgi | dxva2 | dcomp
        | d3d(9|1\d|compiler_47) | mf | mfplat | mfreadwrite | evr | avrt | dsound | dinput8 | hid
        | xinput\w+ | winusb | msi | cabinet | authz | activeds | credui | ntdsapi | loadperf | sfc
        | sspicli | icu(uc|in)? | uiautomationcore | windowscodecs | winscard | wer | tdh | query
        | aclui | mscoree | oledlg | dxcore | cryptui | fwpuclnt | rstrtmgr | ktmw32 | bthprops
    )\.dll )""",
}
# The newest GLIBCXX and CXXABI in auditwheel's policies, by the first glibc 2.x to allow them.
_CPP_RUNTIMES = {
    5: ("3.4.8", "1.3.1"),
    12: ("3.4.13", "1.3.3"),
    17: ("3.4.19", "1.3.7"),
    24: ("3.4.22", "1.3.10"),
    27: ("3.4.24", "1.3.11"),
    31: ("3.4.28", "1.3.12"),
    34: ("3.4.29", "1.3.13"),
    35: ("3.4.30", "1.3.13"),
    39: ("3.4.33", "1.3.15"),
}
_NEWEST_KNOWN_GLIBC = 41


@dataclass(frozen=True)
class Platform:
    """The system, its oldest version and the machines that one platform tag names."""

    tag: str
    #: manylinux, musllinux, linux, macosx or win.
    system: str
    #: The oldest version of glibc, musl or macOS.
    version: tuple[int, int]
    machines: frozenset[str]

    @classmethod
    def parse(cls, tag: str) -> Platform | None:
        """None for `any`, and for systems whose binaries the gate does not know."""
        first, _, rest = tag.replace("win32", "win_i686").partition("_")
        found = _PLATFORM.fullmatch(f"{_LEGACY.get(first, first)}_{rest}")
        if not found:
            return None
        system, major, minor, machine = found.groups(default="0")
        machines = frozenset(_MACHINES.get(machine, machine).split())
        return cls(tag, system, (int(major), int(minor)), machines)

    @property
    def format(self) -> str:
        return _FORMATS.get(self.system, ELF)

    def supplies(self, library: str) -> bool:
        """Whether every such system has the library. For a plain `linux` tag, any may be there."""
        return bool(re.fullmatch(_SUPPLIED.get(self.system, ".*"), library, re.VERBOSE))

    def has_suffix(self, system: str) -> bool:
        """Whether Python here looks for extensions named for `system`, such as x86_64-linux-gnu."""
        if self.format != ELF:
            return system == ("darwin" if self.format == MACH_O else self.tag)
        machine, _, rest = system.replace("powerpc", "ppc").partition("-")
        # Before 3.11, Python on musl called itself gnu.
        right_libc = rest.startswith("linux") and not (
            self.system == "manylinux" and "musl" in rest
        )
        return right_libc and _MACHINES.get(machine, machine) in self.machines

    @property
    def newest_symbols(self) -> dict[str, str]:
        """The highest version of GLIBC, GLIBCXX and CXXABI that a manylinux binary may ask for."""
        major, minor = self.version
        # Every arm64 system that calls its glibc 2.17 has the symbols of 2.18.
        glibc = 18 if minor == 17 and "arm64" in self.machines else minor
        newest = {"GLIBC": f"{major}.{glibc}"}
        # Only x86-64 has a system with glibc 2.26 and the older C++ runtime.
        policy = 27 if minor == 26 and "x86_64" not in self.machines else minor
        known = [runtime for since, runtime in _CPP_RUNTIMES.items() if since <= policy]
        if known and minor <= _NEWEST_KNOWN_GLIBC:
            newest["GLIBCXX"], newest["CXXABI"] = known[-1]
        return newest


def pypi_takes(platform: str) -> bool:
    return bool(_ON_PYPI.fullmatch(platform))


def why_never_selected(tag: Tag) -> str | None:
    """Why no installer ever selects a wheel with this tag, or None if some installer does."""
    python = re.fullmatch(r"py[23]\d{0,2}|(cp|pp|ip|jy|graalpy)(2\d|3\d\d?)|pp3", tag.interpreter)
    platform = Platform.parse(tag.platform)
    if not python:
        return f"{tag.interpreter} names no Python"
    if tag.abi != "none" and (tag.platform == "any" or tag.interpreter.startswith("py")):
        return f"the ABI {tag.abi} needs a particular implementation and platform"
    if python[1] == "cp":
        flags = "t?d?" if len(python[2]) > 2 or python[2] >= "38" else "d?m?u?"
        if not re.fullmatch(f"none|abi3t?|{tag.interpreter}{flags}", tag.abi):
            return f"{tag.interpreter} has no ABI {tag.abi}"
    return _why_no_such_system(platform) if platform else None


def _why_no_such_system(platform: Platform) -> str | None:
    if (
        platform.system == "macosx"
        and platform.machines == {"arm64"}
        and platform.version < (11, 0)
    ):
        return "macOS on arm64 starts at 11.0"
    if platform.system == "macosx" and platform.version[0] > 10 and platform.version[1]:
        return "from macOS 11 on, the minor version in a tag is always 0"
    if platform.system == "manylinux":
        oldest = 5 if platform.machines <= {"x86_64", "i686"} else 17
        if platform.version[0] != 2 or platform.version[1] < oldest:
            return f"manylinux for this machine starts at glibc 2.{oldest}"
    return None
