# SPDX-License-Identifier: Apache-2.0
"""Finds the forge from the variables that Actions sets, or from flags."""

from __future__ import annotations

import argparse
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from wheelgate.errors import UsageError

if TYPE_CHECKING:
    from wheelgate_ci.forge.client import Forge

_URL = r"https?://[^\s?#]+"
_REPOSITORY = r"(?a)[\w-][\w.-]*/(?!\.+$)[\w.-]+"


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the forge")
    group.add_argument("--api-url", metavar="URL", help="its API (default: $GITHUB_API_URL)")
    group.add_argument(
        "--repository", metavar="OWNER/NAME", help="the repository (default: $GITHUB_REPOSITORY)"
    )
    group.add_argument(
        "--token-file",
        metavar="FILE",
        type=Path,
        help="a file that holds the token (default: the value of $GITHUB_TOKEN)",
    )
    group.add_argument(
        "--forge",
        choices=["github", "gitea"],
        help="its kind (default: gitea if the API's address ends in /api/v1)",
    )


def connect(args: argparse.Namespace) -> Forge:
    """The client for the flags of `add_flags`. It makes no request yet."""
    # requests is slow to import, and `--help` and the commands that need no forge do without it.
    from wheelgate_ci.forge.gitea import Gitea
    from wheelgate_ci.forge.github import GitHub

    # No default address: a token for one server is never sent to another by omission.
    url = _given(
        args.api_url, "--api-url", "GITHUB_API_URL", _URL, "https://api.github.com"
    ).rstrip("/")
    repository = _given(
        args.repository, "--repository", "GITHUB_REPOSITORY", _REPOSITORY, "acme/demo"
    )
    kind = args.forge or ("gitea" if url.endswith("/api/v1") else "github")
    client = Gitea if kind == "gitea" else GitHub
    return client(url, repository, _token(args.token_file))


def _given(value: str | None, flag: str, variable: str, form: str, example: str) -> str:
    text = (value or os.environ.get(variable, "")).strip()
    hint = f"set {variable} or pass {flag}, as in {example}"
    if not text:
        raise UsageError(f"{variable} is not set", hint=hint)
    if not re.fullmatch(form, text):
        raise UsageError(f"{flag if value else variable} cannot be {text!r}", hint=hint)
    return text


def _token(file: Path | None) -> str:
    try:
        text = file.read_text("utf-8-sig", "replace") if file else os.getenv("GITHUB_TOKEN", "")
    except OSError as error:
        raise UsageError(f"cannot read --token-file {file}: {error.strerror}") from None
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise UsageError(
            f"{file or 'GITHUB_TOKEN'} holds no token",
            hint="set GITHUB_TOKEN or pass --token-file; a token is one word of ASCII",
        )
    return text.strip()
