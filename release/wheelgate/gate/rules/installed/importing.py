# SPDX-License-Identifier: Apache-2.0
"""Whether an installed wheel's modules, extensions and entry points load."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from wheelgate.dist.wheel import EntryPoint
from wheelgate.gate.rules.installed.installing import untried
from wheelgate.gate.rules.sets import INSTALL, error_if, listing
from wheelgate.gate.trials import causes, symptoms
from wheelgate.gate.trials.causes import OWN, Cause
from wheelgate.gate.trials.processors import BASELINE_PROCESSOR
from wheelgate.gate.trials.results import Failure, Kind, Target, Trials
from wheelgate.gate.trials.targets import is_left_out, targets
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem, Skip, Verdict

rule = INSTALL.rule

_ABOUT_THE_PROCESSOR = re.compile(r"Illegal instruction|\bAVX|\bCPU\b|baseline optimizations")


@rule("import")
def imports(trials: Trials) -> Iterator[Verdict]:
    """Every public module and every extension imports from the new environment.

    For the top-level packages, or those in `wheel.imports`, any exception, crash, hang or silent
    exit is an error. For another module, it is an error if the fault is clearly the wheel's: a name
    or data file of its own is gone, Python crashes, or the loader refuses an extension. A module
    that needs an extra, an optional library, another system or a framework's settings is not
    checked. Any other failure is a warning.
    """
    modules = trials.program.layout.modules
    faults, needs = _sort_failures(trials, "module")
    for fault in faults:
        first, *others = fault.targets
        message = f"import {first.name} fails on Python {fault.where}: {fault.failure.text}"
        if apart := [each.name for each in others if not each.name.startswith(f"{first.name}.")]:
            message += f"\nand so does importing {listing(apart, 3)}"
        wants_variable = any(map(symptoms.wants_a_variable, fault.failure.errors))
        hint = "imports see few of your variables; use wheel.environment" if wants_variable else ""
        yield Problem(message, modules.get(first.name), None, hint, error_if(fault.is_own))
    for need, lacks in needs.items():
        yield Skip(_in_need(list(lacks), need, lacks.values()))
    wanted = targets(trials.program.wheel, trials.policy) if trials.policy.never_import else []
    if left_out := {each.name: None for each in wanted if is_left_out(each, trials.policy)}:
        yield Skip(f"wheel.never-import leaves out {listing(left_out, 3)}")
    yield from untried(trials)


@rule("script-load")
def script_load(trials: Trials) -> Iterator[Verdict]:
    """The function of each console and GUI script can be loaded. It is not called."""
    yield from _entry_points(trials, "script", trials.program.wheel.scripts)


@rule("plugin-load")
def plugin_load(trials: Trials) -> Iterator[Verdict]:
    """Each entry point of any other group can be loaded.

    A failure is judged like that of a public module. So a plug-in that imports the program which it
    extends is not checked, unless the wheel requires that program.
    """
    wheel = trials.program.wheel
    plugins = [each for each in wheel.valid_entry_points if each not in wheel.scripts]
    yield from _entry_points(trials, "plugin", plugins)


@rule("all-names", severity=WARNING)
def all_names(trials: Trials) -> Iterator[Verdict]:
    """Each name in a public module's `__all__` exists, or `from module import *` fails.

    A name that the module binds under `try` or `if` may be absent.
    """
    program = trials.program
    absent: dict[str, dict[str, None]] = defaultdict(dict)
    for trial in trials.successful:
        imported = {
            t.name for t, failure, _ in trial.attempts if t.kind == "module" and not failure
        }
        for target, failure, names in trial.attempts:
            absent[target.name].update(dict.fromkeys(names))
            if failure and target.kind == "exports" and target.name in imported:
                yield Skip(f"reading the __all__ of {target.name}: {failure.text.splitlines()[0]}")
    for module, found in absent.items():
        gone = [
            name
            for name in found
            if f"{module}.{name}" not in program.layout.importable
            and not causes.is_bound_conditionally(program, module, name)
        ]
        if gone:
            message = f"the __all__ of {module} names {listing(gone)}, which it does not have"
            yield Problem(
                message, program.path(module), hint="define it, or take it out of __all__"
            )
    yield from untried(trials)


@rule("baseline-processor", severity=WARNING)
def baseline_processor(trials: Trials) -> Iterator[Verdict]:
    """The top-level packages of an x86-64 wheel import on a processor without AVX, under qemu.

    Usually a wheel that fails was compiled with `-march=native`, and crashes on older processors
    and in many virtual machines. Some projects mean it, so this is a warning.
    """
    for trial in trials.successful:
        if trial.no_baseline_processor:
            yield Skip(trial.no_baseline_processor)
        for target, failure, _ in trial.on_baseline_processor:
            if failure and _ABOUT_THE_PROCESSOR.search(failure.text):
                place = f"an x86-64 processor without AVX ({BASELINE_PROCESSOR})"
                hint = "compile without -march=native, or choose the code for the CPU at run time"
                path = trials.program.layout.modules.get(target.name)
                yield Problem(f"{target} fails on {place}: {failure.text}", path, hint=hint)
            elif failure:
                yield Skip(f"{target} fails under qemu: {failure.text.splitlines()[0]}")


@rule("smoke")
def smoke(trials: Trials) -> Iterator[Verdict]:
    """The script in `wheel.smoke` passes against the installed wheel.

    It runs in an empty folder, and can import nothing from the checkout.
    """
    faults, _ = _sort_failures(trials, "smoke")
    for fault in faults:
        name = trials.policy.smoke
        yield Problem(f"{name} fails on Python {fault.where}: {fault.failure.text}")
    if trials.policy.smoke:
        yield from untried(trials)


def _entry_points(trials: Trials, kind: Kind, entries: Sequence[EntryPoint]) -> Iterator[Verdict]:
    titles = {
        f"{each.module}:{each.attribute}".rstrip(":"): (
            f"the script {each.name}" if kind == "script" else f"{each.name} in [{each.group}]"
        )
        for each in reversed(entries)
    }
    faults, needs = _sort_failures(trials, kind)
    packages = [f for f in _sort_failures(trials, "module")[0] if next(iter(f.targets)).essential]
    for fault in faults:
        first, *others = (each.name for each in fault.targets)
        if any(fault.failure.cause == each.failure.cause for each in packages):
            yield Skip("import failed")
            continue
        subject = f"{titles[first]} ({first})"
        message = f"{subject} does not load on Python {fault.where}: {fault.failure.text}"
        if others:
            message += f"\nand neither does {listing([titles[name] for name in others], 3)}"
        path = trials.program.wheel.info("entry_points.txt")
        yield Problem(message, path, severity=error_if(fault.is_own))
    for need, lacks in needs.items():
        yield Skip(_in_need([titles[name] for name in lacks], need, lacks.values()))
    if entries:
        yield from untried(trials)


@dataclass
class _Fault:
    """The failures that have one cause, of any target and on any Python."""

    failure: Failure
    is_own: bool = False
    #: These two are sets that keep their order.
    targets: dict[Target, None] = field(default_factory=dict)
    pythons: dict[str, None] = field(default_factory=dict)

    @property
    def where(self) -> str:
        return " and ".join(self.pythons)


def _sort_failures(trials: Trials, kind: Kind) -> tuple[list[_Fault], dict[str, dict[str, str]]]:
    """The faults; and for each unmet need, the targets that have it and the module each lacks."""
    faults: dict[Hashable, _Fault] = {}
    needs: dict[str, dict[str, str]] = defaultdict(dict)
    for trial in trials.successful:
        # The modules of a package that failed have its very failure, and so its cause.
        judged: dict[int, tuple[Cause, Hashable]] = {}
        for target, failure, _ in trial.attempts:
            if target.kind != kind or not failure:
                continue
            if id(failure) not in judged:
                key = failure.cause if failure.errors else (failure.ending, target)
                judged[id(failure)] = _cause(trials, target, failure), key
            cause, key = judged[id(failure)]
            if cause.need:
                needs[cause.need][target.name] = failure.missing.partition(".")[0]
                continue
            fault = faults.setdefault(key, _Fault(failure))
            fault.is_own |= cause.is_own
            fault.targets[target] = fault.pythons[trial.python] = None
    return list(faults.values()), needs


def _cause(trials: Trials, target: Target, failure: Failure) -> Cause:
    program = trials.program
    if not target.essential:
        return causes.cause_of(program, target, failure)
    if target.kind == "smoke" or target.name in trials.policy.imports:
        return OWN
    need = causes.unmet_need(program, failure)
    # A wheel whose main package needs an extra is of no use as it is installed.
    if need.startswith("the extra") and target.name in program.layout.main_roots:
        return OWN
    marked = [f"{e.module}:{e.attribute}" for e in program.wheel.scripts if e.needs_extra]
    if not need and failure.missing and target.name in marked:
        need = "an extra"
    return Cause(need=need) if need else OWN


def _in_need(names: Sequence[str], need: str, missing: Iterable[str]) -> str:
    libraries = sorted(set(filter(None, missing)))
    if need == causes.OPTIONAL_LIBRARY and libraries:
        need += f" ({listing(libraries, 5)})"
    return f"{listing(names, 3)} {'needs' if len(names) == 1 else 'need'} {need}"
