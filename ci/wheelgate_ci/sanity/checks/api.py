# SPDX-License-Identifier: Apache-2.0
"""The public API against an earlier commit's, by griffe."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError
from wheelgate.git.runner import Git
from wheelgate.host.process import Argument
from wheelgate.report.rules import Problem
from wheelgate.versions.settings import API_SINCE
from wheelgate_ci.sanity import tools
from wheelgate_ci.sanity.checkout import Checkout, NotApplicable
from wheelgate_ci.sanity.registry import check
from wheelgate_ci.sanity.settings import SOURCES
from wheelgate_ci.sanity.sources import Source, locate

_PROBE = "wheelgate_ci.sanity.probes.api_breaks"


def _check_out(git: Git, ref: str, scratch: Path) -> Path:
    """The project's Python files as they were at `ref`, with no trace left in the repository."""
    index = {"GIT_INDEX_FILE": str(scratch / "index")}
    git.run("read-tree", git.commit(ref), env=index).require("git read-tree")
    names = git.run("ls-files", "-z", "*.py", "*.pyi", "*.toml", env=index).stdout
    prefix = f"--prefix={scratch / 'tree'}{os.sep}"
    git.run("checkout-index", prefix, "-z", "--stdin", stdin=names, env=index).require("git")
    return scratch / "tree" / git.text("rev-parse", "--show-prefix")


def _breaks(checkout: Checkout) -> list[dict[str, Any]]:
    ref = checkout.settings[API_SINCE]
    if ref is None:
        raise NotApplicable("sanity.api-since is not set")
    entries = checkout.settings[SOURCES]
    current = {source.name: source for source in locate(checkout.root, entries)}
    with tempfile.TemporaryDirectory() as scratch:
        old_root = _check_out(Git(checkout.root), ref, Path(scratch))
        earlier = _sources_at(old_root, entries)
        if not earlier:
            raise Refusal(f"{ref} has no source to compare with", hint="correct sanity.api-since")
        arguments: list[Argument] = []
        for name in sorted(earlier.keys() & current.keys()):
            arguments += [name, earlier[name].import_root, current[name].import_root]
        found = tools.parsed(tools.run(checkout, "public API", _PROBE, *arguments), "griffe")
        for each in found:
            if Path(each["file"]).is_relative_to(old_root):
                each.update(file=Path(each["file"]).relative_to(old_root), line=None)
            each["file"] = checkout.relative(each["file"])
    gone = [
        {
            "message": f"{name} was removed",
            "file": source.path.relative_to(old_root).as_posix(),
            "line": None,
        }
        for name, source in earlier.items()
        if name not in current and not name.startswith("_")
    ]
    return [{**each, "ref": ref} for each in gone + found]


def _sources_at(root: Path, current: Sequence[str]) -> dict[str, Source]:
    """The earlier sources by import name. They may have moved since, or be gone."""
    try:
        entries = Settings(Project.at(root), environ={})[SOURCES]
    except UsageError:
        entries = ()
    there = [entry for entry in (*current, *entries) if (root / entry).exists()]
    return {source.name: source for source in locate(root, there)}


@check("public-api", _breaks)
def public_api(breaks: list[dict[str, Any]]) -> Iterator[Problem]:
    """A program written against the source at `sanity.api-since` still works.

    A public name that is gone is a break, and so is a parameter that was removed, moved, made
    required or given another default. No code is run. For a break that is meant, move the ref.
    """
    for each in breaks:
        hint = "keep the old form working, or move sanity.api-since if the break is meant"
        yield Problem(f"{each['message']} since {each['ref']}", each["file"], each["line"], hint)
