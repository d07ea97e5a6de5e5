# SPDX-License-Identifier: Apache-2.0
"""`wheelgate publish`. It keeps no state: the index itself says what is left to do."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.dist.artifacts import find_built
from wheelgate.errors import UsageError
from wheelgate.gate import static
from wheelgate.gate.settings import SIZE_LIMIT, WHEELS
from wheelgate.publishing import checks, plan
from wheelgate.publishing.destination import Destination
from wheelgate.publishing.publication import Publication
from wheelgate.publishing.settings import INDEX_URL, REPOSITORY, REPOSITORY_URL
from wheelgate.report.findings import NotChecked, Report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dist", nargs="*", metavar="DIST", help="a folder or files; by default the project's dist/"
    )
    REPOSITORY.add_flag(parser, "--repository", metavar="NAME")
    REPOSITORY_URL.add_flag(parser, "--repository-url", metavar="URL")
    INDEX_URL.add_flag(parser, "--index-url", metavar="URL")
    WHEELS.add_flag(parser, "--wheels", metavar="N")
    SIZE_LIMIT.add_flag(parser, "--size-limit", metavar="SIZE")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="make every check, but upload nothing")
    mode.add_argument(
        "--confirm",
        action="store_true",
        help="upload nothing; wait until the index lists each file with its hash",
    )


def run(args: argparse.Namespace, settings: Settings) -> Report:
    given = find_built(args.dist, settings.project)
    destination = Destination(settings, may_prompt=not args.confirm)
    if destination.is_default and settings[INDEX_URL]:
        raise UsageError(
            "an index is given but no repository, so the files would go to PyPI",
            hint="add --repository-url, or --repository pypi if that is what you mean",
        )
    with tempfile.TemporaryDirectory(prefix="wheelgate-publish-") as folder:
        artifacts = plan.snapshot(given, Path(folder))
        report = Report(
            fields={"repository": destination.url, "dry_run": args.dry_run, "files": []}
        )
        if args.confirm:
            Publication(destination, plan.in_upload_order(artifacts), report).confirm()
            return report
        report.extend(static.check(artifacts, settings, for_pypi=destination.is_pypi))
        if report.ok:
            files = plan.in_upload_order(artifacts)
            report.extend(checks.check_release(files, settings))
        if report.ok:
            Publication(destination, files, report).publish(dry_run=args.dry_run)
        else:
            report.not_checked.append(NotChecked("index-conflict", "the files are not fit"))
            report.notes.append("nothing was uploaded")
    return report
