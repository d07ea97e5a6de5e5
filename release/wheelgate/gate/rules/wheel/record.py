# SPDX-License-Identifier: Apache-2.0
"""The dist-info folder, and RECORD against the archive."""

from __future__ import annotations

import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterator

from wheelgate.dist.record import STRONG_HASHES
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.rules.sets import WHEEL, listing
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem

rule = WHEEL.rule

_REPACK = "edit a wheel with `wheel unpack` and `wheel pack`, which write RECORD again"


@rule("dist-info", needs=["archive"])
def dist_info(wheel: Wheel) -> Iterator[Problem]:
    """There is one dist-info folder, with METADATA, RECORD and a WHEEL of a known format.

    A second folder is usually left in the build folder from an earlier version.
    """
    if len(wheel.dist_infos) != 1:
        found = listing(wheel.dist_infos) or "none"
        message = f"{wheel.path.name} needs one .dist-info folder, with METADATA; it has {found}"
        yield Problem(message, hint="remove the build folder, and build again")
        return
    for path in map(wheel.info, ("METADATA", "WHEEL", "RECORD")):
        if path not in wheel.files:
            yield Problem(f"{path} is missing", path, hint="build it with a build backend")
    path, version = wheel.info("WHEEL"), str(wheel.wheel_file.get("Wheel-Version", "")).strip()
    if path in wheel.files and not re.fullmatch(r"1\.\d+", version):
        message = f"installers need Wheel-Version 1.x in WHEEL, and find {version or 'none'}"
        yield Problem(message, path, hint="write it as UTF-8 with no byte order mark")


@rule("record-format", needs=["dist-info"])
def record_format(wheel: Wheel) -> Iterator[Problem]:
    """RECORD is CSV, with a path, a hash and a size on each line."""
    for fault in wheel.record.faults:
        yield Problem(fault, wheel.info("RECORD"), hint=_REPACK)


@rule("record-files", needs=["record-format"])
def record_files(wheel: Wheel) -> Iterator[Problem]:
    """RECORD lists every file in the archive, and nothing else.

    Otherwise files were added or removed after the build. PyPI refuses that, and so do strict
    installers.
    """
    exempt = {wheel.info(name) for name in ("RECORD.jws", "RECORD.p7s")}
    listed = wheel.record.entries
    for name in wheel.files:
        if name.replace("\\", "/") not in listed and name not in exempt:
            yield Problem(f"{name} is in the archive but not in RECORD", name, hint=_REPACK)
    present = {name.replace("\\", "/") for name in wheel.files}
    for name in listed:
        if name not in present and not name.endswith("/"):
            yield Problem(f"{name} is in RECORD but not in the archive", name, hint=_REPACK)


@rule("record-hash", needs=["record-format"])
def record_hash(wheel: Wheel) -> Iterator[Problem]:
    """Each file has the hash, sha256 or stronger, and the size that RECORD gives it.

    Otherwise it was changed after the build: by stripping, signing or patching, for example.
    """
    own = wheel.info("RECORD")
    for name, entry in wheel.record.entries.items():
        if name not in wheel.files or name == own or name in (f"{own}.jws", f"{own}.p7s"):
            continue
        digest, size = wheel.scan.digests[name], wheel.files[name].size
        proper = urlsafe_b64encode(digest).decode().rstrip("=")
        if entry.algorithm not in STRONG_HASHES:
            given = f"the hash {entry.algorithm}" if entry.algorithm else "no hash"
            yield Problem(f"RECORD gives {name} {given}, not sha256", name, hint=_REPACK)
        elif entry.digest != proper and entry.digest.rstrip("=") in (
            proper,
            digest.hex(),
            _base64(digest),
        ):
            message = f"the hash of {name} in RECORD is not in URL-safe base64 without padding"
            yield Problem(message, name, hint=_REPACK, severity=WARNING)
        elif entry.digest != proper:
            yield Problem(f"{name} does not match its hash in RECORD", name, hint=_REPACK)
        elif entry.size not in ("", str(size)):
            message = f"{name} has {size} bytes, and RECORD says {entry.size}"
            yield Problem(message, name, hint=_REPACK)


def _base64(digest: bytes) -> str:
    return b64encode(digest).decode().rstrip("=")
