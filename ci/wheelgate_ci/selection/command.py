# SPDX-License-Identifier: Apache-2.0
"""`wheelgate tests list` and `wheelgate tests run`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.git.runner import Git
from wheelgate.host import console
from wheelgate.report.findings import Report
from wheelgate_ci.selection import changes, collection
from wheelgate_ci.testing import sharding
from wheelgate_ci.testing.settings import JUNIT_DIR, TIMEOUT, TIMES


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    summary = "write the tests that would run, one pytest node id a line"
    listing = actions.add_parser("list", help=summary, description=summary)
    listing.set_defaults(members=None)  # Node ids are relative to one folder.
    listing.add_argument(
        "output", nargs="?", metavar="OUTPUT", help="a file, in place of standard output"
    )
    sharding.add_flag(listing)
    listing.add_argument(
        "--changed", metavar="BASE", help="only the tests that changes since BASE can affect"
    )

    summary = "test the project's wheel on this interpreter, as a cell of the matrix would"
    running = actions.add_parser("run", help=summary, description=summary)
    sharding.add_flag(running)
    running.add_argument(
        "--record-times", action="store_true", help=f"write each test's time to {TIMES.key}"
    )
    TIMEOUT.add_flag(running, "--timeout", metavar="SECONDS")
    JUNIT_DIR.add_flag(running, "--junit-dir", metavar="DIR")
    running.add_argument(
        "arguments", nargs="*", metavar="-- ARGUMENT", help="added to the test command"
    )


def run(args: argparse.Namespace, settings: Settings) -> Report | None:
    if args.action == "list":
        return _list(args, settings)
    # Listing has no use for all that builds and installs.
    from wheelgate_ci.selection.running import run_here

    return run_here(args, settings)


def _list(args: argparse.Namespace, settings: Settings) -> Report | None:
    output = Path(args.output).absolute() if args.output not in (None, "-") else None
    git = Git(settings.project.root)
    changed = None if args.changed is None else changes.since(git, args.changed, ignored=output)
    results = collection.collect(settings, args.shard)
    tests = results.selected or []
    if changed is not None:
        selection = changes.select(git.root, git.files(), changed, results)
        console.say(f"{len(selection.tests)} of {len(tests)} tests: {selection.reason}")
        tests = selection.tests
    elif not tests:
        console.say("there is no test to list")
    lines = "".join(f"{test}\n" for test in tests)
    if output:
        output.write_text(lines, "utf-8", "surrogateescape")
    if args.format == "json":
        return Report(fields={"tests": tests})
    if not output:
        sys.stdout.write(lines)
        sys.stdout.flush()
    return None
