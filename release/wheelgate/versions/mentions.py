# SPDX-License-Identifier: Apache-2.0
"""Tells the project's version from an equal number of something else, in a file of any kind."""

from __future__ import annotations

import re

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelgate.config.project import Project
from wheelgate.dist.ownership import declared_name
from wheelgate.versions import literals

_ANYWHERE = re.compile(rb"(?<![\w.])v?(?P<version>\d+(?:\.(?!tar\b|zip\b|tgz\b)\w+)+)")
_CONTEXT = 400
#: What stands before the number in `six==1.0`, `six@v1.0` and `six-1.0.tar.gz`.
_REQUIREMENT = re.compile(r"([A-Za-z][\w.-]*)(?:\[[^]]*\])?(?:\s*(?:[=<>~!]=|[<>]\s|@)\s*|-)v?$")
#: The same in `key = "1.0"`, `"key": "^1.0"` and `<key>1.0`.
_KEY = re.compile(r"""([A-Za-z_][\w.-]*)["']?(?:\s*(?::\s*\w+\s*)?[=:]\s*|>)["']?[v^~>=]*$""")
_WORD = re.compile(r"([\w.-]+)[`*]*\s+(?:version\s+)?v?$")
_NAME_ABOVE = re.compile(r"""\bname["']?\s*[=:]\s*["']?([\w./@-]+)["']?,?\s*["']?version\W*$""")
_IN_A_DEPENDENCY = re.compile(
    r"""(dependencies\.[\w-]+\]|node_modules/[^"]+": \{|=\s*\{)[^][{}]*$"""
)
_OWN_KEY = re.compile(
    r"((current|app|package|pkg|project|lib|release)-?)?(version|release|tag|rev)"
)


def of_own_version(content: bytes, version: Version, project: Project) -> list[re.Match[bytes]]:
    """The places where `content` gives `version` as the project's own."""
    name = canonicalize_name(declared_name(project))
    requirements = project.table("project").get("dependencies", [])
    others = {
        "python",
        *(canonicalize_name(re.split(r"[^\w.-]", each)[0]) for each in requirements),
    }
    verdicts = [
        (found, _is_own(_text_before(content, found), name, others))
        for found in literals.matches(content, _ANYWHERE, version)
    ]
    own = [found for found, verdict in verdicts if verdict]
    # The user has named this file, so a lone number under a key that we do not know is the one.
    unclear = [found for found, verdict in verdicts if verdict is None]
    return unclear if not own and len(unclear) == 1 else own


def _text_before(content: bytes, found: re.Match[bytes]) -> str:
    start = found.start("version")
    return content[max(start - _CONTEXT, 0) : start].decode(errors="replace")


def _is_own(before: str, name: str, others: set[str]) -> bool | None:
    """Judge a number by the text before it. None means that this does not tell."""
    line = before.rpartition("\n")[2]
    if requirement := _REQUIREMENT.search(line):
        subject: str = canonicalize_name(requirement[1])
        if subject == name or subject.endswith(("version", "release")):
            return True
        return False if name else None
    if key := _KEY.search(line):
        subject = canonicalize_name(key[1]).strip("-")
        if owner := _NAME_ABOVE.search(before):
            return not name or canonicalize_name(owner[1].rpartition("/")[2]) == name or None
        if subject in others or _IN_A_DEPENDENCY.search(before):
            return subject == name
        return subject in (name, f"{name}-version") or bool(_OWN_KEY.fullmatch(subject)) or None
    word = _WORD.search(line)
    return not (word and canonicalize_name(word[1]) in others)
