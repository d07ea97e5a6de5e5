# SPDX-License-Identifier: Apache-2.0
"""Imports a wheel's top-level packages on an emulated x86-64 processor that has no AVX."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from wheelgate.dist.extensions import loadable
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.gate.trials.importer import Importer
from wheelgate.gate.trials.results import Attempt, Trial
from wheelgate.host.emulation import Emulator

#: x86-64-v2: the oldest that numpy and current Linux distributions run on.
BASELINE_PROCESSOR = "Nehalem"
#: Emulated code takes about this many times as long.
SLOWDOWN = 10


def try_baseline(wheel: Wheel, importer: Importer, native: Sequence[Attempt], trial: Trial) -> None:
    """Repeat the `native` imports that passed, if the wheel has code for x86-64."""
    is_for_x86 = any(tag.platform.endswith(("x86_64", "amd64")) for tag in wheel.filename.tags)
    roots = [each.target for each in native if each.target.kind == "module" and not each.failure]
    if not (is_for_x86 and roots and loadable(wheel)):
        return
    try:
        qemu = Emulator.find("x86_64").qemu
    except Refusal as refusal:
        trial.no_baseline_processor = refusal.message
        return
    emulated = replace(importer, launcher=[qemu, "-cpu", BASELINE_PROCESSOR], slowdown=SLOWDOWN)
    trial.on_baseline_processor = emulated.run(roots)
