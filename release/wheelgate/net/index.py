# SPDX-License-Identifier: Apache-2.0
"""Reads a simple index (PEP 503 and PEP 691): which files it has, and their hashes."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import requests
from packaging.utils import canonicalize_name

from wheelgate.dist.identity import Identity, identify
from wheelgate.errors import Refusal, UsageError
from wheelgate.host import console
from wheelgate.net.http import describe
from wheelgate.net.retry import RetryPolicy, raise_if_transient

_PAGE_HEADERS = {
    "Accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.5",
    "Cache-Control": "max-age=0",
}
_MOST_REDIRECTS = 10
_LOGIN_PAGE = re.compile(r"(?i)<(form|input|script)\b|http-equiv=.?refresh")
_CREDENTIALS_HINT = (
    "check --index-url; a private index is read with WHEELGATE_INDEX_USERNAME and "
    "WHEELGATE_INDEX_PASSWORD, or with the upload's credentials"
)


@dataclass(frozen=True)
class ListedFile:
    """A file as the index describes it."""

    filename: str
    url: str
    #: Empty where the index gives none.
    sha256: str = ""
    yanked: bool = False
    requires_python: str = ""
    #: When it was uploaded, in ISO 8601. Only some indexes say.
    uploaded: str = ""


@dataclass(frozen=True)
class Index:
    url: str
    session: requests.Session
    retries: RetryPolicy
    #: Sent to the index's own server alone.
    credentials: tuple[str, str] | None = None
    #: Whether `url` was derived from an upload address, and so may not exist.
    is_guess: bool = False

    def files(self, project: str) -> dict[Identity, ListedFile]:
        """The wheels and sdists of a project; none if the index does not know it."""
        url = f"{self.url.rstrip('/')}/{project}/"
        page = self._page(url)
        if page is None:
            if self.is_guess and self._page(self.url) is None:
                raise UsageError(
                    f"there is no simple index at {self.url} to compare the files with",
                    hint="name the repository's simple index with --index-url",
                )
            return {}
        try:
            is_json = "json" in page.headers.get("Content-Type", "")
            listed = list(_from_json(page) if is_json else _from_html(page))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Refusal(
                f"{url} is not a page of a simple index: {error!r}", rule="index"
            ) from None
        identified = ((identify(each.filename), each) for each in listed)
        files = {identity: each for identity, each in identified if identity}
        if not files and _LOGIN_PAGE.search(page.text):
            raise _login_wanted(f"{url} answers with a form or a script")
        return files

    def sha256(self, file: ListedFile) -> str:
        """The hash that the index gives, else that of the bytes it serves."""
        return file.sha256 or self.download(file, Path(os.devnull))

    def fetch(self, file: ListedFile, folder: Path) -> Path:
        """Download a file into `folder`, and check it against the hash that the index gives."""
        target = folder / Path(file.filename).name
        with console.progress(f"downloading {target.name}"):
            digest = self.download(file, target)
        if file.sha256 and digest != file.sha256:
            message = f"{target.name} has sha256 {digest}, but the index lists {file.sha256}"
            raise Refusal(message, rule="index")
        return target

    def download(self, file: ListedFile, target: Path) -> str:
        """Write the file to `target`, and return its sha256."""

        def attempt() -> str:
            digest = hashlib.sha256()
            with self._get(file.url, stream=True) as response, target.open("wb") as written:
                self._require_ok(response)
                for chunk in response.iter_content(1 << 20):
                    digest.update(chunk)
                    written.write(chunk)
            return digest.hexdigest()

        return self.retries.run(f"downloading {file.filename}", attempt, rule="index")

    def _page(self, url: str) -> requests.Response | None:
        def attempt() -> requests.Response | None:
            location = url
            for _ in range(_MOST_REDIRECTS):
                response = self._get(location, stream=False)
                if not response.is_redirect:
                    return None if response.status_code == 404 else self._require_ok(response)
                location = urljoin(location, response.headers["Location"])
                if _page_name(location) != _page_name(url):
                    raise _login_wanted(f"{url} redirects to {location.partition('?')[0]}")
                # A private index sends unknown projects on to PyPI, whose files are not its own.
                if urlsplit(location).netloc != urlsplit(url).netloc:
                    return None
            raise Refusal(f"{url} redirects in a circle", rule="index")

        return self.retries.run(f"reading {url}", attempt, rule="index")

    def _get(self, url: str, *, stream: bool) -> requests.Response:
        """Fetch a page, or with `stream` a file, which may be on another server."""
        there, own = urlsplit(url), urlsplit(self.url)
        is_own = there.netloc == own.netloc and there.scheme in (own.scheme, "https")
        return self.session.get(
            url,
            auth=self.credentials if is_own else None,
            headers={"Accept-Encoding": "identity"} if stream else _PAGE_HEADERS,
            stream=stream,
            allow_redirects=stream,
            verify=self.session.verify,
        )

    def _require_ok(self, response: requests.Response) -> requests.Response:
        raise_if_transient(response)
        if response.status_code != 200:
            raise Refusal(
                f"cannot read {response.url}: {describe(response)}",
                hint=_CREDENTIALS_HINT,
                rule="index",
            )
        return response


def _page_name(url: str) -> str:
    """The last part of the path, which a redirect within or between indexes keeps."""
    path = urlsplit(url).path.removesuffix("index.html").rstrip("/")
    # devpi spells its root page `+simple`.
    return canonicalize_name(unquote(path.rpartition("/")[2]).lstrip("+"))


def _login_wanted(evidence: str) -> Refusal:
    message = f"{evidence}, which is no page of a simple index; it probably wants a login"
    return Refusal(message, hint=_CREDENTIALS_HINT, rule="index")


def _from_json(page: requests.Response) -> Iterator[ListedFile]:
    for entry in json.loads(page.content)["files"]:
        sha256 = entry.get("hashes", {}).get("sha256", "").lower()
        url = urljoin(page.url, entry["url"])
        python, uploaded = (entry.get(key) or "" for key in ("requires-python", "upload-time"))
        yanked = bool(entry.get("yanked"))
        yield ListedFile(str(entry["filename"]), url, sha256, yanked, python, uploaded)


def _from_html(page: requests.Response) -> Iterator[ListedFile]:
    anchors = _Anchors()
    anchors.feed(page.content.decode(errors="replace"))
    for anchor in anchors.found:
        url, fragment = urldefrag(urljoin(page.url, anchor.get("href") or ""))
        algorithm, _, digest = fragment.partition("&")[0].lower().partition("=")
        filename = unquote(urlsplit(url).path.rpartition("/")[2])
        python, uploaded = (
            anchor.get(f"data-{k}") or "" for k in ("requires-python", "upload-time")
        )
        sha256 = digest if algorithm == "sha256" else ""
        yield ListedFile(filename, url, sha256, "data-yanked" in anchor, python, uploaded)


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[dict[str, str | None]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.found.append(dict(attrs))
