# SPDX-License-Identifier: Apache-2.0
"""What internal files, messages and identities look like in public."""

from __future__ import annotations

import re
from collections.abc import Sequence

from wheelgate.git.objects import SYMLINK, Signature
from wheelgate_ci.sync.config import Config, Replacement
from wheelgate_ci.sync.content import blocks, trailers

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_CREDIT = re.compile(rb"(?im)^([\w-]+-by:[ \t]*)([^<>\n]*<[^<>\n]*>)")


def is_text(mode: str, data: bytes) -> bool:
    """Whether a file is scrubbed. Any other goes out byte for byte, or not at all."""
    return mode != SYMLINK and b"\0" not in data and not data.startswith(_LFS_POINTER)


def replacements(config: Config, path: str) -> list[Replacement]:
    return [rule for rule in config.replace if rule.paths is None or path in rule.paths]


def replace(rules: Sequence[Replacement], text: bytes) -> bytes:
    for rule in rules:
        text = text.replace(rule.internal, rule.public)
    return text


def file(config: Config, path: str, mode: str, data: bytes) -> bytes:
    """Raises UnbalancedBlock."""
    return replace(replacements(config, path), blocks.strip(data)) if is_text(mode, data) else data


def message(config: Config, text: bytes) -> bytes:
    """Raises UnbalancedBlock."""
    return credits(config, trailers.without_origin(blocks.strip(text.replace(b"\0", b""))))


def credits(config: Config, text: bytes) -> bytes:
    """A message with the public identities in lines such as `Reviewed-by:`."""
    return _CREDIT.sub(lambda credit: credit[1] + _identity(config, credit[2]), text)


def author(config: Config, signature: Signature) -> Signature:
    return signature._replace(identity=_identity(config, signature.identity))


def _identity(config: Config, identity: bytes) -> bytes:
    address = identity.rpartition(b"<")[2].rstrip(b">")
    return config.authors.get(address.strip().lower(), identity)
