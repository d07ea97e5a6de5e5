# SPDX-License-Identifier: Apache-2.0
"""Wheels under qemu: for the other architecture, and on an x86-64 processor without AVX."""

import platform
import sys

import pytest

from support.binaries import elf
from support.gate import init, messages, verify
from support.trials import untried
from support.wheels import make_wheel
from wheelgate.host import fetching, interpreters
from wheelgate.host.emulation import MACHINES

pytestmark = pytest.mark.slow

OTHER = next(arch for arch in MACHINES if arch != interpreters.host_arch())
OTHER_TAG = f"py3-none-manylinux_2_17_{MACHINES[OTHER].name}"
NATIVE = {"demo/libdemo.so": elf()}
X86_TAG = "py3-none-manylinux_2_17_x86_64"
only_on_x86 = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="installs an x86-64 wheel"
)
# Calls machine code: `vzeroupper`, which is AVX, or `nop`, and then `ret`.
CALL = """
import ctypes, mmap
page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
page.write(bytes.fromhex("{}c3"))
ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
"""


def test_without_qemu_the_other_architecture_is_not_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = verify(make_wheel(tmp_path, tag=OTHER_TAG), cwd=tmp_path)
    assert result.status == 0
    assert "not installed" in untried(result, "install")[0]


@only_on_x86
def test_without_qemu_the_baseline_processor_is_not_checked(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = gate(NATIVE, tag=X86_TAG)
    assert untried(result, "baseline-processor") == ["qemu-x86_64-static is not on PATH"]


@pytest.mark.integration
@only_on_x86
@pytest.mark.parametrize(("code", "warnings"), [("90", 0), ("c5f877", 1)])
def test_avx_on_import_is_a_warning(code, warnings, gate):
    result = gate({**NATIVE, **init(CALL.format(code))}, tag=X86_TAG)
    assert (result.status, untried(result)) == (0, [])
    assert messages(result, "baseline-processor").count("without AVX") == warnings


@pytest.mark.integration
def test_a_wheel_for_the_other_architecture_is_imported_under_qemu(tmp_path, monkeypatch):
    # The session has fetched the matrix's Pythons into the user's own cache.
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("WHEELGATE_CACHE_DIR")
        python = fetching.obtain("3.11", OTHER, fetch=False)
    monkeypatch.setattr(fetching, "obtain", lambda *arguments, fetch: python)
    files = {"demo/where.py": "import platform\nglobals()[platform.machine()]"}
    result = verify(make_wheel(tmp_path, files, tag=OTHER_TAG), "--python", "3.11", cwd=tmp_path)
    assert f"3.11 under qemu: KeyError: '{MACHINES[OTHER].name}'" in messages(result, "import")
