# SPDX-License-Identifier: Apache-2.0
"""The settings of `wheelgate publish`. Credentials are twine's, and never among them."""

from __future__ import annotations

from urllib.parse import urlsplit

from wheelgate.config import values
from wheelgate.config.settings import Setting

#: Credentials that only read a private index, for jobs that must not be able to upload.
INDEX_USERNAME_VARIABLE = "WHEELGATE_INDEX_USERNAME"
INDEX_PASSWORD_VARIABLE = "WHEELGATE_INDEX_PASSWORD"


def http_url(value: object) -> str:
    url = values.text(value).strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        # The value is not repeated: a password in a malformed address would escape redaction.
        raise ValueError("expected an address such as https://HOST/PATH")
    return url


REPOSITORY: Setting[str | None] = Setting(
    "publish.repository",
    values.text,
    None,
    "the section of ~/.pypirc to upload to; by default pypi",
)
REPOSITORY_URL: Setting[str | None] = Setting(
    "publish.repository-url", http_url, None, "the address to upload to, instead of a section's"
)
INDEX_URL: Setting[str | None] = Setting(
    "publish.index-url",
    http_url,
    None,
    "the simple index that uploads are compared with; by default the repository's own",
)
ATTEMPTS = Setting(
    "publish.attempts",
    values.positive_integer,
    5,
    "how often a request is made when it meets 429, 5xx or a broken connection",
)
TIMEOUT = Setting(
    "publish.timeout", values.seconds, 60.0, "seconds of silence that make a connection broken"
)
LAG = Setting("publish.lag", values.seconds, 60.0, "seconds that the index may take to show a file")
ENVIRONMENT = Setting(
    "publish.environment",
    values.text,
    "pypi",
    "the protected GitHub environment in which the release workflow publishes",
)
NIGHTLY_ENVIRONMENT = Setting(
    "publish.nightly-environment",
    values.text,
    "nightly",
    "the GitHub environment in which the nightly workflow publishes",
)
