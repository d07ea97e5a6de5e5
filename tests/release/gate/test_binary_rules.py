# SPDX-License-Identifier: Apache-2.0
from pathlib import Path

import pytest
from zlib_ng import zlib_ng

from support.binaries import elf, mach_o, pe, universal
from support.gate import assert_covers, each_of, error, sound, warning
from wheelgate.dist import binaries
from wheelgate.gate.rules import binaries as rules
from wheelgate.gate.rules import libraries
from wheelgate.host import interpreters

LINUX = "cp311-cp311-manylinux_2_17_x86_64"
MUSL = "cp311-cp311-musllinux_1_2_x86_64"
ABI3 = "cp39-abi3-manylinux_2_17_x86_64"
MAC = "cp311-cp311-macosx_11_0_arm64"
UNIVERSAL = "cp311-cp311-macosx_10_9_universal2"
WINDOWS = "cp311-cp311-win_amd64"
SO = "demo/_fast.cpython-311-x86_64-linux-gnu.so"
ANY_SO = "demo/_fast.abi3.so"
PYD = "demo/_fast.pyd"
GEAR = elf(needs=["libgear.so.1"], runpath="$ORIGIN/../demo.libs")


def asking(version, library="libc.so.6"):
    return {SO: elf(needs=[library], versions=[(library, version)])}


CASES = [
    error("binary-format", "no binary", {SO: "version https://git-lfs"}, tag=LINUX),
    error("binary-format", "damaged ELF", {SO: elf()[:100]}, tag=LINUX),
    error("binary-format", "damaged PE", {PYD: b"MZ"}, tag=WINDOWS),
    sound("binary-format", "a Java class", {"demo/A.class": b"\xca\xfe\xba\xbe\0\0\0\x34"}),
    error("binary-in-pure-wheel", "_fast", {SO: elf()}),
    error("binary-in-pure-wheel", "libgear", {"demo/libgear.dylib": mach_o()}),
    sound("binary-in-pure-wheel", "launchers", {"demo/t64.exe": pe()}),
    sound("binary-in-pure-wheel", "one for each", {"demo/liba.so": elf(), "demo/a.dll": pe()}),
    sound("binary-in-pure-wheel", "test data", {"demo/tests/liba.so": elf()}),
    error("binary-machine", "ELF for arm64", {SO: elf("arm64")}, tag=LINUX),
    error("binary-machine", "no machine", {SO: elf("none")}, tag=LINUX),
    error("binary-machine", "needs Mach-O", {ANY_SO: elf("arm64")}, tag=MAC),
    error("binary-machine", "arm64 and x86_64", {ANY_SO: mach_o()}, tag=UNIVERSAL),
    error("binary-machine", "PE for arm64", {PYD: pe("arm64")}, tag=WINDOWS),
    error("binary-machine", "bin/tool", {"demo/bin/tool": elf("arm64")}, tag=LINUX),
    error("binary-machine", "liba", {SO: elf(), "demo.libs/liba.so": elf("arm64")}, tag=LINUX),
    sound("binary-machine", "a helper", {SO: elf(), "demo/attach_arm": elf("arm64")}, tag=LINUX),
    sound(
        "binary-machine",
        "both",
        {ANY_SO: universal(mach_o(), mach_o("x86_64", macos=(10, 9)))},
        tag=UNIVERSAL,
    ),
    error("glibc-version", "GLIBC 2.30", asking("GLIBC_2.30"), tag=LINUX),
    error("glibc-version", "GLIBC 2.14", asking("GLIBC_2.14"), tag="cp311-cp311-manylinux1_x86_64"),
    error("glibc-version", "GLIBCXX 3.4.21", asking("GLIBCXX_3.4.21", "libstdc++.so.6"), tag=LINUX),
    sound(
        "glibc-version",
        "the C++ runtime of its day",
        asking("GLIBCXX_3.4.32", "libstdc++.so.6"),
        tag="cp311-cp311-manylinux_2_38_x86_64",
    ),
    sound("glibc-version", "compared as numbers", asking("GLIBC_2.2.5"), tag=LINUX),
    error("macos-version", "14.0", {ANY_SO: mach_o(macos=(14, 0))}, tag=MAC),
    warning(
        "macos-version",
        "10.13",
        {ANY_SO: mach_o("x86_64", macos=(10, 13))},
        tag="cp39-abi3-macosx_10_9_x86_64",
    ),
    sound("macos-version", "equal", {ANY_SO: mach_o()}, tag=MAC),
    error("library-not-bundled", "libgear.so.1", {SO: GEAR}, tag=LINUX),
    error("library-not-bundled", "libc.so.6", {ANY_SO: elf(needs=["libc.so.6"])}, tag=MUSL),
    error("library-not-bundled", "libpython", {SO: elf(needs=["libpython3.11.so.1.0"])}, tag=LINUX),
    error(
        "library-not-bundled",
        "homebrew",
        {ANY_SO: mach_o(needs=["/opt/homebrew/liba.dylib"])},
        tag=MAC,
    ),
    error("library-not-bundled", "gear32.dll", {PYD: pe(needs=["gear32.dll"])}, tag=WINDOWS),
    warning(
        "library-not-bundled", "libgear", {SO: GEAR}, tag=LINUX, headers=["Requires-Dist: gear"]
    ),
    warning(
        "library-not-bundled",
        "no search path",
        {SO: elf(needs=["liba.so"]), "demo/liba.so": elf()},
        tag=LINUX,
    ),
    warning(
        "library-not-bundled", "libgear", {SO: GEAR}, tag=LINUX, headers=["Requires-Dist: demo-bin"]
    ),
    sound("library-not-bundled", "bundled", {SO: GEAR, "demo.libs/libgear.so.1": elf()}, tag=LINUX),
    sound(
        "library-not-bundled",
        "of macOS",
        {ANY_SO: mach_o(needs=["/usr/lib/libc++.1.dylib"])},
        tag=MAC,
    ),
    sound("library-not-bundled", "of Windows", {PYD: pe(needs=["KERNEL32.dll"])}, tag=WINDOWS),
    error("extension-abi", "cp311 only", {SO: elf()}, tag=ABI3),
    error("extension-abi", "cp311 only", {SO: elf()}, tag="cp312-cp312-manylinux_2_17_x86_64"),
    error("extension-abi", "cp311 only", {SO: elf()}, tag="py3-none-manylinux_2_17_x86_64"),
    error(
        "extension-abi", "cp39 only", {PYD: pe(needs=["python39.dll"])}, tag="cp39-abi3-win_amd64"
    ),
    error("extension-abi", "abi3 only", {ANY_SO: elf()}, tag="cp313-cp313t-manylinux_2_17_x86_64"),
    error(
        "extension-abi", "named for aarch64", {SO.replace("x86_64", "aarch64"): elf()}, tag=LINUX
    ),
    warning("extension-abi", "cp310", {SO: elf(), SO.replace("311", "310"): elf()}, tag=LINUX),
    sound(
        "extension-abi",
        "PyPy on 32 bits",
        {"demo/_fast.pypy39-pp73-x86-linux-gnu.so": elf("i686")},
        tag="pp39-pypy39_pp73-manylinux2014_i686",
    ),
    sound(
        "extension-abi",
        "GraalPy",
        {"demo/_fast.graalpy253-313-native-x86_64-linux.so": elf()},
        tag="graalpy313-graalpy253_313_native-manylinux2014_x86_64",
    ),
    sound("extension-abi", "abi3 for one Python", {ANY_SO: elf()}, tag=LINUX),
    sound(
        "extension-abi", "limited API", {PYD: pe(needs=["python3.dll"])}, tag="cp39-abi3-win_amd64"
    ),
]


@pytest.mark.slow
@each_of(CASES)
def test_rule(case, tmp_path):
    case.check(tmp_path)


def test_each_rule_has_a_failing_and_a_passing_case():
    assert_covers(CASES, rules)
    assert_covers(CASES, libraries)


def test_a_real_extension_is_read_as_this_hosts():
    file = Path(zlib_ng.__file__)
    kind = binaries.format_of(file.name, file.read_bytes())
    binary = binaries.read(file, "zlib_ng.so", kind)
    assert interpreters.host_arch() in binary.machines
    assert binary.images[0].needs
    assert binary.has_module_init
