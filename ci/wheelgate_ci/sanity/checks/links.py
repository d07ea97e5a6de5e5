# SPDX-License-Identifier: Apache-2.0
"""Relative links in Markdown."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from wheelgate.errors import suggestion
from wheelgate.report.rules import Problem, Skip, Verdict
from wheelgate_ci.sanity.markdown import ANCHOR_PREFIX, Page
from wheelgate_ci.sanity.registry import check, itself
from wheelgate_ci.sanity.repository import NotApplicable, Repository

_EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_SUFFIXES = (".md", ".markdown")


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and path.is_file()


def _page(path: Path) -> Page:
    return Page(path.read_text("utf-8-sig", "replace"))


@check("markdown-link", itself)
def markdown_link(repository: Repository) -> Iterator[Verdict]:
    """Each relative link in a Markdown file leads to a file that is committed, and to its heading.

    Letter case counts, as it does on GitHub. Every page is read even under `--changed`, since
    moving a file breaks the links to it. Links to other sites are not followed.
    """
    pages = [name for name in repository.matching("*") if _is_page(repository.root / name)]
    if not pages:
        raise NotApplicable("there is no Markdown file")
    paths = list(map(PurePosixPath, repository.files))
    known = {str(each) for path in paths for each in (path, *path.parents)}
    read = cache(_page)
    for name in pages:
        for link, line in read(repository.root / name).links:
            if _EXTERNAL.match(link):
                continue
            target, anchor = _resolve(name, link)
            path = repository.root / target
            if target.split("/")[0] == ".." and not path.exists():
                yield Skip(f"{name}:{line} links to {link}, outside the project")
            elif not path.exists() or not _is_committed(repository.root, target, known):
                yield Problem(f"the link to {unquote(link)} leads to no file", name, line)
            elif _is_page(path) and anchor not in read(path).anchors:
                hint = suggestion(anchor, read(path).anchors)
                yield Problem(f"{target} has no heading #{anchor}", name, line, hint)


def _is_committed(root: Path, target: str, known: set[str]) -> bool:
    """Git lists nothing outside the project, nor below a submodule or a link to a folder."""
    folders = [each for each in PurePosixPath(target).parents if each.name and str(each) in known]
    is_unlisted = any((root / f).is_symlink() or (root / f / ".git").exists() for f in folders)
    return target in known or is_unlisted or target.split("/")[0] == ".."


def _resolve(page: str, link: str) -> tuple[str, str]:
    """The path from the root, and the anchor."""
    address, _, anchor = link.partition("#")
    path, _, query = address.partition("?")
    path = unquote(path)
    folder = "" if path.startswith("/") else posixpath.dirname(page)
    target = posixpath.normpath(posixpath.join(folder, path.lstrip("/") or ".")) if path else page
    # `?plain=1#L3` shows the page's source, whose anchors are lines.
    return target, "" if "plain=1" in query else unquote(anchor).lower().removeprefix(ANCHOR_PREFIX)
