# SPDX-License-Identifier: Apache-2.0
"""Runs a wheel's trials, side by side: one for each Python, in a new environment."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.gate.code.program import Program
from wheelgate.gate.policy import Policy
from wheelgate.gate.trials import extras, floors, processors, pythons
from wheelgate.gate.trials.importer import Importer
from wheelgate.gate.trials.installer import Installer
from wheelgate.gate.trials.results import Target, Trial, Trials
from wheelgate.gate.trials.targets import backwards, is_left_out, targets
from wheelgate.host import console
from wheelgate.host.emulation import Emulator
from wheelgate.host.environments import Environment
from wheelgate.host.indexes import has_index
from wheelgate.host.interpreters import Interpreter


def run(program: Program, policy: Policy, asked_for: Sequence[str] = ()) -> Trials:
    """Try the wheel on the Pythons `asked_for`, or else on the oldest and newest that it claims."""
    wheel = program.wheel
    choice = pythons.choose(wheel, asked_for, fetch=policy.fetch)
    wanted = [each for each in targets(wheel, policy) if not is_left_out(each, policy)]
    runs = []
    lowered: list[Requirement] = []
    for index, python in enumerate(choice.pythons):
        # Each floor is tried once, on the oldest Python to which it applies.
        new = [each for each in floors.applying(wheel.metadata, python) if each not in lowered]
        lowered += new
        ordered = backwards(wanted) if index else wanted
        runs.append(_Run(wheel, policy, ordered, python, new, is_oldest=not index))
    with ThreadPoolExecutor(max(1, len(runs))) as pool:
        done = list(pool.map(_Run.perform, runs))
    return Trials(program, policy, done, choice.gaps, choice.is_for_host, has_index(policy.project))


@dataclass(frozen=True)
class _Run:
    wheel: Wheel
    policy: Policy
    targets: Sequence[Target]
    python: Interpreter
    #: The requirements to try at their floors.
    to_lower: Sequence[Requirement]
    #: The baseline processor is tried once, on the oldest Python.
    is_oldest: bool

    def perform(self) -> Trial:
        trial = Trial(self.python.name + (" under qemu" if self.python.is_foreign else ""))
        label = f"trying {self.wheel.path.name} on Python {trial.python}"
        # Windows cannot remove a folder that an ended process still holds, and that is no failure.
        folder = Path(tempfile.mkdtemp(prefix="wheelgate-")).resolve()
        try:
            with console.progress(label):
                self._try_in(folder, trial)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        return trial

    def _try_in(self, folder: Path, trial: Trial) -> None:
        try:
            installer = self._install(folder, f"install on Python {trial.python}")
        except Refusal as refusal:
            trial.install_failure = refusal.message
            return
        trial.installed = installer.top_levels()
        metadata, is_foreign = self.wheel.metadata, self.python.is_foreign
        slowdown = processors.SLOWDOWN if is_foreign else 1
        importer = Importer(installer.environment, self.policy, slowdown=slowdown)
        with ThreadPoolExecutor(2) as pool:
            unresolved = pool.submit(extras.unresolved, metadata, installer)
            # These go first, since qemu would take long to compile the bytecode that they leave.
            essential = importer.run([each for each in self.targets if each.essential])
            everything = pool.submit(importer.run, self.targets, known=essential)
            if self.is_oldest and not is_foreign:
                processors.try_baseline(self.wheel, importer, essential, trial)
            trial.attempts = everything.result()
            floors.Floors(metadata, self.to_lower, installer, importer, trial).run()
            trial.unresolved_extras = unresolved.result()

    def _install(self, folder: Path, step: str) -> Installer:
        path = self.wheel.path.absolute()
        if "#" in str(path):
            # uv cuts a path short at a `#`, even at an escaped one.
            path = Path(shutil.copy(path, folder))
        environment = Environment.create(
            folder / "venv", self.python.executable, self.policy.project
        )
        installer = Installer(environment, self.wheel.filename.name, path)
        installer.install(step).require("uv")
        if self.python.is_foreign:
            Emulator.find(self.python.arch).wrap_programs(environment.scripts)
        return installer
