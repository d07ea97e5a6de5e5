# SPDX-License-Identifier: Apache-2.0
"""Reports the patterns in the settings that match no file, since a typing error hides nothing."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from wheelgate.git.objects import SUBMODULE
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
    if not patterns:
        return
    paths = _paths(pair, differences)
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


def _paths(pair: Pair, differences: Sequence[Difference]) -> dict[str, bool]:
    """Each file and folder, and whether it is a folder."""
    entries = [(c.path, c.new or c.old) for each in differences for c in each.internal]
    entries += pair.internal.entries(pair.tip_folder).items()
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
