# SPDX-License-Identifier: Apache-2.0
"""`wheelgate build`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wheelgate.building import cibuildwheel, nightly, output, rules, workspace
from wheelgate.building.backend import Backend, scratch_folder
from wheelgate.building.settings import BUILDER, NIGHTLY_NAME, TIMEOUT
from wheelgate.config.settings import Settings
from wheelgate.config.values import format_size
from wheelgate.dist.artifacts import Artifacts, default_folder
from wheelgate.dist.identity import Identity, identify, sha256
from wheelgate.dist.ownership import Owner
from wheelgate.dist.sdist import Sdist
from wheelgate.dist.wheel import Wheel
from wheelgate.errors import Refusal, UsageError
from wheelgate.git.runner import Git
from wheelgate.report.findings import Report, Table
from wheelgate.versions.settings import TAG
from wheelgate.versions.tags import Tags


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to write; by default the project's dist/"
    )
    parser.add_argument("--nightly", action="store_true", help="build VERSION.devYYYYMMDD")
    NIGHTLY_NAME.add_flag(parser, "--nightly-name", metavar="NAME")
    BUILDER.add_flag(parser, "--builder", metavar="TOOL")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--sdist-only", action="store_true", help="build no wheel")
    part.add_argument(
        "--from-sdist",
        type=Path,
        metavar="PATH",
        help="build only this machine's wheels, from an sdist or the one in a folder",
    )


def run(args: argparse.Namespace, settings: Settings) -> Report:
    _check_flags(args, settings)
    folder = (args.out or default_folder(settings.project)).absolute()
    output.check_folder(folder)
    backend = Backend(settings.project, timeout=settings[TIMEOUT])
    with scratch_folder() as staging, _usual_umask():
        if args.from_sdist:
            sdist, project_name = _given_sdist(args.from_sdist), ""
        else:
            sdist, project_name = _build_sdist(backend, settings, staging, folder, args.nightly)
        wheels = [] if args.sdist_only else _build_wheels(backend, settings, sdist, staging)
        built = _identity(sdist)
        report = Report() if args.from_sdist else _judge(backend, sdist, wheels)
        delivered = output.deliver(wheels if args.from_sdist else [sdist, *wheels], folder)
    owner = Owner(project_name or built.name, settings[NIGHTLY_NAME])
    is_own_folder = folder.resolve() == default_folder(settings.project).resolve()
    removed = []
    for path, earlier in output.others(folder, delivered).items():
        if earlier.release == built.release:
            # The sdist and other machines' wheels belong with the wheels that are added to them.
            is_outdated = not args.from_sdist
        else:
            # Any other folder may be an archive of releases.
            is_outdated = is_own_folder and owner.owns(path.name)
        if is_outdated:
            path.unlink()
            removed.append(path)
    report.extend(_report(delivered, removed, built))
    return report


def _check_flags(args: argparse.Namespace, settings: Settings) -> None:
    if args.nightly and args.from_sdist:
        raise UsageError(
            "--nightly cannot change an sdist that is built already",
            hint="give --nightly when you build the sdist; its wheels are then nightlies",
        )
    if not args.nightly and settings.origin(NIGHTLY_NAME).startswith("--"):
        raise UsageError("--nightly-name has no effect without --nightly")


def _judge(backend: Backend, sdist: Path, wheels: Sequence[Path]) -> Report:
    if not backend.ignored.left_out and not backend.ignored.needed:
        return Report()
    in_sdist = frozenset(member.name.partition("/")[2] for member in Sdist.read(sdist).members)
    in_wheels = frozenset(name for wheel in wheels for name in Wheel(wheel).files)
    return rules.BUILD.run(rules.Build(backend.ignored, in_sdist, in_wheels))


def _build_sdist(
    backend: Backend, settings: Settings, staging: Path, folder: Path, as_nightly: bool
) -> tuple[Path, str]:
    """The sdist, and the project's own name, which a nightly may not have."""
    git = Git(settings.project.require().root)
    if git.has_commits:
        workspace.require_submodules(git)
    released = nightly.released_versions(Tags(git, settings[TAG])) if as_nightly else []
    sdist = backend.sdist(staging, leave_out=output.not_source(settings.project, folder))
    name = _identity(sdist).name
    if as_nightly:
        version = nightly.nightly_version(_identity(sdist).version, released, nightly.today())
        sdist = nightly.convert(sdist, settings[NIGHTLY_NAME], version)
    return sdist, name


def _build_wheels(backend: Backend, settings: Settings, sdist: Path, staging: Path) -> list[Path]:
    if settings[BUILDER] == "cibuildwheel":
        wheels = cibuildwheel.build_wheels(backend, sdist, staging)
    else:
        wheels = [backend.wheel(sdist, staging)]
    for wheel in wheels:
        if _identity(wheel).release != _identity(sdist).release:
            raise Refusal(
                f"{sdist.name} builds {wheel.name}, which is another name or version",
                hint="the sdist must carry its version, since it is built without git",
                rule="build",
            )
    return wheels


def _given_sdist(place: Path) -> Path:
    found = Artifacts.find([place]).sdists
    if len(found) != 1:
        names = ", ".join(each.name for each in found) or "none"
        raise UsageError(f"--from-sdist needs exactly one sdist, and {place} has {names}")
    return found[0]


def _identity(file: Path) -> Identity:
    identity = identify(file.name)
    if identity is None:
        raise Refusal(f"{file.name} is not a valid name for a wheel or an sdist", rule="build")
    return identity


@contextmanager
def _usual_umask() -> Iterator[None]:
    """Backends record the modes of the files that they generate."""
    before = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(before)


def _report(files: Sequence[Path], removed: Sequence[Path], built: Identity) -> Report:
    sizes = {file: file.stat().st_size for file in files}
    artifacts = [{"path": str(f), "size": sizes[f], "sha256": sha256(f)} for f in files]
    return Report(
        notes=[f"built into {files[0].parent}", *(f"removed {path.name}" for path in removed)],
        tables=[Table(["file", "size"], [[f.name, format_size(sizes[f])] for f in files])],
        fields={
            "name": built.name,
            "version": str(built.version),
            "artifacts": artifacts,
            "removed": list(map(str, removed)),
        },
    )
