# SPDX-License-Identifier: Apache-2.0
"""The releases of a package, on the indexes and in the folders that the user installs from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from wheelgate.config.project import Project
from wheelgate.dist.identity import Identity, identify
from wheelgate.host.indexes import index_variables
from wheelgate.host.interpreters import Interpreter
from wheelgate.net import http
from wheelgate.net.index import Index, ListedFile
from wheelgate.net.retry import RetryPolicy


@dataclass
class Release:
    version: Version
    #: The day of its first file, where the index says.
    day: str = ""
    #: Whether one of its wheels fits the Python that was asked about.
    has_wheel: bool = False
    sdist: ListedFile | None = field(default=None, repr=False)


class Releases:
    """Asks each index once about a package."""

    def __init__(self, project: Project, interpreter: Interpreter) -> None:
        self._variables = index_variables(project)
        self._python = interpreter.release
        self._tags = frozenset(interpreter.tags())
        self._known: dict[str, list[Release]] = {}

    def of(self, name: str) -> list[Release]:
        """Those that are not yanked and that admit this Python, in order of version."""
        if name not in self._known:
            found: dict[Version, Release] = {}
            for identity, file in self._files(name):
                fits = not identity.tags or identity.tags & self._tags
                if identity.name == name and fits and not file.yanked and self._admits(file):
                    _add(
                        found.setdefault(identity.version, Release(identity.version)),
                        identity,
                        file,
                    )
            self._known[name] = [found[version] for version in sorted(found)]
        return self._known[name]

    def find(self, name: str, version: str) -> Release | None:
        return next((each for each in self.of(name) if each.version == Version(version)), None)

    def download(self, file: ListedFile, folder: Path) -> Path:
        if file.url.startswith("file:"):
            return _local(file.url)
        host = urlsplit(file.url).hostname
        own = [url for url in self._index_urls if urlsplit(url).hostname == host]
        return self._index(next(iter(own), file.url)).fetch(file, folder)

    def _admits(self, file: ListedFile) -> bool:
        try:
            return SpecifierSet(file.requires_python).contains(self._python, prereleases=True)
        except InvalidSpecifier:
            return True

    def _files(self, name: str) -> Iterator[tuple[Identity, ListedFile]]:
        for link in self._variables.get("UV_FIND_LINKS", "").split(","):
            if link.startswith("file:"):
                yield from _in_folder(_local(link))
        for url in self._index_urls:
            if url.startswith("file:"):
                files = list(_in_folder(_local(url) / name))
            else:
                files = list(self._index(url).files(name).items())
            yield from files
            # As uv does, so that a public package cannot stand in for a private one.
            if files and not self._variables.get("UV_INDEX_STRATEGY", "").startswith("unsafe"):
                return

    @cached_property
    def _index_urls(self) -> list[str]:
        default = self._variables.get("UV_DEFAULT_INDEX")
        if not default:
            # These load twine, which is slow, and which knows PyPI's address.
            from wheelgate.publishing.destination import simple_index_of
            from wheelgate.publishing.twine_client import pypi_upload_urls

            default = simple_index_of(pypi_upload_urls()[0])
        named = [*self._variables.get("UV_INDEX", "").split(), default]
        return [re.sub(r"^[\w.-]+=", "", each) for each in named]

    def _index(self, url: str) -> Index:
        session = http.with_timeout(requests.Session(), 60)
        session.verify = self._variables.get("SSL_CERT_FILE") or True
        address, credentials = http.split_credentials(url)
        return Index(address, session, RetryPolicy(3), credentials)


def _add(release: Release, identity: Identity, file: ListedFile) -> None:
    release.day = min(filter(None, [release.day, file.uploaded[:10]]), default="")
    if identity.tags:
        release.has_wheel = True
    elif file.filename.endswith(".tar.gz"):
        release.sdist = file


def _local(url: str) -> Path:
    return Path(url2pathname(urlsplit(url).path))


def _in_folder(folder: Path) -> Iterator[tuple[Identity, ListedFile]]:
    for path in folder.glob("*"):
        if identity := identify(path.name):
            yield identity, ListedFile(path.name, path.as_uri())
