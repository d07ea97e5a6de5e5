# SPDX-License-Identifier: Apache-2.0
"""Reports the patterns in the settings that match no file, since a typing error hides nothing."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from wheelgate.git.objects import SUBMODULE, TreeEntry
from wheelgate.report.findings import ERROR, WARNING, Finding
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.history.view import Difference
from wheelgate_ci.sync.patterns import PathPattern, folders

_RULE = "unmatched-pattern"


def findings(pair: Pair, differences: Sequence[Difference]) -> Iterator[Finding]:
    """A pattern is in use if it matches in the newest tree, or in a waiting commit."""
    config = pair.config
    lists = [("exclude", config.exclude), *(("replace", rule.paths) for rule in config.replace)]
    lists += [("allow", each.paths) for each in config.allow]
    patterns = [(key, pattern) for key, each in lists if each for pattern in each.patterns]
    paths = _paths(pair, differences, [pattern for _, pattern in patterns])
    for key, pattern in patterns:
        if any(map(pattern.matches, paths, paths.values())):
            continue
        message = f"{key}: {pattern.text} matches nothing"
        meant = key != "allow" and not pattern.is_negated and _meant(pair, pattern, paths)
        if meant:
            hint = "nothing was pushed. Patterns start at internal.path, and letter case counts"
            yield Finding(_RULE, ERROR, f"{message}, and {meant} would leave as it is", hint=hint)
        else:
            yield Finding(_RULE, WARNING, message, hint="correct it, or remove it")


def _paths(
    pair: Pair, differences: Sequence[Difference], patterns: Sequence[PathPattern]
) -> dict[str, bool]:
    """Files and folders, each with whether it is a folder. That is all of them if need be."""
    changed = [(c.path, c.new or c.old) for each in differences for c in each.internal]
    # Most patterns name a folder at the top, and listing a large tree is much of a small export.
    tops = [pattern.top_folder for pattern in patterns]
    if all(tops):
        listed = pair.internal.entries(pair.tip_folder, *tops) if tops else {}
        paths = _with_folders([*changed, *listed.items()])
        if all(any(map(pattern.matches, paths, paths.values())) for pattern in patterns):
            return paths
    return _with_folders([*changed, *pair.internal.entries(pair.tip_folder).items()])


def _with_folders(entries: Sequence[tuple[str, TreeEntry | None]]) -> dict[str, bool]:
    paths = {path: entry.mode == SUBMODULE for path, entry in entries if entry}
    parents = {path[: path.rfind("/") + 1] for path in paths}
    return {**{folder: True for each in parents for folder in folders(each)}, **paths}


def _meant(pair: Pair, pattern: PathPattern, paths: Mapping[str, bool]) -> str | None:
    """A path that would leave, and that the pattern misses only by a common slip."""
    config = pair.config
    try:
        loose = PathPattern(_folded(pattern.text))
    except ValueError:
        return None
    names_folder = config.path and loose.text.lstrip("/").startswith(_folded(f"{config.path}/"))
    for path, is_folder in paths.items():
        spellings = [path, *([f"{config.path}/{path}"] if names_folder else [])]
        is_near = any(loose.matches(_folded(each), is_folder) for each in spellings)
        if is_near and not config.exclude.covers(path, SUBMODULE if is_folder else ""):
            return path
    return None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()
