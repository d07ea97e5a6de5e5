# SPDX-License-Identifier: Apache-2.0
"""Where a release goes: the upload address, its simple index, and the credentials for each."""

from __future__ import annotations

import os
from functools import cached_property
from urllib.parse import urlsplit

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal
from wheelgate.net import http
from wheelgate.net.index import Index
from wheelgate.net.retry import RetryPolicy
from wheelgate.publishing.settings import (
    ATTEMPTS,
    INDEX_PASSWORD_VARIABLE,
    INDEX_URL,
    INDEX_USERNAME_VARIABLE,
    LAG,
    REPOSITORY,
    REPOSITORY_URL,
    TIMEOUT,
)
from wheelgate.publishing.twine_client import TwineClient, pypi_upload_urls


class Destination:
    """An upload address with its simple index. Nothing is dialled or asked until it is needed."""

    def __init__(self, settings: Settings, *, may_prompt: bool = False) -> None:
        self.retries = RetryPolicy(settings[ATTEMPTS])
        #: Seconds that the index may take to list a file.
        self.lag = settings[LAG]
        section, url = _chosen_repository(settings)
        #: Whether the address is PyPI's just because no other was given.
        self.is_default = not (section or url)
        self.twine = TwineClient(
            section or "pypi", url, timeout=settings[TIMEOUT], may_prompt=may_prompt
        )
        self.url = self.twine.url
        self._given_index = settings[INDEX_URL]
        if not settings.is_overridden(INDEX_URL) and self._is_another(settings, section, url):
            # The project's index would list files that this repository has never seen.
            self._given_index = None

    def _is_another(self, settings: Settings, section: str | None, url: str | None) -> bool:
        """Whether a flag or a variable has chosen another repository than the project's own."""
        table = settings.project.table("tool.wheelgate.publish")
        own_section, own_url = table.get("repository"), table.get("repository-url")
        if own_url:
            return str(own_url).rstrip("/") != self.url.rstrip("/") and (section, url) != (
                own_section,
                own_url,
            )
        if own_section and section:
            return bool(section != own_section)
        return self.is_pypi and not self.is_default

    @property
    def is_pypi(self) -> bool:
        """Whether this is PyPI itself, or TestPyPI."""
        return self.url.rstrip("/") + "/" in pypi_upload_urls()

    @cached_property
    def index(self) -> Index:
        url = self._given_index or simple_index_of(self.url)
        without_credentials, login = http.split_credentials(url)
        return Index(
            without_credentials,
            self.twine.new_session(),
            self.retries,
            login or self._credentials_to_read(url),
            is_guess=not self._given_index and not self.is_pypi,
        )

    def _credentials_to_read(self, index_url: str) -> tuple[str, str] | None:
        """The index's own variables, else those for uploading."""
        index = urlsplit(index_url)
        if self.is_pypi and not self._given_index:
            return None
        if password := os.environ.get(INDEX_PASSWORD_VARIABLE):
            http.conceal(password)
            return os.environ.get(INDEX_USERNAME_VARIABLE) or "__token__", password
        same_server = index[:2] == urlsplit(self.url)[:2]
        if same_server and not self.is_pypi and not self.login_failure:
            return self.twine.credentials()
        return None

    @cached_property
    def login_failure(self) -> Refusal | None:
        """Why there are no credentials. That matters only once there is a file to upload."""
        try:
            self.retries.run("getting credentials", self.twine.credentials, rule="credentials")
        except Refusal as failure:
            return failure
        return None


def simple_index_of(upload_url: str) -> str:
    """The simple index beside an upload address, as PyPI and most private servers lay it out."""
    base = upload_url.rstrip("/") + "/"
    if base == pypi_upload_urls()[0]:
        base = base.replace("://upload.", "://")
    return base.removesuffix("legacy/") + "simple/"


def _chosen_repository(settings: Settings) -> tuple[str | None, str | None]:
    """A section of .pypirc and an address: from a flag, else the environment, else the file."""

    def given_by(origin: str) -> tuple[str | None, str | None]:
        section, url = (
            settings[setting] if settings.origin(setting).startswith(origin) else None
            for setting in (REPOSITORY, REPOSITORY_URL)
        )
        return section, url

    twines = os.environ.get("TWINE_REPOSITORY"), os.environ.get("TWINE_REPOSITORY_URL")
    choices = [given_by("--"), given_by("WHEELGATE_"), twines, given_by("pyproject.toml")]
    return next(filter(any, choices), (None, None))
