# SPDX-License-Identifier: Apache-2.0
"""`wheelgate workflows`"""

from __future__ import annotations

import argparse

from wheelgate.config.settings import Settings
from wheelgate.report.findings import Report
from wheelgate.report.rules import Rule
from wheelgate_ci.workflows import files


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="write nothing; fail on a difference")


def run(args: argparse.Namespace, settings: Settings) -> Report:
    project = settings.project.require()
    if args.check:
        return Rule("workflow-drift", files.drift).apply(project)
    done = "\n".join(files.write(project)) or "the workflows are up to date"
    return Report(files.misplacement(project), notes=[done])
