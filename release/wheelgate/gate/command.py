# SPDX-License-Identifier: Apache-2.0
"""`wheelgate verify`."""

from __future__ import annotations

import argparse
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.config.targets import python_name
from wheelgate.dist import verdicts
from wheelgate.dist.artifacts import Artifacts
from wheelgate.errors import UsageError
from wheelgate.gate.settings import FETCH, IMPORTS, SIZE_LIMIT, SMOKE, TIMEOUT, WHEELS
from wheelgate.report.findings import Report


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dist", nargs="*", metavar="DIST", help="a folder or files; by default the project's dist/")
    add("--static", action="store_true", help="run none of the code, and use no network")
    add("--strict", action="store_true", help="make errors of warnings, and of a skipped install")
    add("--keep-newest", action="store_true", help="move older files to extra_wheels/ beside them")
    add("--baseline", type=Path, metavar="OLD", help="an earlier wheel, or a folder of them")
    add(
        "--python",
        action="append",
        default=[],
        metavar="3.X",
        help="install on this version, in place of the oldest and the newest; may be repeated",
    )
    SIZE_LIMIT.add_flag(parser, "--size-limit", metavar="SIZE")
    WHEELS.add_flag(parser, "--wheels", metavar="N")
    IMPORTS.add_flag(parser, "--imports", metavar="MODULE,...")
    SMOKE.add_flag(
        parser, "--smoke", metavar="SCRIPT", type=lambda path: str(Path(path).absolute())
    )
    TIMEOUT.add_flag(parser, "--timeout", metavar="SECONDS")
    FETCH.add_flag(
        parser, "--no-fetch", action="store_const", const=False, help="download no Python"
    )


def run(args: argparse.Namespace, settings: Settings) -> Report:
    # Imported here so that `verify --help` stays quick.
    from wheelgate.gate import housekeeping
    from wheelgate.gate.comparing import pairing
    from wheelgate.gate.inspection import Inspection
    from wheelgate.gate.policy import Policy

    pythons = _pythons(args)
    artifacts = Artifacts.find(args.dist or [settings.project.root / "dist"])
    policy = Policy.of(artifacts, settings)
    if policy.smoke and not args.static and not policy.smoke.is_file():
        raise UsageError(
            f"the smoke script {policy.smoke} does not exist", hint="correct wheel.smoke"
        )
    notes: list[str] = []
    if args.keep_newest:
        artifacts, notes = housekeeping.keep_newest(artifacts, policy)
    report = Inspection(
        artifacts,
        policy,
        static=args.static,
        must_install=args.strict,
        pythons=pythons,
        baseline=pairing.load(args.baseline) if args.baseline else None,
    ).run()
    report.notes[:0] = notes
    report = report.strict() if args.strict else report
    verdicts.remember(artifacts, report, static=args.static)
    return report


def _pythons(args: argparse.Namespace) -> list[str]:
    if args.python and args.static:
        raise UsageError("--python has no effect with --static, which installs nothing")
    try:
        return [python_name(each) for each in args.python]
    except ValueError as error:
        raise UsageError(f"--python: {error}") from None
