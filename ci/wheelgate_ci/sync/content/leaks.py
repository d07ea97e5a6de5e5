# SPDX-License-Identifier: Apache-2.0
"""Finds what must not be public, in files, names and messages that are about to be."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from wheelgate.git.objects import SUBMODULE, SYMLINK, decode_path, encode_path
from wheelgate.report.findings import NotChecked
from wheelgate.scanning import credentials
from wheelgate_ci.sync.config import Config, Replacement, is_settings_file
from wheelgate_ci.sync.content import archives, blocks, hidden_words, scrub
from wheelgate_ci.sync.content.readings import readings

_FILES_OF_ADDRESSES = (".gitmodules", ".lfsconfig")
_HIDDEN_BY = {
    "replaced-text": "which `replace` hides, but cannot rewrite there",
    "mapped-address": "which `authors` hides",
    "internal-address": "which is the internal repository's address",
}


class Leak(NamedTuple):
    rule: str
    #: Says where it is and what it is.
    message: str
    path: str | None = None
    #: True for content that could not be searched. That is listed as not checked, and may leave.
    is_unread: bool = False


def in_text(config: Config, place: str, data: bytes) -> list[Leak]:
    """The first leak in a message, if there is one. `place` names the data."""
    return _first(config, None, _search(config, place, data, config.replace))


def in_identity(config: Config, place: str, identity: bytes) -> list[Leak]:
    """The same for an identity. One that `authors` gives may hold text that `replace` hides."""
    rules = () if identity in config.authors.values() else config.replace
    return _first(config, None, _search(config, place, identity, rules))


def in_file(config: Config, path: str, mode: str, data: bytes) -> list[Leak]:
    """The first leak in a file's name and the first in its content, and what could not be read."""
    unread: list[Leak] = []
    found = _first(config, path, _in_content(config, path, mode, data, unread))
    return [*_in_path(config, path), *found, *unread]


def in_emptied_file(config: Config, path: str, internal: bytes, public: bytes) -> list[Leak]:
    """A leak if a file holds only internal blocks, since its name is then likely internal too."""
    is_emptied = not public.strip() and blocks.has_marker(internal)
    # An empty __init__.py is of use, and its name tells nothing.
    if not is_emptied or posixpath.basename(path) == "__init__.py":
        return []
    message = f"{path} holds only internal blocks, and its name would leave with an empty file"
    return _first(config, path, iter([("only-blocks", message)]))


@lru_cache(maxsize=1 << 16)
def _in_path(config: Config, path: str) -> list[Leak]:
    found = _search(config, f"the path {path}", encode_path(path), config.replace)
    return _first(config, path, found)


def _first(config: Config, path: str | None, found: Iterator[tuple[str, str]]) -> list[Leak]:
    for rule, message in found:
        if path is None or not config.allows(rule, path):
            return [Leak(rule, message, path)]
    return []


def _in_content(
    config: Config, path: str, mode: str, data: bytes, unread: list[Leak]
) -> Iterator[tuple[str, str]]:
    rules = scrub.replacements(config, path)
    yield from _search(config, path, data, rules, path)
    if mode == SYMLINK:
        yield from _in_link(config, path, decode_path(data))
    elif scrub.is_lfs_pointer(data):
        message = f"{path} points to an LFS object, which is neither read nor copied"
        unread.append(Leak("lfs", message, path, is_unread=True))
    for item in archives.unpack(path, data):
        if isinstance(item, archives.Unread):
            message = f"{item.place} was not searched: {item.reason}"
            unread.append(Leak("forbidden-text", message, path, is_unread=True))
        else:
            yield from _search(config, f"the name {item.place}", encode_path(item.name), rules)
            yield from _search(config, item.place, item.data, rules, item.name)


def _in_link(config: Config, path: str, link: str) -> Iterator[tuple[str, str]]:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
    if target.partition("/")[0] == "..":
        if config.path:
            yield "outside-link", f"{path} links to {link}, outside the project's folder"
    # The target may be a folder, which is what a submodule's mode stands for.
    elif target != "." and not link.startswith("/") and config.exclude.covers(target, SUBMODULE):
        yield "outside-link", f"{path} links to {link}, which is excluded"


def _search(
    config: Config, place: str, data: bytes, rules: Collection[Replacement], file_name: str = ""
) -> Iterator[tuple[str, str]]:
    """The rule and the message of each leak. `file_name` is given where `data` is a file."""
    hidden = hidden_words.of(config)
    words = [("replaced-text", hidden.replaced[rule]) for rule in rules if rule in hidden.replaced]
    words += [("mapped-address", each) for each in hidden.addresses]
    words += [("internal-address", each) for each in hidden.repository]
    if file_name.endswith(_FILES_OF_ADDRESSES):
        words += [("internal-address", each) for each in hidden.host]
    for text in readings(data, wide=hidden.goes_beyond_latin):
        lowered = hidden_words.fold(text)
        for word in hidden.forbidden:
            if found := word.search(text, lowered):
                yield "forbidden-text", f"{place} holds the forbidden text {_quote(found)}"
        if "internal" in lowered:
            if blocks.may_have_marker(lowered):
                yield from _markers(place, text)
            if file_name and is_settings_file(text):
                yield "settings-file", f"{place} holds sync settings, which name what is internal"
        for rule, word in words:
            if found := word.search(text, lowered):
                yield rule, f"{place} holds {_quote(found)}, {_HIDDEN_BY[rule]}"
        if _holds_credentials(file_name, text):
            yield "credentials", f"{place} holds credentials"


def _markers(place: str, text: str) -> Iterator[tuple[str, str]]:
    if found := blocks.MARKER.search(text):
        yield "internal-block", f"{place} holds the marker {found[0]}"
    if found := blocks.near_miss(text):
        yield "marker-spelling", f"{place} holds {_quote(found)}, which is almost a marker"


def _holds_credentials(file_name: str, text: str) -> bool:
    is_suspect = file_name and credentials.secret_in(file_name, len(text), spare_test_keys=False)
    if not is_suspect and "PRIVATE KEY" not in text:
        return False
    content = text.encode(errors="replace")
    return credentials.holds_private_key(content) or credentials.holds_credentials(
        file_name, content
    )


def _quote(found: re.Match[str]) -> str:
    text = found.string
    line = text.count("\n", 0, found.start()) + 1
    return f"{found[0][:80]!r} on line {line}" if "\n" in text else repr(found[0][:80])


def not_checked(found: Iterable[Leak]) -> list[NotChecked]:
    """An entry for each thing that could not be searched."""
    unread = (NotChecked(leak.rule, leak.message) for leak in found if leak.is_unread)
    return list(dict.fromkeys(unread))
