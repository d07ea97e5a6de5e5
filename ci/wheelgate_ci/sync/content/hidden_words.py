# SPDX-License-Identifier: Apache-2.0
"""The words that the settings hide, as patterns that find them in any letter case."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from wheelgate.git.objects import Signature
from wheelgate_ci.sync.config import Config, Replacement

_REMOTE_URL = re.compile(
    r"(?:\w[\w+]*://)?(?:[^/@]*@)?(?P<host>[\w.-]+)(?::\d+(?=/))?[:/]+(?P<path>.+?)(?:\.git)?/*"
)


@dataclass(frozen=True)
class HiddenWord:
    #: What every match holds after `fold`. Looking for it first is much faster.
    clue: str
    pattern: re.Pattern[str]

    def search(self, text: str, folded: str) -> re.Match[str] | None:
        return self.pattern.search(text) if self.clue in folded else None


@dataclass(frozen=True)
class HiddenWords:
    forbidden: list[HiddenWord]
    #: The internal text of each `replace` rule, unless it or a later rule writes that text.
    replaced: dict[Replacement, HiddenWord]
    #: The addresses that `authors` maps to others. There is one pattern for each domain.
    addresses: list[HiddenWord]
    #: The internal repository's address, in any of the ways that git lets one spell it.
    repository: list[HiddenWord]
    #: The internal repository's host, unless the public repository is there too.
    host: list[HiddenWord]
    #: Whether `forbid` or `replace` names a letter that Latin-1 lacks.
    goes_beyond_latin: bool


@lru_cache(maxsize=1)
def of(config: Config) -> HiddenWords:
    """The patterns for these settings, compiled once."""
    replaced = {
        rule: _replaced(rule.internal.decode())
        for index, rule in enumerate(config.replace)
        if not any(rule.internal.lower() in each.public.lower() for each in config.replace[index:])
    }
    sought = [*(each.pattern for each in config.forbid), *(each.clue for each in replaced.values())]
    beyond_latin = bool(re.search(r"[^\x00-\xff]|\\[uUN]", "".join(sought)))
    forbidden = [HiddenWord(_clue(pattern.pattern), pattern) for pattern in config.forbid]
    return HiddenWords(forbidden, replaced, _addresses(config), *_repository(config), beyond_latin)


def fold(text: str) -> str:
    """The text in lower case, with the letters that `(?i)` takes for an i or an s made so."""
    lowered = text.lower()
    if lowered.isascii():
        return lowered
    return lowered.replace("i\u0307", "i").replace("\u0131", "i").replace("\u017f", "s")


def _clue(pattern: str) -> str:
    """The word of a pattern such as `(?i)confidential`, for which a regular expression is slow."""
    found = re.fullmatch(r"\(\?i\)([A-Za-z0-9 _-]+)", pattern)
    return found[1].lower() if found else ""


def _replaced(word: str) -> HiddenWord:
    """The exact text matches anywhere. In another letter case it must not be part of a word."""
    start = r"(?:(?<![^\W\d_])|(?<=[a-z])(?=[A-Z]))" if word[0].isalpha() else ""
    end = r"(?:(?![^\W\d_])|(?<=[a-z])(?=[A-Z]))" if word[-1].isalpha() else ""
    exact = re.escape(word)
    return HiddenWord(fold(word), re.compile(f"{exact}|{start}(?i:{exact}){end}"))


def _addresses(config: Config) -> list[HiddenWord]:
    shown = {Signature(identity).address.lower() for identity in config.authors.values()}
    by_domain: dict[str, list[str]] = {}
    for address in map(bytes.decode, config.authors):
        if address not in shown:
            by_domain.setdefault(address.rpartition("@")[2], []).append(re.escape(address))
    alone = r"(?i)(?<![^\W_])(?<![^\W_][._+-])(?:{})(?![.-]?[^\W_])"
    return [
        HiddenWord(fold(f"@{domain}"), re.compile(alone.format("|".join(addresses))))
        for domain, addresses in by_domain.items()
    ]


def _repository(config: Config) -> tuple[list[HiddenWord], list[HiddenWord]]:
    internal, public = (_remote(side.url) for side in (config.internal, config.public))
    if not internal:
        return [], []
    host = internal["host"].lower()
    start = rf"(?i)(?<![\w.-]){re.escape(host)}"
    whole = rf"{start}(:\d+)?[:/]+{re.escape(internal['path'])}(\.git)?(?![.-]?\w)"
    is_shared = public and public["host"].lower() == host
    hosts = [] if is_shared else [HiddenWord(host, re.compile(rf"{start}(?=[:/])"))]
    return [HiddenWord(host, re.compile(whole))], hosts


def _remote(url: str) -> re.Match[str] | None:
    is_local = re.match(r"/|file:|[A-Za-z]:[\\/]", url)
    return None if is_local else _REMOTE_URL.fullmatch(url)
