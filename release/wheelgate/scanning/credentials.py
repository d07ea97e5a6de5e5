# SPDX-License-Identifier: Apache-2.0
"""Recognises files that hold secrets: by name first, and then by content."""

from __future__ import annotations

import re

from wheelgate.dist.layout import is_accessory

_PRIVATE_KEY = rb"-----BEGIN [A-Z ]*PRIVATE KEY-----(\s|\\n)+[\w+/:, -]{16}"
_SETTING = rb"(?im)^[^#\n]{0,80}(passw|secret|token|key|_auth)\w*[\"']?[ \t]*[=: ][ \t]*[^\s$<{=]"
_CONTENT_BY_NAME = {
    r"\.pypirc|[._]netrc|\.npmrc|\.aws/credentials|\.s3cfg": _SETTING,
    r"\.env(\.(local|prod\w*|dev\w*))?": _SETTING,
    r"\.git-credentials|\.pgpass|\.htpasswd": rb":\S",
    r"\.docker/config\.json|\.kube/config": rb'"auth"|token:|key-data:',
    r"id_(rsa|dsa|ecdsa|ed25519)|[^/]*\.(pem|key)": _PRIVATE_KEY,
    r"[^/]*(credentials|service.account|secret)[^/]*\.json": _PRIVATE_KEY,
}
_ANY_NAME = re.compile("|".join(_CONTENT_BY_NAME))
_LARGEST = 1 << 16


def secret_in(path: str, size: int) -> bytes | None:
    """The pattern that a secret in this file would match; None if it is not worth reading."""
    parts = path.split("/")
    ending = next(filter(_ANY_NAME.fullmatch, (parts[-1], "/".join(parts[-2:]))), None)
    if not ending or size > _LARGEST:
        return None
    secret = next(
        content for name, content in _CONTENT_BY_NAME.items() if re.fullmatch(name, ending)
    )
    # Tests of anything that speaks TLS need a key.
    return None if secret == _PRIVATE_KEY and is_sample(path) else secret


def is_sample(path: str) -> bool:
    return is_accessory(path) or bool(re.search(r"(?i)(\b|_)test|dummy|fake|sample|\{\{", path))
