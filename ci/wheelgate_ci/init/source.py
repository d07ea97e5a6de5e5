# SPDX-License-Identifier: Apache-2.0
"""Where a project's noxfile installs wheelgate from. Never its bare name: no index has ours."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from wheelgate.errors import UsageError
from wheelgate.host.redaction import redact
from wheelgate.report.findings import WARNING, Finding

_HINT = "give --from a git+https:// address with a commit, or the address or path of a wheel"
_FIXED_REVISION = re.compile(r"@([0-9a-f]{7,}|v?\d+\.\d\S*)$")


def chosen(source: str | None) -> str:
    """The address for the noxfile: `--from`, else where the running wheelgate came from."""
    return given(source) if source else installed_from()


def warnings(address: str, noxfile: str) -> Iterator[Finding]:
    hint = f"set WHEELGATE_SOURCE in {noxfile} to "
    if is_local(address):
        message = f"wheelgate comes from {address}, a local path that runners cannot reach"
        yield Finding("local-source", WARNING, message, hint=hint + "an address that they can")
    elif address.startswith("git+") and not _FIXED_REVISION.search(urlsplit(address).path):
        message = f"{address} names no commit or version, so wheelgate moves with its branch"
        yield Finding("unpinned", WARNING, message, hint=hint + "an address that ends in @COMMIT")


def installed_from() -> str:
    """The source of the running wheelgate, as its installer recorded it (PEP 610)."""
    recorded = distribution("wheelgate").read_text("direct_url.json")
    if not recorded:
        raise UsageError("this wheelgate does not record where it was installed from", hint=_HINT)
    return from_direct_url(recorded)


def from_direct_url(recorded: str) -> str:
    origin = json.loads(recorded)
    url: str = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if folder := origin.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return url


def given(source: str) -> str:
    """`--from` as an address."""
    source = re.sub(r"^wheelgate\s*@\s*", "", source.strip())
    if re.fullmatch(r"[a-z][a-z0-9+.-]+://\S+", source):
        if redact(source) != source:
            raise UsageError("--from holds credentials, which would be committed", hint=_HINT)
        return source
    path = Path(source).expanduser()
    if not (path.is_file() or (source and (path / "pyproject.toml").is_file())):
        raise UsageError(f"--from {source} is no address, wheel or project folder", hint=_HINT)
    return path.resolve().as_uri()


def is_local(source: str) -> bool:
    return urlsplit(source).scheme.rpartition("+")[2] == "file"
