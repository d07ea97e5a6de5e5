# SPDX-License-Identifier: Apache-2.0
"""Where a release goes, and as whom. twine finds the credentials and sends the bytes."""

from __future__ import annotations

import configparser
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cached_property
from io import StringIO
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
from twine import utils
from twine.exceptions import NonInteractive, TwineException

from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal, UsageError
from wheelgate.host import joblog
from wheelgate.net import transport
from wheelgate.net.index import Index
from wheelgate.publishing.settings import (
    ATTEMPTS,
    INDEX_URL,
    LAG,
    REPOSITORY,
    REPOSITORY_URL,
    TIMEOUT,
)
from wheelgate.publishing.twine_api import PackageFile, Repository, TwineSettings

_CREDENTIALS_HINT = (
    "set TWINE_USERNAME and TWINE_PASSWORD, or use ~/.pypirc or the keyring; "
    "trusted publishing needs `id-token: write`"
)


class _ToJobLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        joblog.record("twine", ok=True, output=record.getMessage())


# Left alone, twine's warnings and the keyring's tracebacks would reach the terminal unredacted.
logging.getLogger("twine").addHandler(_ToJobLog())


class Destination:
    """An upload address with its simple index. Nothing is dialled or asked until it is needed."""

    def __init__(self, settings: Settings, *, may_prompt: bool = False) -> None:
        self.patience = transport.Patience(settings[ATTEMPTS], settings[TIMEOUT], settings[LAG])
        self._given_index = settings[INDEX_URL]
        section, url = _chosen_repository(settings)
        #: Whether the address is PyPI's just because no other was given.
        self.is_default = not (section or url)
        try:
            self._twine = _twine_settings(section or "pypi", url, may_prompt)
        except (TwineException, KeyError, UnicodeError) as error:
            raise UsageError(f"cannot use this repository: {error}") from None
        transport.conceal(self._twine.repository_config.get("password"))

    @property
    def url(self) -> str:
        return str(self._twine.repository_config["repository"])

    @property
    def is_pypi(self) -> bool:
        """PyPI itself, or TestPyPI."""
        return self.url.rstrip("/") + "/" in (utils.DEFAULT_REPOSITORY, utils.TEST_REPOSITORY)

    @cached_property
    def index(self) -> Index:
        url = self._given_index or simple_index_of(self.url)
        session = self.patience.limit(requests.Session())
        session.verify = self._twine.cacert or True
        session.cert = self._twine.client_cert
        given = urlsplit(url)
        credentials = None
        if given.username:
            credentials = (unquote(given.username), unquote(given.password or ""))
            url = given._replace(netloc=given.netloc.rpartition("@")[2]).geturl()
        elif not self.is_pypi and given[:2] == urlsplit(self.url)[:2] and not self.login_failure:
            credentials = self._credentials
        is_guess = not self._given_index and not self.is_pypi
        return Index(url, session, self.patience, credentials, is_guess)

    @cached_property
    def login_failure(self) -> Refusal | None:
        """Why there are no credentials. That matters only once there is a file to upload."""
        try:
            self.patience.retry(
                "getting credentials", lambda: self._credentials, rule="credentials"
            )
        except (NonInteractive, EOFError):
            message = f"no credentials for {self.url}, and no terminal to ask for them"
            return Refusal(message, hint=_CREDENTIALS_HINT, rule="credentials")
        except TwineException as error:
            return Refusal(str(error), hint=_CREDENTIALS_HINT, rule="credentials")
        return None

    @cached_property
    def _credentials(self) -> tuple[str, str] | None:
        with redirect_stdout(sys.stderr):
            username, password = self._twine.username, self._twine.password
        transport.conceal(password)
        if any(ord(character) > 0xFF for character in f"{username}{password}"):
            message = "the user name or password has a character that twine cannot send"
            raise Refusal(message, hint="use a token, or Latin-1 only", rule="credentials")
        return (username or "", password or "") if username or password else None

    @cached_property
    def _repository(self) -> Repository:
        repository = self._twine.create_repository()
        self.patience.limit(repository.session)
        if self._twine.auth.is_pypi():
            # This renews a trusted publisher's token, which lasts only 15 minutes.
            repository.session.auth = self._twine.auth.authenticator
        return repository

    def read(self, file: Path) -> PackageFile:
        """The file as twine will describe it to the index."""
        with _refusing(f"twine cannot upload {file.name}"):
            return PackageFile.from_filename(str(file), None)

    def send(self, package: PackageFile) -> requests.Response:
        """Make one attempt to upload, with twine's progress bar on a terminal."""
        display = sys.stderr if sys.stderr.isatty() else StringIO()
        with redirect_stdout(display), _refusing(f"cannot upload {package.basefilename}"):
            # twine would repeat a 5xx without asking whether the file arrived.
            return self._repository.upload(package, max_redirects=1)


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except (TwineException, UnicodeError) as error:
        raise Refusal(f"{what}: {error}", rule="upload") from None


def simple_index_of(upload_url: str) -> str:
    """The simple index beside an upload address, as PyPI and most private servers lay it out."""
    base = upload_url.rstrip("/") + "/"
    if base == utils.DEFAULT_REPOSITORY:
        base = base.replace("://upload.", "://")
    return base.removesuffix("legacy/") + "simple/"


def _chosen_repository(settings: Settings) -> tuple[str | None, str | None]:
    """A section of .pypirc and an address: from a flag, else the environment, else the file."""
    ours = {key: settings.origin(key) for key in (REPOSITORY, REPOSITORY_URL)}

    def given(*starts: str) -> tuple[str | None, str | None]:
        section, url = (settings[k] if ours[k].startswith(starts) else None for k in ours)
        return section, url

    twines = os.environ.get("TWINE_REPOSITORY"), os.environ.get("TWINE_REPOSITORY_URL")
    choices = [given("--"), given("WHEELGATE_"), twines, given("pyproject.toml")]
    return next(filter(any, choices), (None, None))


def _twine_settings(section: str, url: str | None, may_prompt: bool) -> TwineSettings:
    if url and (described := _section_for(url, section)):
        section, url = described, None
    has_terminal = sys.stdin is not None and sys.stdin.isatty()
    forbidden = utils.EnvironmentFlag.bool_from_env(os.environ.get("TWINE_NON_INTERACTIVE"))
    chosen = TwineSettings(
        repository_name=section,
        repository_url=url,
        username=os.environ.get("TWINE_USERNAME") or None,
        password=os.environ.get("TWINE_PASSWORD") or None,
        cacert=os.environ.get("TWINE_CERT") or None,
        non_interactive=forbidden or not (may_prompt and has_terminal),
        disable_progress_bar=not sys.stderr.isatty(),
    )
    chosen.check_repository_url()
    return chosen


def _section_for(url: str, preferred: str) -> str | None:
    """The section of .pypirc that has this address. twine alone would ignore its credentials."""
    with suppress(TwineException, OSError, UnicodeError, configparser.Error):
        sections = utils.get_config(utils.DEFAULT_CONFIG_FILE)
        for name in sorted(sections, key=lambda each: each != preferred):
            if (sections[name].get("repository") or "").rstrip("/") == url.rstrip("/"):
                return name
    return None
