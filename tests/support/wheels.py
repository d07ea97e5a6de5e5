# SPDX-License-Identifier: Apache-2.0
"""Wheels and sdists from a map of path to content. With no options they are sound."""

import csv
import io
import tarfile
import zipfile
from base64 import urlsafe_b64encode
from hashlib import sha256


def metadata(name="demo", version="1.0", *lines, python=">=3.9", description="A demo.\n"):
    """Core metadata, with `lines` as further headers."""
    headers = ["Metadata-Version: 2.4", f"Name: {name}", f"Version: {version}", *lines]
    if python:
        headers.append(f"Requires-Python: {python}")
    return "\n".join([*headers, "", description])


def package(name="demo"):
    return {f"{name}/__init__.py": "def main():\n    return 0\n"}


def make_wheel(
    folder,
    files=None,
    *,
    name="demo",
    version="1.0",
    tag="py3-none-any",
    headers=(),
    python=">=3.9",
    tamper=None,
    executable=(),
    compression=zipfile.ZIP_DEFLATED,
):
    """Write a wheel and return its path.

    `files` is laid over a one-module package and its dist-info, where `{info}` in a path stands
    for that folder, and `tamper` over the result once RECORD is written. None removes a file.
    The members in `executable` get their execute bit.
    """
    info = f"{name}-{version}.dist-info"
    standard = {
        **package(name),
        "{info}/METADATA": metadata(name, version, *headers, python=python),
        "{info}/WHEEL": _wheel_file(tag),
    }
    members = _overlay({}, {**standard, **(files or {})}, info)
    members[f"{info}/RECORD"] = _record(members, f"{info}/RECORD")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in _overlay(members, tamper or {}, info).items():
            entry = zipfile.ZipInfo(member)
            entry.external_attr = (0o100755 if member in executable else 0o100644) << 16
            archive.writestr(entry, content, compression)
    return path


def make_sdist(folder, files=None, *, name="demo", version="1.0", headers=()):
    """Write the flit_core sdist of the wheel that `make_wheel` writes, and return its path."""
    standard = {
        **package(name),
        "PKG-INFO": metadata(name, version, *headers),
        "pyproject.toml": (
            '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
            f'[project]\nname = "{name}"\nversion = "{version}"\ndescription = "A demo"\n'
            'requires-python = ">=3.9"\n'
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for member, content in _overlay({}, {**standard, **(files or {})}, "").items():
            entry = tarfile.TarInfo(f"{name}-{version}/{member}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def _overlay(members, changes, info):
    merged = {**members, **{path.replace("{info}", info): new for path, new in changes.items()}}
    return {
        path: content.encode() if isinstance(content, str) else content
        for path, content in merged.items()
        if content is not None
    }


def _wheel_file(tag):
    pythons, abis, platforms = (part.split(".") for part in tag.split("-")[-3:])
    lines = ["Wheel-Version: 1.0", f"Root-Is-Purelib: {str(platforms == ['any']).lower()}"]
    lines += [f"Tag: {a}-{b}-{c}" for a in pythons for b in abis for c in platforms]
    return "\n".join(lines) + "\n"


def _record(members, own_path):
    text = io.StringIO()
    writer = csv.writer(text)
    for path, content in members.items():
        digest = urlsafe_b64encode(sha256(content).digest()).decode().rstrip("=")
        writer.writerow([path, f"sha256={digest}", len(content)])
    writer.writerow([own_path, "", ""])
    return text.getvalue().encode()
