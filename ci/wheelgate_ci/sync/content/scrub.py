# SPDX-License-Identifier: Apache-2.0
"""Rewrites internal files, messages and identities into what the public sees."""

from __future__ import annotations

import re
from collections.abc import Sequence

from wheelgate.git.objects import SYMLINK, Signature, decode_path, encode_path
from wheelgate_ci.sync.config import Config, Replacement
from wheelgate_ci.sync.content import blocks, hidden_words, submodules, trailers

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# `git merge --squash` indents the messages that it joins, and a forge may make a list of them.
_CREDIT = re.compile(
    rb"(?im)^([ \t>*#-]*(?:[\w-]+-by|author|commit(?:ter)?|from|to|cc):[ \t]*)([^<>\n]*<[^<>\n]*>)"
)
# What git adds to a merge's message unasked: where it pulled from, and the paths that conflicted.
_PULLED_FROM = re.compile(rb"(?m)^([ \t*]*Merge (?:branch(?:es)?|tags?|commit) '.*') of \S+")
_CONFLICTS = re.compile(rb"(?m)^ *(# ?)?Conflicts:\r?\n( *#?\r?\n)?( *#?\t.*(\n|\Z))+")


def is_lfs_pointer(data: bytes) -> bool:
    return data.startswith(_LFS_POINTER)


def is_text(mode: str, data: bytes) -> bool:
    """Whether a file is scrubbed. Any other goes out byte for byte, or not at all."""
    return mode != SYMLINK and b"\0" not in data and not is_lfs_pointer(data)


def replacements(config: Config, path: str) -> list[Replacement]:
    """The `replace` rules that apply to the file at `path`."""
    return [rule for rule in config.replace if rule.paths is None or rule.paths.selects(path)]


def replace(rules: Sequence[Replacement], text: bytes) -> bytes:
    for rule in rules:
        text = text.replace(rule.internal, rule.public)
    return text


def public_lines(config: Config, path: str, lines: list[bytes]) -> list[int]:
    """The indices of the lines of a text file that the public sees. Raises UnbalancedBlock."""
    outside_blocks = blocks.public_lines(lines)
    if not submodules.is_listing(path):
        return outside_blocks
    excluded = submodules.excluded_lines(config.exclude, path, lines)
    return [index for index in outside_blocks if index not in excluded]


def file(config: Config, path: str, mode: str, data: bytes) -> bytes:
    """A file's public content. Raises UnbalancedBlock."""
    if not is_text(mode, data):
        return data
    if blocks.has_marker(data) or submodules.is_listing(path):
        lines = data.splitlines(keepends=True)
        data = b"".join(lines[index] for index in public_lines(config, path, lines))
    return replace(replacements(config, path), data)


def message(config: Config, text: bytes) -> bytes:
    """A commit's public message, without sync's trailers. Raises UnbalancedBlock."""
    text = _CONFLICTS.sub(b"", _PULLED_FROM.sub(rb"\1", blocks.strip(text.replace(b"\0", b""))))
    return words(config, trailers.without_origin(text))


def words(config: Config, data: bytes) -> bytes:
    """A message with the public form of each mapped address, and of all that `replace` hides."""
    hidden = hidden_words.of(config)
    text = decode_path(_CREDIT.sub(lambda line: line[1] + _identity(config, line[2]), data))
    for addresses in hidden.addresses:
        text = addresses.pattern.sub(lambda found: _address(config, found[0]), text)
    for rule in config.replace:
        if rule in hidden.replaced:
            text = rule.public.decode().join(hidden.replaced[rule].pattern.split(text))
        elif rule.paths is None and rule.internal not in rule.public:
            text = text.replace(rule.internal.decode(), rule.public.decode())
    return encode_path(text)


def author(config: Config, signature: Signature) -> Signature:
    return signature._replace(identity=_identity(config, signature.identity))


def _identity(config: Config, identity: bytes) -> bytes:
    address = identity.rpartition(b"<")[2].rstrip(b">")
    return config.authors.get(address.strip().lower(), identity)


def _address(config: Config, address: str) -> str:
    return Signature(_identity(config, f"<{address}>".encode())).address
