# SPDX-License-Identifier: Apache-2.0
"""Files that should not have been committed as they are."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from wheelgate.config.values import format_size
from wheelgate.git.runner import Git
from wheelgate.report.rules import Problem
from wheelgate_ci.sanity.checkout import Checkout
from wheelgate_ci.sanity.registry import check, itself
from wheelgate_ci.sanity.settings import FILE_SIZE_LIMIT

# `=======` alone is left out: it also underlines headings.
_CONFLICT_MARKER = re.compile(rb"(?:\xef\xbb\xbf)?(?:<{7}|>{7})(?: |\r?$)")
_SNIFFED_BYTES = 8000


@check("case-collision", itself)
def case_collision(checkout: Checkout) -> Iterator[Problem]:
    """No two files or folders have names that differ by letter case alone.

    macOS and Windows check out only one of them. Rename one with `git mv`.
    """
    spellings = defaultdict(set)
    for name in map(PurePosixPath, checkout.included(checkout.files)):
        for path in (name, *name.parents):
            folded = unicodedata.normalize("NFC", path.name).casefold()
            spellings[path.parent, folded].add(str(path))
    for twins in map(sorted, spellings.values()):
        if len(twins) > 1:
            message = f"{' and '.join(twins)} are one name on macOS and Windows"
            yield Problem(message, twins[0], hint="rename one with `git mv`")


@check("conflict-marker", itself)
def conflict_marker(checkout: Checkout) -> Iterator[Problem]:
    """No text file holds the markers of an unfinished merge.

    Finish the merge, or list a file that shows markers on purpose in `sanity.exclude`.
    """
    for name in checkout.under_review("*"):
        with (checkout.root / name).open("rb") as lines:
            if b"\0" in lines.read(_SNIFFED_BYTES):
                continue
            lines.seek(0)
            first = next((n for n, line in enumerate(lines, 1) if _CONFLICT_MARKER.match(line)), 0)
        if first:
            yield Problem("a merge conflict is not resolved", name, first)


@check("file-size", itself)
def file_size(checkout: Checkout) -> Iterator[Problem]:
    """No file is larger than `sanity.file-size-limit`.

    A large file stays in every clone for good, even after it is deleted. Files that
    Git LFS stores do not, and may have any size.
    """
    limit = checkout.settings[FILE_SIZE_LIMIT]
    for name in checkout.under_review("*"):
        size = (checkout.root / name).stat().st_size
        if size > limit and not _is_in_lfs(checkout, name):
            yield Problem(
                f"{name} is {format_size(size)}, over the limit of {format_size(limit)}",
                name,
                hint="move it, list it in sanity.exclude, or raise sanity.file-size-limit",
            )


def _is_in_lfs(checkout: Checkout, name: str) -> bool:
    attribute = Git(checkout.root).run("check-attr", "-z", "filter", "--", name)
    return attribute.stdout.endswith(b"\0lfs\0")
