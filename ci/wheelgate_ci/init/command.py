# SPDX-License-Identifier: Apache-2.0
"""`wheelgate init`"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from string import Template

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal
from wheelgate.report.findings import WARNING, Finding, Report
from wheelgate_ci.init import source, starter
from wheelgate_ci.workflows import files as workflows

# The second is for a project that has a noxfile of its own.
_NOXFILES = ("noxfile.py", "noxfile_wheelgate.py")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        dest="source",
        metavar="SOURCE",
        help="where the project installs wheelgate from; by default where this one came from",
    )


def run(args: argparse.Namespace, settings: Settings) -> Report:
    project = settings.project.require()
    noxfile = _noxfile(project.root)
    report = _add_noxfile(settings, noxfile, args.source)
    done = [*report.notes, *_add_settings(settings, noxfile.name)]
    done += workflows.write(Project.at(project.root), overwrite=False)
    report.findings += workflows.misplacement(project)

    nox = "nox" if noxfile.name == _NOXFILES[0] else f"nox -f {noxfile.name}"
    report.notes = ["\n".join(done) or "nothing to add", f"next: {nox} -s sanity tests wheel"]
    return report


def _add_noxfile(settings: Settings, noxfile: Path, given: str | None) -> Report:
    if noxfile.exists():
        kept = f"kept {noxfile.name}; to use --from, edit WHEELGATE_SOURCE there"
        return Report(notes=[kept] if given else [])
    address = source.given(given) if given else source.installed_from()
    template = Template(files(__package__).joinpath("noxfile.template").read_text("utf-8"))
    noxfile.write_bytes(template.substitute(source=json.dumps(address)).encode())
    starter.restyle(settings, noxfile.name)
    report = Report(notes=[f"wrote {noxfile.name}"])
    if source.is_local(address):
        message = f"wheelgate comes from {address}, a local path that runners cannot reach"
        hint = f"set WHEELGATE_SOURCE in {noxfile.name} to an address that they can"
        report.findings.append(Finding("local-source", WARNING, message, hint=hint))
    return report


def _add_settings(settings: Settings, noxfile: str) -> Iterator[str]:
    project = settings.project
    if "wheelgate" not in project.table("tool"):
        skip = starter.checks_to_skip(settings)
        starter.append(project, list(starter.lines(settings, skip)))
        yield "added [tool.wheelgate] to pyproject.toml"
        if skip:
            yield f"left these checks off, in sanity.skip: {', '.join(skip)}"
    if noxfile != _NOXFILES[0] and "nox" not in project.table("tool.wheelgate.workflows"):
        starter.append(project, starter.nox_lines(noxfile))
        yield f"set workflows.nox to run {noxfile}"


def _noxfile(root: Path) -> Path:
    for path in (root / name for name in _NOXFILES):
        if not path.exists() or b'session.run("wheelgate"' in path.read_bytes().replace(b"'", b'"'):
            return path
    raise Refusal(f"{' and '.join(_NOXFILES)} are both in use", hint="rename the second")
