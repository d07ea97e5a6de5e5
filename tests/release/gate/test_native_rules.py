# SPDX-License-Identifier: Apache-2.0
from pathlib import Path

import pytest
from zlib_ng import zlib_ng

from support.binaries import elf, mach_o, pe, segment, universal
from support.gate import assert_covers, each_of, error, init, sound, warning
from wheelgate.dist import binaries
from wheelgate.gate.rules.native import binaries as rules
from wheelgate.gate.rules.native import libraries, loading, search_paths, stable_abi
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


ARM = "cp39-abi3-manylinux_2_17_aarch64"
CPP = "libstdc++.so.6"
LIBA = {"demo.libs/liba.so": elf()}
TO_LIBS = "$ORIGIN/../demo.libs"
NESTED = {"demo.libs/liba.so": elf(needs=["libb.so"]), "demo.libs/libb.so": elf()}
LOADS_GEAR = init("import ctypes\nctypes.CDLL(HERE / 'libgear.so')")
EXECUTABLE_STACK = elf(segments=[segment("stack", flags=7)])


def manylinux(glibc):
    return f"cp311-cp311-manylinux_2_{glibc}_x86_64"


def needing(library="liba.so", **options):
    return {SO: elf(needs=[library], **options)}


def aligned(align, address=0):
    return {ANY_SO: elf("arm64", segments=[segment("load", address=address, align=align)])}


def using(*symbols):
    return {ANY_SO: elf(imports=symbols)}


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
    error("glibc-version", "3.4.30", asking("GLIBCXX_3.4.32", CPP), tag=manylinux(38)),
    error("glibc-version", "3.4.22", asking("GLIBCXX_3.4.23", CPP), tag=manylinux(26)),
    sound("glibc-version", "the runtime of 2.27", asking("GLIBCXX_3.4.24", CPP), tag=manylinux(27)),
    sound("glibc-version", "the runtime of 2.39", asking("GLIBCXX_3.4.32", CPP), tag=manylinux(39)),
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
    error("library-search-path", "no RPATH", {**needing(), **LIBA}, tag=LINUX),
    error("library-search-path", "liba.so", {**needing(rpath="$ORIGIN"), **LIBA}, tag=LINUX),
    error(
        "library-search-path", "/build", {**needing(rpath="/build/demo.libs"), **LIBA}, tag=LINUX
    ),
    error("library-search-path", "libb.so", {**needing(runpath=TO_LIBS), **NESTED}, tag=LINUX),
    error(
        "library-search-path",
        "@rpath/liba.dylib",
        {
            ANY_SO: mach_o(needs=["@rpath/liba.dylib"], rpath="@loader_path"),
            "demo/lib/liba.dylib": mach_o(),
        },
        tag=MAC,
    ),
    warning(
        "library-search-path",
        "liba.so",
        {**needing(), **LIBA, "demo/_first.abi3.so": elf(needs=["liba.so"], rpath=TO_LIBS)},
        tag=LINUX,
    ),
    warning(
        "library-search-path",
        "from demo/libgear.so",
        {**LOADS_GEAR, "demo/libgear.so": elf(needs=["libcogs.so"]), "demo/libcogs.so": elf()},
        tag=LINUX,
    ),
    sound("library-search-path", "inherited", {**needing(rpath=TO_LIBS), **NESTED}, tag=LINUX),
    sound(
        "library-search-path",
        "loaded beforehand",
        {**needing("libgear.so"), **LOADS_GEAR, "demo/libgear.so": elf()},
        tag=LINUX,
    ),
    sound(
        "library-search-path",
        "on macOS",
        {
            ANY_SO: mach_o(needs=["@rpath/liba.dylib"], rpath="@loader_path/lib"),
            "demo/lib/liba.dylib": mach_o(),
        },
        tag=MAC,
    ),
    error("executable-stack", "_fast", {SO: EXECUTABLE_STACK}, tag=LINUX),
    error(
        "executable-stack",
        "liba",
        {**needing(rpath=TO_LIBS), "demo.libs/liba.so": EXECUTABLE_STACK},
        tag=LINUX,
    ),
    warning("executable-stack", "libx", {SO: elf(), "demo/libx.so": EXECUTABLE_STACK}, tag=LINUX),
    error("executable-stack", "_fast", {SO: elf(segments=[segment("load", 5)])}, tag=LINUX),
    sound("executable-stack", "writable", {SO: elf(segments=[segment("stack", 6)])}, tag=LINUX),
    warning("page-size", "4,096", aligned(0x1000), tag=ARM),
    warning("page-size", "8,192", aligned(0x10000, address=0x12000), tag=ARM),
    sound("page-size", "64K", aligned(0x10000, address=0x30000), tag=ARM),
    sound("page-size", "x86-64", {SO: elf(segments=[segment("load", align=0x1000)])}, tag=LINUX),
    error(
        "loaded-library",
        "not as ELF for arm64",
        {ANY_SO: elf("arm64"), **LOADS_GEAR, "demo/libgear.so": elf()},
        tag=ARM,
    ),
    warning(
        "loaded-library",
        "not as Mach-O",
        {ANY_SO: mach_o(), **LOADS_GEAR, "demo/libgear.so": elf()},
        tag=MAC,
    ),
    warning(
        "loaded-library",
        "for arm64",
        {**LOADS_GEAR, "demo/libgear.so": elf(), "demo/gear.dll": pe()},
    ),
    sound(
        "loaded-library",
        "one for each machine",
        {**LOADS_GEAR, "demo/libgear_amd64.so": elf(), "demo/libgear_aarch64.so": elf("arm64")},
        tag=ARM,
    ),
    sound(
        "loaded-library", "never loaded", {ANY_SO: elf("arm64"), "demo/libgear.so": elf()}, tag=ARM
    ),
    error("stable-abi", "PyUnicode_New", using("PyList_New", "PyUnicode_New"), tag=ABI3),
    error("stable-abi", "PyType_GetName (3.11)", using("PyType_GetName"), tag=ABI3),
    error(
        "stable-abi",
        "PyUnicode_New",
        {ANY_SO: mach_o(imports=["PyUnicode_New"])},
        tag="cp39-abi3-macosx_11_0_arm64",
    ),
    warning("stable-abi", "PyObject_GetBuffer", using("PyObject_GetBuffer"), tag=ABI3),
    sound("stable-abi", "stable", using("PyList_New", "_Py_Dealloc", "malloc"), tag=ABI3),
    sound("stable-abi", "a later floor", using("PyType_GetName"), tag=ABI3, python=">=3.11"),
    sound(
        "stable-abi",
        "its own",
        {**using("PyGear"), "demo/liba.so": elf(exports="PyGear")},
        tag=ABI3,
    ),
    sound("stable-abi", "not abi3", {SO: elf(imports=["PyUnicode_New"])}, tag=LINUX),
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
    for module in (rules, libraries, loading, search_paths, stable_abi):
        assert_covers(CASES, module)


def test_a_real_extension_is_read_as_this_hosts():
    file = Path(zlib_ng.__file__)
    kind = binaries.format_of(file.name, file.read_bytes())
    binary = binaries.read(file, "zlib_ng.so", kind)
    assert interpreters.host_arch() in binary.machines
    assert binary.images[0].needs
    assert binary.has_module_init
    assert "PyErr_SetString" in binary.images[0].python_imports
    assert not binary.images[0].is_program
