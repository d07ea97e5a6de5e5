# SPDX-License-Identifier: Apache-2.0
import os
import shutil
import subprocess

import pytest

from support.cells import OTHER_ARCH, bare_host, fake_python, script
from wheelgate.errors import Refusal
from wheelgate.host import fetching
from wheelgate.host.emulation import MACHINES, Emulator

COPY = shutil.which("cp")


@pytest.fixture
def programs(tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELGATE_CACHE_DIR", str(tmp_path / "cache"))
    return bare_host(tmp_path, monkeypatch)


def micromamba_that_brings(programs, release):
    prefix = fake_python(programs.parent / "package/bin/python3.77", release).parent.parent
    body = f'while [ "$1" != --prefix ]; do shift; done; {COPY} -R "{prefix}" "$2"'
    return script(programs / "micromamba", body)


def test_a_missing_python_is_fetched_once(programs, tmp_path):
    micromamba = micromamba_that_brings(programs, "3.77.0")
    fetched = fetching.obtain("3.77", fetch=True)
    assert fetched.executable.is_relative_to(tmp_path / "cache")
    micromamba.unlink()
    assert fetching.obtain("3.77", fetch=False) == fetched


def test_a_download_of_the_wrong_python_is_not_kept(programs, tmp_path):
    micromamba_that_brings(programs, "3.76.0")
    with pytest.raises(Refusal, match=r"does not run as Python 3\.77"):
        fetching.obtain("3.77", fetch=True)
    assert not list((tmp_path / "cache/interpreters").iterdir())


@pytest.mark.parametrize(
    ("arch", "package"), [("arm64", "libc6-arm64-cross"), ("x86_64", "libc6-amd64-cross")]
)
def test_missing_emulation_says_what_to_install(programs, tmp_path, monkeypatch, arch, package):
    with pytest.raises(Refusal, match="not on PATH") as refusal:
        Emulator.find(arch)
    assert f"qemu-user-static {package}" in refusal.value.hint
    script(programs / f"qemu-{MACHINES[arch].name}", "")
    monkeypatch.setenv("QEMU_LD_PREFIX", str(tmp_path))
    with pytest.raises(Refusal, match="C library"):
        Emulator.find(arch)


def test_foreign_programs_are_wrapped_once_and_their_hard_links_spared(tmp_path):
    machine = MACHINES[OTHER_ARCH]
    content = b"\x7fELF" + bytes(14) + machine.elf.to_bytes(2, "little")
    cached = tmp_path / "cached"
    cached.write_bytes(content)
    folder = script(tmp_path / "it's $here/bin/script", "echo plain").parent
    os.link(cached, folder / "tool")
    emulator = Emulator(machine, str(script(tmp_path / "qemu", 'printf "%s\\n" "$@"')), tmp_path)
    emulator.wrap_programs(folder)
    emulator.wrap_programs(folder)
    words = subprocess.check_output([folder / "tool", "a b"], text=True).splitlines()
    assert words[-4:] == ["-0", str(folder / "tool"), str(folder.parent / "libexec/tool"), "a b"]
    assert cached.read_bytes() == content
    assert subprocess.check_output([folder / "script"]) == b"plain\n"
