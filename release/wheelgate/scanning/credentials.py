# SPDX-License-Identifier: Apache-2.0
"""Recognises files that hold secrets: by name first, and then by content."""

from __future__ import annotations

import re

_PRIVATE_KEY = rb"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+[\w+/:, -]{16}"
#: `PASSWORD=abc`, but not an empty value or a reference to a variable.
_SECRET_SETTING = (
    rb"(?im:^[^#\n]{0,80}(passw|[_.]pass\b|_pwd\b|secret|token|key|_auth)\w*[\"']?"
    rb"[ \t]*[=: ][ \t]*[\"']?[^\s$<{=\"'])"
)
_URL_UP_TO_PASSWORD = rb"(?m:^[^#\n]{0,300}?)://[^\s/:@]*:"
_PASSWORD_IN_URL = _URL_UP_TO_PASSWORD + rb"[^\s/@$<{%*][^\s/@]*@"
#: Files that are meant to be shared show how to write such an address, with a made-up password.
_REAL_PASSWORD_IN_URL = (
    _URL_UP_TO_PASSWORD + rb"(?!(?i:(my|your)?[_-]?(pass(w(or)?d)?|secret|token)|x+)@)"
    rb"[^\s/@$<{%*][^\s/@]*@(?!localhost\b|127\.0\.0\.1)"
)
_SETTING_OR_URL = _SECRET_SETTING + b"|" + _PASSWORD_IN_URL
_ENV_FILE = r"[^/]*\.env|\.envrc|\.env[._-](?![^/]*(example|sample|template|dist|default))[^/]+"
_INDEX_SETTINGS = r"pip\.(conf|ini)|uv\.toml|Pipfile|[^/]*(requirements|constraints)[^/]*\.(txt|in)"
_CONTENT_BY_NAME = {
    r"\.pypirc|[._]netrc|\.npmrc|\.aws/credentials|\.s3cfg": _SETTING_OR_URL,
    _ENV_FILE: _SETTING_OR_URL,
    _INDEX_SETTINGS + r"|\.gitmodules|\.git/config|local_settings\.py": _REAL_PASSWORD_IN_URL,
    r"\.git-credentials|\.pgpass|\.htpasswd": rb":\S",
    r"\.docker/config\.json|\.kube/config": rb'"auth"|token:|key-data:',
    r"id_(rsa|dsa|ecdsa|ed25519)[^/]*|[^/]*\.(pem|key|p8|asc)": _PRIVATE_KEY,
    r"[^/]*(credentials|service.account|secret)[^/]*\.json": _PRIVATE_KEY,
}
_ANY_NAME = re.compile("|".join(_CONTENT_BY_NAME), re.IGNORECASE)
_LARGEST = 1 << 16

_SAMPLE_FOLDER = r"fixtures|examples?|samples|demos|docs?|benchmarks?|templates?"
_SAMPLE_AT_TOP = re.compile(rf"(?i)(_?test|dummy).*|\w+_tests?|{_SAMPLE_FOLDER}")
_SAMPLE_BELOW_TOP = re.compile(rf"(?i)(\b|_)test|dummy|fake|sample|/({_SAMPLE_FOLDER}|demo)/")
_ABOVE_THE_PACKAGE = re.compile(r"^([^/]+-\d[^/]*/)?(src/)?")


def secret_in(path: str, size: int, *, spare_test_keys: bool = True) -> bytes | None:
    """The pattern that a secret in this file would match; None if it is not worth reading.

    Tests of anything that speaks TLS need a private key, so one among samples is spared by default.
    """
    parts = path.split("/")
    ending = next(filter(_ANY_NAME.fullmatch, (parts[-1], "/".join(parts[-2:]))), None)
    if not ending or size > _LARGEST:
        return None
    secret = next(
        content
        for name, content in _CONTENT_BY_NAME.items()
        if re.fullmatch(name, ending, re.IGNORECASE)
    )
    return None if secret == _PRIVATE_KEY and spare_test_keys and is_sample(path) else secret


def holds_credentials(path: str, content: bytes) -> bool:
    """Whether the file holds a password, a token or a private key, wherever it lies."""
    secret = secret_in(path, len(content), spare_test_keys=False)
    return bool(secret and re.search(secret, content))


def holds_private_key(content: bytes) -> bool:
    """Whether a private key in PEM form stands anywhere in `content`."""
    return bool(re.search(_PRIVATE_KEY, content))


def is_sample(path: str) -> bool:
    """Whether the file belongs to tests, examples or templates.

    A word in the name of the project or its package, as in `faker/.env`, does not make it one.
    """
    top, slash, below = _ABOVE_THE_PACKAGE.sub("", path).partition("/")
    if not slash:
        top, below = "", top
    return bool(
        "{{" in path or _SAMPLE_AT_TOP.fullmatch(top) or _SAMPLE_BELOW_TOP.search(f"/{below}")
    )
