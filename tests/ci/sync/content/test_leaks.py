# SPDX-License-Identifier: Apache-2.0
"""What is rewritten or refused in one file, name or message."""

import bz2
import gzip
import io
import lzma
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import pytest

from wheelgate.git.objects import SYMLINK
from wheelgate_ci.sync import config
from wheelgate_ci.sync.content import archives, blocks, leaks, scrub

SETTINGS = {
    "internal": {"url": "ssh://git@git.acme.example:2222/eng/mono.git", "path": "demo"},
    "public": {"url": "https://forge.example/acme/demo.git"},
    "exclude": ["private/"],
    "replace": [
        {"internal": "bluebird", "public": "demo"},
        {"internal": "acme.base", "public": "base", "paths": ["*.py"]},
    ],
    "forbid": ["top secret", "Zürich", "机密"],
    "authors": {
        "dev@acme.example": "Dev <dev@example.org>",
        "ann@example.org": "A <ann@example.org>",
    },
    "allow": [{"path": "tests/certs/", "reason": "made for the tests"}],
}
CONFIG = config.parse(SETTINGS, Path())
KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "FAKE" * 16 + "\n"
SECRET = b"this is top secret, " * 9


def found(path, content, mode="100644"):
    data = content.encode() if isinstance(content, str) else content
    return leaks.in_file(CONFIG, path, mode, scrub.file(CONFIG, path, mode, data))


def rules(*file):
    return [leak.rule for leak in found(*file) if not leak.is_unread]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "# BEGIN_INTERNAL\nx\n# END_INTERNAL",
        "<!--begin-internal-->",
        "x = 1  # Begin Internal",
        "// BEGIN \t INTERNAL only",
        "# BEGIN\N{EN DASH}INTERNAL",
        "__END_INTERNAL__",
        "# INTERNAL-BEGIN",
        "here we begin internal code\nx\nhere we end internal code",
    ],
)
def test_a_near_miss_of_a_marker_is_refused(text):
    assert rules("a.py", text) == rules("a.py", text.encode("utf-16")) == ["marker-spelling"]
    assert [leak.rule for leak in leaks.in_text(CONFIG, "message", text.encode())] == [
        "marker-spelling"
    ]


@pytest.mark.parametrize(
    "text",
    [
        "backend-internal, BACKEND-INTERNAL and the front-end internal API",
        "append_internal(x); end_internal_loop(); BEGIN_INTERNAL_NAMESPACE",
        "at the end internally",
        "Tomorrow we begin internal testing.",
        "# BEGIN-INTERNAL\n# begin_internal\n# END-INTERNAL\nx",
    ],
)
def test_other_words_are_no_marker(text):
    assert rules("a.py", text) == []


def test_a_longer_word_does_not_end_a_block():
    assert blocks.strip(b"BEGIN-INTERNAL\nBACKEND-INTERNAL\nx\nEND-INTERNAL\ny") == b"y"


@pytest.mark.parametrize(
    ("internal", "public"),
    [
        ("Move bluebird.io to acme.base", "Move demo.io to base"),
        ("Bluebird: drop BLUEBIRD_V1 and myBluebirdPool", "demo: drop demo_V1 and mydemoPool"),
        ("Fix\n\n    Author: D E <DEV@acme.example>", "Fix\n\n    Author: Dev <dev@example.org>"),
        ("Ask D (dev@acme.example).", "Ask D (dev@example.org)."),
        ("Ask webdev@acme.example", "Ask webdev@acme.example"),
        ("Merge branch 'a' of git.acme.example:eng/mono into b", "Merge branch 'a' into b"),
        ("Merge a\n\n# Conflicts:\n#\tpayroll/a\n#\tdemo/b\n", "Merge a"),
        (f"Pick\n\nGitOrigin-Settings: {'a' * 32}", "Pick"),
    ],
)
def test_a_message_is_rewritten(internal, public):
    assert scrub.message(CONFIG, internal.encode()).decode() == public


@pytest.mark.parametrize(
    ("rule", "path", "content"),
    [
        ("replaced-text", "bluebird/a.txt", ""),
        ("replaced-text", "docs/Bluebird.md", ""),
        ("replaced-text", "acme.base.md", ""),
        ("replaced-text", "a.py", "BLUEBIRD_HOME = 1"),
        ("replaced-text", "a.py", "import acme.base".encode("utf-16")),
        ("replaced-text", "a.png", b"\x89PNG\0bluebird"),
        ("mapped-address", "AUTHORS", "Dev <Dev@Acme.Example>"),
        ("internal-address", "setup.cfg", "url = https://git.acme.example/eng/mono"),
        ("internal-address", ".gitmodules", "[submodule]\npath = a\nurl = git@git.acme.example:a"),
        ("credentials", "tests/id_rsa", KEY),
        ("credentials", "deploy.py", f'KEY = """{KEY}"""'),
        ("credentials", ".env", "DATABASE_URL=postgres://app:hunter2@db/app"),
        ("credentials", "app/.ENV", "TOKEN=abc\r\n".encode("utf-16")),
        ("settings-file", "any.name", "internal:\n  url: a\npublic: {url: b}\n"),
        ("settings-file", "a.json", '{"public": {"url": "b"}, "internal": {"url": "a"}}'),
        ("forbidden-text", unicodedata.normalize("NFD", "Zürich.txt"), ""),
        ("forbidden-text", "a.doc", b"\xd0\xcf\0" + "机密".encode("utf-16-le")),
    ],
)
def test_what_cannot_be_rewritten_is_refused(rule, path, content):
    assert rules(path, content) == [rule]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.py", "import bluebird, acme.base"),
        ("a.md", "The rule for acme.base is for Python files. Bluebirds sing."),
        ("AUTHORS", "ann@example.org"),
        ("a.md", "https://git.acme.example/eng/mono-docs"),
        ("tests/certs/server.key", KEY),
        (".env.example", "TOKEN=abc"),
        ("a.yaml", "internal: true\npublic: {url: b}"),
    ],
)
def test_what_is_harmless_or_allowed_leaves(path, content):
    assert found(path, content) == []


def test_allowing_one_rule_allows_no_other():
    assert rules("tests/certs/server.key", KEY + "top secret") == ["forbidden-text"]


@pytest.mark.parametrize("target", ["../private", "../private/plan.txt"])
def test_a_link_does_not_name_an_excluded_file(target):
    assert rules("docs/link", target, SYMLINK) == ["outside-link"]


@pytest.mark.parametrize(
    ("rule", "place", "make"),
    [
        ("forbidden-text", "f!a.txt", lambda: zipped({"a.txt": SECRET})),
        ("forbidden-text", "f!a.txt", lambda: b"#!/bin/sh\n" + zipped({"a.txt": SECRET})),
        ("forbidden-text", "f!f", lambda: gzip.compress(b"a") + gzip.compress(SECRET) + b"junk"),
        ("forbidden-text", "f!f", lambda: bz2.compress(SECRET)),
        ("forbidden-text", "f!f", lambda: lzma.compress(SECRET)),
        ("forbidden-text", "f!f!a.whl!b", lambda: tarred({"a.whl": zipped({"b": SECRET})})),
        ("forbidden-text", "f!f!top secret", lambda: tarred({"top secret": b""})),
        ("forbidden-text", "f!d", lambda: zipped({"d": "<?xml?><t>top se</t><t>cr&#101;t</t>"})),
        ("internal-block", "f!a.py", lambda: zipped({"a.py": "BEGIN-INTERNAL\n" * 9})),
        ("credentials", "f!f!app/.env", lambda: tarred({"app/.env": b"TOKEN=abc"})),
    ],
)
def test_archives_are_searched(rule, place, make):
    (leak,) = found("f", make())
    assert (leak.rule, leak.is_unread) == (rule, False)
    assert f"{place} holds" in leak.message


def encrypted():
    data = bytearray(zipped({"a": SECRET}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def nested(depth):
    return gzip.compress(nested(depth - 1) if depth else SECRET)


@pytest.mark.parametrize(
    ("reason", "make"),
    [
        ("encrypted", encrypted),
        ("cannot be unpacked", lambda: zipped({"a": SECRET})[:40]),
        ("compression method", lambda: zipped({"a": SECRET}, zipfile.ZIP_BZIP2)),
        ("7z format", lambda: b"7z\xbc\xaf\x27\x1c\0"),
        ("inside 6 other archives", lambda: nested(archives.MAX_DEPTH)),
        ("only its first 1K", lambda: gzip.compress(b"a" * 2000)),
        ("more than 8 files", lambda: zipped({str(number): "" for number in range(9)})),
        ("or 4K", lambda: zipped({str(number): "a" * 1000 for number in range(6)})),
    ],
)
def test_what_cannot_be_searched_is_listed(monkeypatch, reason, make):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 8)
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 1024)
    monkeypatch.setattr(archives, "MAX_TOTAL_BYTES", 4096)
    (leak,) = found("f", make())
    assert leak.is_unread
    assert reason in leak.message


def test_an_author_with_a_replaced_word_is_refused_until_mapped():
    identity = b"Bluebird Team <team@example.org>"
    assert [leak.rule for leak in leaks.in_identity(CONFIG, "a", identity)] == ["replaced-text"]
    mapped = config.parse({**SETTINGS, "authors": {"team@example.org": identity.decode()}}, Path())
    assert leaks.in_identity(mapped, "a", identity) == []


def test_only_text_that_the_rules_leave_standing_is_public():
    chain = [("a1", "b2"), ("b2", "c3"), ("d4", "d4-oss")]
    replace = [{"internal": internal, "public": public} for internal, public in chain]
    chained = config.parse({**SETTINGS, "replace": replace}, Path())
    refused = [name for name in ("a1", "b2", "c3", "d4") if leaks.in_file(chained, name, "", b"")]
    assert refused == ["a1", "b2"]
