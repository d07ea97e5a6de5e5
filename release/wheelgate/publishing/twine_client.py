# SPDX-License-Identifier: Apache-2.0
"""The only module that imports twine, which finds the credentials and sends the bytes.

twine's command line cannot make a single attempt or show the server's reply, so this uses its
Python modules. They are not a public interface, which is why pyproject.toml caps twine's version.
"""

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

import packaging.metadata
import requests

from wheelgate.errors import Refusal, UsageError
from wheelgate.host import joblog
from wheelgate.net import http


@contextmanager
def _protecting_packaging() -> Iterator[None]:
    """As it loads, twine 6 replaces packaging's list of metadata versions with a stale one.

    Both twine and the gate would then refuse what current backends write, so the list is put back.
    """
    before = dict(vars(packaging.metadata))
    yield
    vars(packaging.metadata).update(before)


with _protecting_packaging():
    from twine import utils
    from twine.exceptions import NonInteractive, TwineException
    from twine.package import PackageFile
    from twine.repository import Repository
    from twine.settings import Settings

Package = PackageFile

_CREDENTIALS_HINT = (
    "set TWINE_USERNAME and TWINE_PASSWORD, or use ~/.pypirc or the keyring; "
    "trusted publishing needs `id-token: write`"
)


class _ToJobLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        joblog.record("twine", ok=True, output=record.getMessage())


# Left alone, twine's warnings and the keyring's tracebacks would reach the terminal unredacted.
logging.getLogger("twine").addHandler(_ToJobLog())


def pypi_upload_urls() -> tuple[str, str]:
    """The upload addresses of PyPI and of TestPyPI."""
    return utils.DEFAULT_REPOSITORY, utils.TEST_REPOSITORY


class TwineClient:
    """twine, set up for a section of .pypirc or for an address. Making one dials nothing."""

    def __init__(self, section: str, url: str | None, *, timeout: float, may_prompt: bool) -> None:
        self._timeout = timeout
        try:
            self._settings = _settings(section, url, may_prompt)
        except (TwineException, KeyError, UnicodeError) as error:
            raise UsageError(f"cannot use this repository: {error}") from None
        http.conceal(self._settings.repository_config.get("password"))
        self.url = str(self._settings.repository_config["repository"])

    def new_session(self) -> requests.Session:
        """A session with the repository's certificates, and without its credentials."""
        session = http.with_timeout(requests.Session(), self._timeout)
        session.verify = self._settings.cacert or True
        session.cert = self._settings.client_cert
        return session

    def credentials(self) -> tuple[str, str] | None:
        """The user name and password; None where a client certificate stands for them.

        This may prompt, or ask PyPI for a trusted publisher's token. twine does either only once.
        """
        try:
            with redirect_stdout(sys.stderr):
                username, password = self._settings.username, self._settings.password
        except (NonInteractive, EOFError):
            message = f"no credentials for {self.url}, and no terminal to ask for them"
            raise Refusal(message, hint=_CREDENTIALS_HINT, rule="credentials") from None
        except TwineException as error:
            raise Refusal(str(error), hint=_CREDENTIALS_HINT, rule="credentials") from None
        http.conceal(password)
        if any(ord(character) > 0xFF for character in f"{username}{password}"):
            message = "the user name or password has a character that twine cannot send"
            raise Refusal(message, hint="use a token, or Latin-1 only", rule="credentials")
        return (username or "", password or "") if username or password else None

    def read(self, file: Path) -> Package:
        """The file as twine will describe it to the index."""
        with _refusing(f"twine cannot upload {file.name}"):
            return PackageFile.from_filename(str(file), None)

    def send(self, package: Package) -> requests.Response:
        """Make one attempt to upload, with twine's progress bar on a terminal."""
        display = sys.stderr if sys.stderr.isatty() else StringIO()
        with redirect_stdout(display), _refusing(f"cannot upload {package.basefilename}"):
            # twine would repeat a 5xx without asking whether the file arrived.
            return self._repository.upload(package, max_redirects=1)

    @cached_property
    def _repository(self) -> Repository:
        repository = self._settings.create_repository()
        http.with_timeout(repository.session, self._timeout)
        if self._settings.auth.is_pypi():
            # This renews a trusted publisher's token, which lasts only 15 minutes.
            repository.session.auth = self._settings.auth.authenticator
        return repository


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except (TwineException, UnicodeError) as error:
        raise Refusal(f"{what}: {error}", rule="upload") from None


def _settings(section: str, url: str | None, may_prompt: bool) -> Settings:
    if url and (described := _section_for(url, section)):
        section, url = described, None
    has_terminal = sys.stdin is not None and sys.stdin.isatty()
    forbidden = utils.EnvironmentFlag.bool_from_env(os.environ.get("TWINE_NON_INTERACTIVE"))
    chosen = Settings(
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
