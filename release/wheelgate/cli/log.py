# SPDX-License-Identifier: Apache-2.0
"""`wheelgate log`"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from textwrap import indent

from wheelgate.config import plugins, values
from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate.host import console, joblog
from wheelgate.host.cache import log_folder
from wheelgate.report.reporter import SCHEMA

_RESULTS = {True: ("PASS", "green"), False: ("FAIL", "red"), None: ("UNFINISHED", "yellow")}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--job", metavar="NAME", help="only this command's runs, with full output")
    parser.add_argument("--failed", action="store_true", help="only what failed, with full output")
    parser.add_argument(
        "--this-ci-job", action="store_true", help="only the runs of this GitHub Actions job"
    )
    parser.add_argument(
        "--last", type=values.positive_integer, default=10, metavar="N", help="runs to show (10)"
    )
    parser.add_argument("--format", choices=["text", "json"], default="text")


def run(args: argparse.Namespace, settings: Settings) -> None:
    jobs = [name for name, command in plugins.load("commands").items() if command.job]
    if args.job and args.job not in jobs:
        raise UsageError(f"no job is named {args.job}", hint=f"the jobs are {', '.join(jobs)}")
    runs = (run for run in joblog.runs(log_folder(settings.project)) if args.job in (None, run.job))
    if args.this_ci_job:
        runs = (run for run in runs if run.ci_job == joblog.ci_job())
    if args.failed:
        runs = (_failed_steps(run) for run in runs if not run.ok)
    chosen = list(islice(runs, args.last))[::-1]
    if args.format == "json":
        print(json.dumps({"schema": SCHEMA, "runs": [asdict(run) for run in chosen]}, indent=2))
    elif chosen:
        print("\n\n".join("\n".join(_lines(run, bool(args.job or args.failed))) for run in chosen))
    else:
        console.say(f"no such run is logged for {settings.project.root}")


def _failed_steps(run: joblog.Run) -> joblog.Run:
    return replace(run, steps=[step for step in run.steps if not step.ok])


def _lines(run: joblog.Run, in_full: bool) -> Iterator[str]:
    yield f"{_result(run.ok)}  {console.one_line(run.job)}  {run.started}  {run.seconds:.1f} s"
    for step in run.steps:
        yield f"  {_result(step.ok)}  {console.one_line(step.name)}  {step.seconds:.1f} s"
        if in_full:
            yield from _quoted(step.command and f"$ {step.command}", depth=6)
            yield from _quoted(step.output, depth=6)
    if in_full:
        yield from _quoted(run.output, depth=2)


def _result(ok: bool | None) -> str:
    return console.paint(*_RESULTS[ok])


def _quoted(output: str, depth: int) -> list[str]:
    return indent(console.printable(output), " " * depth).splitlines()
