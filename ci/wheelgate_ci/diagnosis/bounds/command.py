# SPDX-License-Identifier: Apache-2.0
"""`wheelgate bounds`"""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelgate.building.workspace import scratch_folder
from wheelgate.config.settings import Settings
from wheelgate.config.targets import PYTHONS, python_name
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal
from wheelgate.host import console
from wheelgate.report.findings import ERROR, Finding, NotChecked, Report, Table
from wheelgate_ci.diagnosis.bounds import writing
from wheelgate_ci.diagnosis.bounds.floors import Floor, settle
from wheelgate_ci.diagnosis.experiment import Bench, Outcome, pins
from wheelgate_ci.diagnosis.releases import Releases
from wheelgate_ci.testing import local_projects, requirements
from wheelgate_ci.testing.building import built
from wheelgate_ci.testing.cell import DEFAULT_VARIANT
from wheelgate_ci.testing.resolution import Limits
from wheelgate_ci.testing.settings import uses_pytest


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--python", type=python_name, metavar="3.X", help="by default the oldest of `pythons`")
    add("--write", action="store_true", help="raise or add the floors in pyproject.toml")
    add("arguments", nargs="*", metavar="-- ARGUMENT", help="added to the test command")


def run(args: argparse.Namespace, settings: Settings) -> Report:
    settings.project.require()
    # One failure settles a run.
    arguments = [*(["--maxfail=1"] if uses_pytest(settings) else []), *args.arguments]
    report = Report()
    with scratch_folder() as scratch:
        bench = Bench.set_up(settings, args.python or _oldest(settings), DEFAULT_VARIANT, scratch)
        with built(settings, bench.interpreter) as wheels:

            @cache
            def test(pinned: tuple[str, ...]) -> Outcome:
                with console.progress(f"testing with {', '.join(pinned) or 'the newest releases'}"):
                    return bench.run(settings, wheels, Limits(pinned), arguments=arguments)

            newest = test(())
            if not newest.is_green:
                message = f"the tests do not pass with the newest releases\n{newest.why_not_green}"
                raise Refusal(message, hint="`wheelgate bisect` says why")
            wheel = wheels.for_interpreter(bench.interpreter)
            floors = _floors(settings, bench, wheel, newest.versions, report)
            together = settle(floors, lambda versions: test(pins(versions)))
    if not together.is_green:
        raise Refusal(f"no floors were found that pass together\n{together.why_not_green}")
    wanted = {each.name: each.works for each in floors if each.failed or not each.declared}
    written = writing.write(settings.project, wanted, bench.interpreter) if args.write else set()
    _conclude(report, floors, written, args.write)
    return report


def _oldest(settings: Settings) -> str:
    """By minor version, and CPython before another Python of the same one."""
    return min(settings[PYTHONS], key=lambda n: (int(n.rpartition(".")[2].rstrip("t")), len(n)))


def _floors(
    settings: Settings, bench: Bench, wheel: Wheel, newest: Mapping[str, str], report: Report
) -> list[Floor]:
    specifiers: dict[str, SpecifierSet] = {}
    local = local_projects.locations(settings.project)
    for each in requirements.of_wheel(wheel, (), bench.interpreter):
        name = canonicalize_name(each.name)
        if not each.url and name not in local:
            specifiers[name] = specifiers.get(name, SpecifierSet()) & each.specifier
    named = {canonicalize_name(each.name) for each in wheel.metadata.requirements}
    if others := sorted(named - specifiers.keys() - {wheel.filename.name}):
        reason = f"{', '.join(others)}: for an extra, another Python or system, or from no index"
        report.not_checked.append(NotChecked("floor-too-low", reason))
    releases = Releases(settings.project, bench.interpreter)
    return [Floor.of(n, each, newest[n], releases.of(n)) for n, each in specifiers.items()]


def _conclude(report: Report, floors: Sequence[Floor], written: set[str], writes: bool) -> None:
    for floor in floors:
        right = f"{floor.name}>={floor.works}"
        if floor.name in written:
            report.notes.append(f"wrote {right}")
        elif floor.failed:
            version, why = floor.failed
            hint = f"require {right}" + ("" if writes else ", or run again with --write")
            message = f"{floor.name}{floor.specifier} admits {version}, which fails\n{why}"
            report.findings.append(Finding("floor-too-low", ERROR, message, hint=hint))
        elif writes and not floor.declared:
            report.notes.append(f"{floor.name} is not in [project] dependencies; require {right}")
        if floor.skipped:
            reason = f"{floor.name} {', '.join(floor.skipped)} cannot be installed with the rest"
            report.not_checked.append(NotChecked("floor-too-low", reason))
    rows = [(each.name, each.declared or "none", each.works) for each in floors]
    report.tables.append(Table(("requirement", "declared", "works"), rows))
    report.fields["bounds"] = [
        {"name": each.name, "declared": each.declared, "works": each.works} for each in floors
    ]
