# SPDX-License-Identifier: Apache-2.0
"""`wheelgate sanity`"""

from __future__ import annotations

import argparse

from wheelgate.config.settings import Settings
from wheelgate.report.findings import Report
from wheelgate.versions.settings import API_SINCE
from wheelgate_ci.sanity import running
from wheelgate_ci.sanity.settings import SKIP


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fix", action="store_true", help="first mend what can be mended")
    parser.add_argument("--changed", metavar="BASE", help="only what changed since BASE")
    parser.add_argument(
        "--isolated",
        action="store_true",
        help="run mypy and the project's commands in an environment made for them",
    )
    SKIP.add_flag(parser, "--skip", metavar="CHECK,...")
    API_SINCE.add_flag(parser, "--api-since", metavar="REF")


def run(args: argparse.Namespace, settings: Settings) -> Report:
    settings.project.require()
    rules = running.rules(settings)
    if args.fix:
        running.fix(settings, args.changed)
    return running.check(settings, rules, args.changed, isolated=args.isolated)
