# SPDX-License-Identifier: Apache-2.0
"""Relative links in Markdown."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from wheelgate.errors import suggestion
from wheelgate.report.rules import Problem, Skip, Verdict
from wheelgate_ci.sanity.checkout import Checkout, NotApplicable
from wheelgate_ci.sanity.markdown import ANCHOR_PREFIX, Page
from wheelgate_ci.sanity.registry import check, itself, left_out

_EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_FILE = re.compile(r"\.(md|rst|txt|py|ipynb|png|jpe?g|gif|svg|webp|pdf|toml|ya?ml|json|csv)$", re.I)
_SUFFIXES = (".md", ".markdown")


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and path.is_file()


def _page(path: Path) -> Page:
    return Page(path.read_text("utf-8-sig", "replace"))


@check("markdown-link", itself)
def markdown_link(checkout: Checkout) -> Iterator[Verdict]:
    """Each relative link in a Markdown file leads to a file that is committed, and to its heading.

    Letter case counts, as it does on GitHub. Every page is read even under `--changed`, since
    moving a file breaks the links to it. Links to other sites are not followed.

    In the pages of a Sphinx or MkDocs site, a link may be a reference that only the site's builder
    can resolve. There, links to files are judged, and the others are listed as not checked.
    """
    pages = [name for name in checkout.matching("*") if _is_page(checkout.root / name)]
    if not pages:
        raise NotApplicable("there is no Markdown file")
    paths = list(map(PurePosixPath, checkout.files))
    known = {str(each) for path in paths for each in (path, *path.parents)}
    read, sites = cache(_page), _sites(checkout)
    references = []
    for name in pages:
        for link, line in read(checkout.root / name).links:
            if _EXTERNAL.match(link):
                continue
            verdict = _judge(checkout.root, name, link, known, read)
            if verdict and name.startswith(sites) and _is_reference(checkout.root, name, link):
                references.append(f"{name}:{line}")
            elif isinstance(verdict, Problem):
                yield replace(verdict, path=name, line=line)
            elif verdict:
                yield Skip(f"{name}:{line} {verdict.reason}")
    yield from left_out(references, "as references of a documentation site")


def _judge(
    root: Path, page: str, link: str, known: set[str], read: Callable[[Path], Page]
) -> Verdict | None:
    target, anchor = _resolve(page, link)
    path = root / target
    if target.split("/")[0] == ".." and not path.exists():
        return Skip(f"links to {link}, outside the project")
    if not path.exists() or not _is_committed(root, target, known):
        return Problem(f"the link to {unquote(link)} leads to no file")
    if _is_page(path) and anchor not in read(path).anchors:
        hint = suggestion(anchor, read(path).anchors)
        return Problem(f"{target} has no heading #{anchor}", hint=hint)
    return None


def _sites(checkout: Checkout) -> tuple[str, ...]:
    """The folders that Sphinx builds with MyST, or that MkDocs builds, each ending in a slash."""
    folders = []
    for name in checkout.matching("conf.py", "mkdocs.yml", "mkdocs.yaml"):
        text = (checkout.root / name).read_text("utf-8-sig", "replace")
        here = name.removesuffix(posixpath.basename(name))
        if not name.endswith(".py"):
            chosen = re.search(r"^docs_dir:\W*([\w./-]+)", text, re.MULTILINE)
            folders.append(f"{here}{chosen[1].strip('/') if chosen else 'docs'}/")
        elif "myst" in text:
            folders.append(here)
    return tuple(folders)


def _is_reference(root: Path, page: str, link: str) -> bool:
    """Whether a link that GitHub could not follow may still work in the built site."""
    target, _ = _resolve(page, link)
    # MkDocs serves `guide.md` as the folder `guide/`, and an absolute path starts at the site.
    from_folder, _ = _resolve(f"{page}/index", link)
    is_found = (root / target).is_file() or (root / from_folder).is_file()
    return is_found or link.startswith("/") or not _FILE.search(target)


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
