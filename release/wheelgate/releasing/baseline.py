# SPDX-License-Identifier: Apache-2.0
"""Fetches the previous release's wheels, for the gate to compare the new ones with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from wheelgate.building import output
from wheelgate.building.backend import scratch_folder
from wheelgate.dist.artifacts import Artifacts
from wheelgate.dist.identity import Identity, identify
from wheelgate.errors import Refusal, UsageError
from wheelgate.gate.housekeeping import move_aside
from wheelgate.net.index import Index, ListedFile
from wheelgate.report.findings import WARNING, Finding, NotChecked, Report
from wheelgate.versions.tags import Tag


def fetch(index: Index, artifacts: Artifacts, folder: Path, tagged: Sequence[Tag] = ()) -> Report:
    """Download the previous wheels to `folder`. `tagged` has the releases that git knows of."""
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
        wheels = [index.fetch(listed, staging) for listed in previous.values()]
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
        report.extend(_none_found(index, current, tagged))
    return report


def _none_found(index: Index, current: Identity, tagged: Sequence[Tag]) -> Report:
    reason = f"{index.url} has no wheel of {current.name} before {current.version}"
    earlier = [tag for tag in tagged if tag.version < current.version]
    if not earlier:
        return Report(not_checked=[NotChecked("baseline", f"a first release: {reason}")])
    # Some private indexes answer a stranger as if the project did not exist.
    hint = "check --index-url, and WHEELGATE_INDEX_PASSWORD for a private index"
    doubt = Finding("index", WARNING, f"{reason}, though {earlier[-1].name} is tagged", hint=hint)
    return Report([doubt], [NotChecked("baseline", reason)])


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
