# SPDX-License-Identifier: Apache-2.0
"""Gets a dependant's source, with its tests: from its sdist, a git address or a folder."""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from packaging.utils import canonicalize_name

from wheelgate.building import sdists
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate_ci.diagnosis.releases import Releases
from wheelgate_ci.testing import requirements


def fetch(given: str, base: Path, releases: Releases, scratch: Path) -> Path:
    """The folder of its project. A relative path starts at `base`."""
    address = re.sub(r"^[\w.-]+\s*@\s*(?=git\+)", "", given)
    if address.startswith("git+"):
        return _from_git(address.removeprefix("git+"), scratch / "source")
    requirement, path = requirements.parse(given), base / given
    # A bare name is a requirement, even if a folder of the project happens to have it.
    if requirement and not requirement.url and not path.is_file():
        name = canonicalize_name(requirement.name)
        known = {each.version: each for each in releases.of(name)}
        version = max(requirement.specifier.filter(known), default=None)
        if version is None:
            raise Refusal(f"the index has no release that fits {given} and this Python")
        sdist = known[version].sdist
        if not sdist:
            raise Refusal(f"{name} {version} has no sdist; give its git address")
        path = releases.download(sdist, scratch)
    if path.is_file():
        return sdists.unpack(path, scratch / "source")
    if not path.is_dir():
        raise Refusal(f"{given} is no requirement, git+ address, sdist or folder")
    return path.resolve()


def _from_git(address: str, folder: Path) -> Path:
    """As pip spells it: `URL@REF#subdirectory=FOLDER`."""
    parts = urlsplit(address)
    path, _, ref = parts.path.partition("@")
    url = address.partition("#")[0].removesuffix(parts.path) + path
    quiet = {"GIT_TERMINAL_PROMPT": "0"}
    Git(folder.parent, quiet).run("clone", "--quiet", "--", url, folder, step="git clone").require(
        "git clone"
    )
    git = Git(folder, quiet)
    if ref:
        is_branch = git.run("rev-parse", "--verify", "-q", f"refs/remotes/origin/{ref}").ok
        git.read("checkout", "--quiet", git.commit(f"origin/{ref}" if is_branch else ref))
    git.read("submodule", "update", "--init", "--recursive", "--quiet")
    return folder / parse_qs(parts.fragment).get("subdirectory", [""])[0]
