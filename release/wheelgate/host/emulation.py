# SPDX-License-Identifier: Apache-2.0
"""Runs another architecture's programs under qemu-user, without binfmt or a container."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from wheelgate.errors import Refusal


class Machine(NamedTuple):
    name: str
    debian: str
    conda: str
    #: The dynamic loader, relative to a system's root.
    loader: str
    #: `e_machine` in an ELF header.
    elf: int
    cpu: str


MACHINES = {
    # With qemu's default processors, numpy warns on ARM64 and refuses to load on x86-64.
    "arm64": Machine(
        "aarch64", "arm64", "aarch64", "lib/ld-linux-aarch64.so.1", 183, "neoverse-n1"
    ),
    "x86_64": Machine("x86_64", "amd64", "64", "lib64/ld-linux-x86-64.so.2", 62, "max"),
}


@dataclass(frozen=True)
class Emulator:
    machine: Machine
    qemu: str
    #: Where the foreign C library is.
    sysroot: Path

    @classmethod
    def find(cls, arch: str) -> Emulator:
        """The emulator for `arch`, or a Refusal that says what to install."""
        machine = MACHINES[arch]
        if not sys.platform.startswith("linux"):
            raise Refusal(
                f"{arch} cannot be emulated here, since qemu-user runs on Linux only",
                hint="choose this host's architecture with --arch, or use a Linux machine",
            )
        program, debian = f"qemu-{machine.name}", machine.debian
        hint = f"apt-get install qemu-user-static libc6-{debian}-cross libstdc++6-{debian}-cross"
        qemu = shutil.which(f"{program}-static") or shutil.which(program)
        if not qemu:
            raise Refusal(f"{program}-static is not on PATH", hint=hint)
        chosen = os.environ.get("QEMU_LD_PREFIX")
        roots = [chosen] if chosen else [f"/usr/{machine.name}-linux-gnu", "/"]
        for root in roots:
            if Path(root, machine.loader).exists():
                return cls(machine, os.path.abspath(qemu), Path(root).absolute())
        raise Refusal(f"the C library for {arch} is not in {roots[0]}", hint=hint)

    def wrap_programs(self, folder: Path) -> None:
        """Make each foreign program in a `bin` folder start under qemu."""
        for program in folder.iterdir():
            if program.is_file() and not program.is_symlink() and self._is_foreign(program):
                self._wrap(program)

    def _is_foreign(self, program: Path) -> bool:
        with program.open("rb") as content:
            header = content.read(20)
        return (
            header[:4] == b"\x7fELF" and int.from_bytes(header[18:], "little") == self.machine.elf
        )

    def _wrap(self, program: Path) -> None:
        # Moved, never overwritten: it may be a hard link into an installer's cache. At the same
        # depth it still finds its libraries.
        real = program.parent.with_name("libexec") / program.name
        real.parent.mkdir(exist_ok=True)
        real.unlink(missing_ok=True)
        program.rename(real)
        qemu = shlex.join([self.qemu, "-cpu", self.machine.cpu, "-L", str(self.sysroot)])
        # `-0` lets Python see the path it was called by, and so find its virtual environment.
        script = f'#!/bin/sh\nexec {qemu} -0 "$0" {shlex.quote(str(real))} "$@"\n'
        program.write_bytes(os.fsencode(script))
        program.chmod(0o755)
