# SPDX-License-Identifier: Apache-2.0
"""The build backend of a nightly sdist: it calls the project's own, and relabels the wheel.

This file is copied into that sdist beside `nightly.json`, so it needs the standard library alone.
"""

from __future__ import annotations

import base64
import copy
import csv
import functools
import hashlib
import importlib
import io
import json
import os
import re
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any


def get_requires_for_build_wheel(config_settings: Any = None) -> Any:
    hook = getattr(_backend(), "get_requires_for_build_wheel", None)
    return hook(config_settings) if hook else []


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, _backend().build_wheel(folder, config_settings))
        return relabel(built, Path(wheel_directory), _plan()["name"], _plan()["version"]).name


def _plan() -> Any:
    return json.loads(Path(__file__).with_name("nightly.json").read_bytes())


def _backend() -> Any:
    os.environ.update(_plan()["environment"])
    sys.path[:0] = map(os.path.abspath, _plan()["backend-path"])
    module, _, attributes = _plan()["build-backend"].partition(":")
    names = filter(None, attributes.split("."))
    return functools.reduce(getattr, names, importlib.import_module(module))


def stem(name: str, version: str) -> str:
    """What the names of a distribution's files and folders start with."""
    return f"{re.sub(r'[-_.]+', '_', name).lower()}-{version}"


def name_pattern(name: str) -> str:
    """Matches every spelling of a distribution's name."""
    return "(?i:{})".format("[-_.]+".join(map(re.escape, re.split(r"[-_.]+", name))))


def relabel_metadata(content: bytes, name: str, version: str) -> bytes:
    """METADATA or PKG-INFO with another name and version."""
    head, *body = re.split(r"(?<=\n)(?=\r?\n)", content.decode(), maxsplit=1)
    old_name = re.findall(r"(?mi)^Name: *(\S+)", head)[0]
    # An extra that includes other extras names the project itself, and would pull in the release.
    own_name = rf"(?m)^((?i:Name|Requires-Dist): *){name_pattern(old_name)}(?![\w.-])"
    head = re.sub(own_name, rf"\g<1>{name}", head)
    head = re.sub(r"(?mi)^(Version: *)\S+", rf"\g<1>{version}", head)
    return "".join([head, *body]).encode()


def relabel(wheel: Path, folder: Path, name: str, version: str) -> Path:
    """Copy `wheel` into `folder` under another name and version."""
    new = stem(name, version)
    target = folder / f"{new}-{wheel.name.split('-', 2)[2]}"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(target, "w") as copied:
        for original in source.infolist():
            member = copy.copy(original)
            member.filename = re.sub(r"^[^/]+-[^/]+(?=\.(dist-info|data)/)", new, member.filename)
            content = source.read(original)
            if member.filename == f"{new}.dist-info/RECORD":
                record_member = member
                continue
            if member.filename == f"{new}.dist-info/METADATA":
                content = relabel_metadata(content, name, version)
            copied.writestr(member, content)
            if not member.is_dir():
                digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
                rows.writerow([member.filename, f"sha256={digest.decode()}", len(content)])
        rows.writerow([record_member.filename, "", ""])
        copied.writestr(record_member, record.getvalue())
    return target
