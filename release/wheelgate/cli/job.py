# SPDX-License-Identifier: Apache-2.0
"""Runs one command: settings in; a report, a log entry and an exit status out."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from functools import partial

from wheelgate.cli.commands import Command, Run
from wheelgate.config.project import Project, find_root
from wheelgate.config.settings import Settings
from wheelgate.config.workspace import PACKAGE, Workspace
from wheelgate.errors import Refusal, UsageError, WheelgateError
from wheelgate.host import console, joblog, process, redaction
from wheelgate.host.cache import log_folder
from wheelgate.report import reporter, text
from wheelgate.report.findings import ERROR, Finding, Report

_INTERRUPTED = 130


def execute(name: str, command: Command, args: argparse.Namespace) -> int:
    redaction.conceal_environment()
    output_format = getattr(args, "format", "text")
    try:
        with process.ending_children_on_signals():
            report = _run(name, command, args)
        if report is None:
            joblog.finish(ok=True, output="")
            return 0
        joblog.finish(ok=report.ok, output=text.render(report, name, text.plain))
        reporter.show(report, name, output_format)
    except WheelgateError as error:
        return _stop(name, error, output_format)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        joblog.finish(ok=False, output="standard output was closed")
        return 1
    except OSError as error:
        return _stop(name, Refusal(str(error)), output_format)
    except KeyboardInterrupt:
        joblog.finish(ok=False, output="interrupted")
        console.say(f"{name} was interrupted")
        return _INTERRUPTED
    return 0 if report.ok else 1


def _run(name: str, command: Command, args: argparse.Namespace) -> Report | None:
    project = Project.find() if command.reads_project else Project(find_root())
    if command.job:
        joblog.begin(name, log_folder(project))
    run: Run = importlib.import_module(command.module).run
    workspace = Workspace.of(project) if project.pyproject else None
    settings = Settings(workspace.configured(project) if workspace else project, args)
    if args.members and workspace and workspace.root.root == project.root:
        # Most projects are no workspace, and need not wait for what this imports.
        from wheelgate.cli import members

        return members.run_on_members(run, args, settings, workspace)
    if settings.origin(PACKAGE) == "--package":
        raise UsageError("--package is for the root of a uv workspace, and this is none")
    return run(args, settings)


def _stop(name: str, error: WheelgateError, output_format: str) -> int:
    finding = Finding(error.rule, ERROR, error.message, path=error.path, hint=error.hint)
    report = Report([finding])
    joblog.finish(ok=False, output=text.render(report, name, text.plain))
    paint = partial(console.paint, stream=sys.stderr)
    print("\n".join(text.entry([finding], paint)), file=sys.stderr)
    if output_format == "json":
        print(reporter.as_json(report))
    reporter.annotate(report, name)
    return error.exit_status
