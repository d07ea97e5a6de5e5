# SPDX-License-Identifier: Apache-2.0
"""Puts one file on the index, and finds out what the index holds."""

from __future__ import annotations

import re
from collections.abc import Sequence

import requests

from wheelgate.errors import Refusal
from wheelgate.host import console, joblog
from wheelgate.net import http, retry
from wheelgate.net.index import Index
from wheelgate.publishing.destination import Destination
from wheelgate.publishing.plan import Comparison, File
from wheelgate.publishing.twine_client import Package

_LONGEST_POLL = 5.0
_ALREADY_THERE = re.compile(r"(?i)already\s+(exist|been)")
_HINTS = {
    400: "the index will not take this file; mend the cause, and release a new version",
    401: "check the user name and the password or token, then run the same command again",
    403: "check the token and its scope, or the trusted publisher; then run the same command again",
    404: "check --repository-url: it is the upload address, not the simple index",
    405: "check --repository-url: it is the upload address, not the simple index",
    413: "the file is over the index's size limit",
}


def compare(index: Index, files: Sequence[File]) -> Comparison:
    """Find the hash that the index has for each of our files."""
    projects = dict.fromkeys(file.identity.name for file in files)
    listed = {key: each for name in projects for key, each in index.files(name).items()}
    hashes = {f.name: index.sha256(listed[f.identity]) for f in files if f.identity in listed}
    ours = {file.identity for file in files}
    releases = {identity.release for identity in ours}
    others = [
        each.filename
        for identity, each in listed.items()
        if identity.release in releases and identity not in ours
    ]
    return Comparison(files, hashes, others)


def await_files(index: Index, files: Sequence[File], lag: float) -> Comparison:
    """Compare with the index as soon as it lists every file, or else after `lag` seconds."""
    waited, pause = 0.0, 0.25
    while (comparison := compare(index, files)).missing and waited < lag:
        pause = min(2 * pause, _LONGEST_POLL, lag - waited)
        retry.sleep(pause)
        waited += pause
    return comparison


def upload(destination: Destination, file: File, package: Package) -> None:
    """Return once the index has taken the file, in this attempt or an earlier one."""
    sent = False

    def attempt() -> None:
        nonlocal sent
        # The reply may have been all that was lost.
        if sent and _holds(compare(destination.index, [file]), file):
            console.say(f"{file.name} had arrived")
            return
        is_repeat, sent = sent, True
        response = destination.twine.send(package)
        retry.raise_if_transient(response)
        accepted = 200 <= response.status_code < 300
        joblog.record(f"upload {file.name}", ok=accepted, output=http.describe(response))
        if not accepted and not _refused_as_present(destination, file, response, is_repeat):
            raise _refusal(file, response)

    destination.retries.run(f"uploading {file.name}", attempt, rule="upload")


def _refused_as_present(
    destination: Destination, file: File, response: requests.Response, is_repeat: bool
) -> bool:
    """Whether the index refused the file only because it has these very bytes."""
    conflict = response.status_code == 409
    if not conflict and not _ALREADY_THERE.search(http.describe(response)):
        return False
    # PyPI accepts the same bytes again, so its 400 is final. Other servers refuse any second copy.
    lag = destination.lag if conflict or is_repeat else 0
    return _holds(await_files(destination.index, [file], lag), file)


def _holds(comparison: Comparison, file: File) -> bool:
    theirs = comparison.hashes.get(file.name)
    if theirs not in (None, file.sha256):
        raise Refusal(
            f"{file.name} has appeared on the index with other bytes (sha256 {theirs})",
            hint="find out who else uploads this version, and release a new one",
            rule="index-conflict",
        )
    return theirs is not None


def _refusal(file: File, response: requests.Response) -> Refusal:
    hint = _HINTS.get(response.status_code, "")
    if response.is_redirect:
        hint = f"it redirects to {response.headers['Location']}; if you trust that, upload there"
    message = f"the index refused {file.name}: {http.describe(response)}"
    return Refusal(message, hint=hint, rule="upload")
