# SPDX-License-Identifier: Apache-2.0
"""Fetches the previous release's wheels, for the gate to compare the new ones with."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from wheelgate.building import output
from wheelgate.building.backend import scratch_folder
from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.identity import Identity, identify
from wheelgate.errors import Refusal, UsageError
from wheelgate.gate.housekeeping import move_aside
from wheelgate.host import console
from wheelgate.net.index import Index, ListedFile
from wheelgate.report.findings import NotChecked, Report


def fetch(index: Index, artifacts: Artifacts, folder: Path) -> Report:
    releases = {found.release for file in artifacts.files if (found := identify(file.name))}
    if len(releases) != 1:
        raise Refusal(
            f"expected the files of one release in {artifacts.origin}, not {len(releases)}"
        )
    if any(file.parent.resolve() == folder.resolve() for file in artifacts.files):
        raise UsageError(f"{folder} holds the new release", hint="give --out another folder")
    output.check_folder(folder)
    current = Identity(*releases.pop())
    previous = previous_wheels(index.files(current.name), current)
    with scratch_folder() as staging:
        wheels = [_download(index, listed, staging) for listed in previous.values()]
        delivered = output.deliver(wheels, folder)
    version = next((str(identity.version) for identity in previous), None)
    report = Report(fields={"version": version, "files": list(map(str, delivered))})
    # The gate could take any other wheel for the baseline, but it may be the user's only copy.
    for path, other in output.others(folder, delivered).items():
        if other.name == current.name and other.tags:
            report.notes.append(f"moved {path.name} to {move_aside(path)}")
    if version:
        report.notes.append(f"the baseline is {current.name} {version}, in {folder}")
    else:
        reason = (
            f"a first release: {index.url} has no wheel of {current.name} before {current.version}"
        )
        report.not_checked.append(NotChecked("baseline", reason))
    return report


def previous_wheels(
    files: Mapping[Identity, ListedFile], current: Identity
) -> dict[Identity, ListedFile]:
    """The wheels that users upgrade from: the last final release's, else the last pre-release's."""
    earlier = {
        identity: listed
        for identity, listed in files.items()
        if identity.name == current.name and identity.version < current.version
        if identity.tags and not listed.yanked
    }
    versions = [identity.version for identity in earlier]
    last = max(versions, key=lambda version: (not version.is_prerelease, version), default=None)
    return {identity: listed for identity, listed in earlier.items() if identity.version == last}


def _download(index: Index, listed: ListedFile, folder: Path) -> Path:
    target = folder / Path(listed.filename).name
    with console.progress(f"downloading {target.name}"):
        digest = index.download(listed, target)
    if listed.sha256 and digest != listed.sha256:
        raise Refusal(
            f"{target.name} has sha256 {digest}, but the index lists {listed.sha256}", rule="index"
        )
    return target
