# SPDX-License-Identifier: Apache-2.0
"""Licence headers."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from wheelgate.report.rules import Problem
from wheelgate_ci.sanity.checkout import Checkout, NotApplicable
from wheelgate_ci.sanity.registry import check, itself
from wheelgate_ci.sanity.settings import HEADER

# What has to stay at the very start of a file: a byte order mark, `#!`, and a coding line.
_PREAMBLE = re.compile(rb"(?:\xef\xbb\xbf)?(?:#!.*\n?)?(?:#.*coding[:=].*\n?)?")
_LEADING_COMMENTS = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*#.*)*")
_SCRIPT = re.compile(rb"#!.*\b(?:python[\d.]*|(?:ba|z)?sh)\b")


def _header_lines(checkout: Checkout) -> list[bytes]:
    header = checkout.settings[HEADER]
    if header is None:
        raise NotApplicable("sanity.header is not set")
    return [line.lstrip("# ").rstrip().encode() for line in header.strip().splitlines()]


def _lacking(checkout: Checkout) -> Iterator[tuple[str, bytes]]:
    wanted = _header_lines(checkout)
    for name in checkout.under_review("*"):
        path = checkout.root / name
        if path.suffix not in ("", ".py", ".pyi", ".pyx", ".sh"):
            continue
        content = path.read_bytes()
        is_source = content.removeprefix(codecs.BOM_UTF8).strip() and (
            path.suffix or _SCRIPT.match(content)
        )
        if is_source and not all(line in _start(_LEADING_COMMENTS, content) for line in wanted):
            yield name, content


def _start(pattern: re.Pattern[bytes], content: bytes) -> bytes:
    found = pattern.match(content)
    return found[0] if found else b""


def _add_headers(checkout: Checkout) -> None:
    for name, content in _lacking(checkout):
        newline = b"\r\n" if b"\r\n" in content else b"\n"
        header = b"".join((b"# " + line).rstrip() + newline for line in _header_lines(checkout))
        preamble = _start(_PREAMBLE, content)
        if preamble == content and not content.endswith(b"\n"):
            header = newline + header
        (checkout.root / name).write_bytes(preamble + header + content[len(preamble) :])


@check("license-header", itself, fix=_add_headers)
def license_header(checkout: Checkout) -> Iterator[Problem]:
    """Each Python file and shell script starts with the comment in `sanity.header`.

    Empty files need none. `--fix` adds it, below a `#!` or coding line.
    """
    for name, _ in _lacking(checkout):
        yield Problem("no licence header", name, 1, hint="run `wheelgate sanity --fix`")
