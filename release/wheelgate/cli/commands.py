# SPDX-License-Identifier: Apache-2.0
"""What `wheelgate --help` knows of each command. Its module loads only when it is called."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple, Optional

if TYPE_CHECKING:
    from argparse import Namespace

    from wheelgate.config.settings import Settings
    from wheelgate.report.findings import Report

Run = Callable[["Namespace", "Settings"], Optional["Report"]]


class Command(NamedTuple):
    """The target of a `wheelgate.commands` entry point.

    `module` has `configure(parser)` and `run(args, settings)`. That returns a Report to be shown,
    or None if it printed its own output. A job takes `--format`, and its runs are logged.
    """

    summary: str
    module: str
    job: bool = True
    #: False where the working tree is not to be trusted: its pyproject.toml is then never read.
    reads_project: bool = True
    #: Which members it covers at the root of a workspace: every package, those that have tests,
    #: or one package. With None it runs on the root alone.
    members: Literal["packages", "tested", "one", None] = None


BUILD = Command(
    "build the sdist, and the wheel from it", "wheelgate.building.command", members="packages"
)
VERIFY = Command(
    "check that wheels are fit to publish", "wheelgate.gate.command", members="packages"
)
PUBLISH = Command(
    "upload a release; safe to run again", "wheelgate.publishing.command", members="one"
)
RELEASE = Command(
    "write release notes, or prepare a release", "wheelgate.releasing.command", members="one"
)
CONFIG = Command("show each setting and where it came from", "wheelgate.cli.config", job=False)
RULES = Command("list the rules, or explain one", "wheelgate.cli.rules", job=False)
LOG = Command("read the log of earlier jobs", "wheelgate.cli.log", job=False)
