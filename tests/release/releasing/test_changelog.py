# SPDX-License-Identifier: Apache-2.0
"""Where a release's section goes in a changelog, and what it looks like."""

from datetime import date

import pytest
from packaging.version import Version

from support.repos import write
from wheelgate.errors import Refusal
from wheelgate.releasing.changelog.document import Changelog, locate
from wheelgate.releasing.markup import Entry
from wheelgate.releasing.notes import Notes

TITLE, BODY = "## 1.1 (2026-01-31)\n\n", "### Fixes\n\n- x (abc)\n"
NEW = TITLE + BODY


def released(tmp_path, before, name="CHANGELOG.md"):
    path = write(tmp_path, {name: before}) / name
    assert not Changelog(path).has_section(Version("1.1"))
    notes = Notes({"Fixes": [Entry("x", "abc")]}, [])
    Changelog(path, [Version("1.0")]).add(Version("1.1"), date(2026, 1, 31), notes)
    assert Changelog(path).has_section(Version("1.1"))
    return path.read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"# Changelog\n\n{NEW}"),
        ("# News\n\nIntro.", f"# News\n\nIntro.\n\n{NEW}"),
        ("# Moving to 0.9\n\n## 1.0\n", f"# Moving to 0.9\n\n## 1.1\n\n{BODY}\n## 1.0\n"),
        ("```\n## 1.1\n```\n## v1.0\n", f"```\n## 1.1\n```\n## v1.1\n\n{BODY}\n## v1.0\n"),
        ("# News\n\n## First\n\nOld\n", f"# News\n\n{NEW}\n## First\n\nOld\n"),
        ("## 0.9\n\n## 1.0\n\n* a\n", "## 0.9\n\n## 1.0\n\n* a\n\n## 1.1\n\n* x (abc)\n"),
        (
            "\ufeff## 1.0\r\n\n",
            "\ufeff" + f"## 1.1\n\n{BODY}\n".replace("\n", "\r\n") + "## 1.0\r\n\n",
        ),
    ],
)
def test_the_section_goes_next_to_the_last_release(tmp_path, before, after):
    assert released(tmp_path, before) == after


@pytest.mark.parametrize(
    ("name", "last", "new"),
    [
        ("a.md", "## 2025-03-04 - 1.0", "## 2026-01-31 - 1.1"),
        ("a.md", "### v1.0 (6th December, 2024) Codename", "### v1.1 (31st January, 2026)"),
        ("a.md", "**1.0** - Mar 4, 2025", "**1.1** - Jan 31, 2026"),
        (
            "a.md",
            "## [1.0](https://a/compare/v0.9...v1.0)",
            "## [1.1](https://a/compare/v1.0...v1.1)",
        ),
        ("a.md", "Version 1.0\n---", "Version 1.1\n-----------"),
        ("a.rst", "1.0 (25.03.2025)\n****************", "1.1 (31.01.2026)\n****************"),
        ("a.rst", ".. _v1-0:\n\n====\nv1.0\n====", ".. _v1-1:\n\n====\nv1.1\n===="),
        ("a.rst", "1.0\n---\n\nReleased 2025-03-04", "1.1\n---\n\nReleased 2026-01-31"),
        ("a.txt", "Version 1.0 released 2025-03-04", "Version 1.1 released 2026-01-31"),
        ("NEWS", "demo 1.0:", "demo 1.1:"),
    ],
)
def test_the_section_copies_the_last_ones_heading_and_bullets(tmp_path, name, last, new):
    before = f"{last}\n\n*   Old\n"
    assert released(tmp_path, before, name) == f"{new}\n\n*   x (abc)\n\n{before}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("## Unreleased\n\n- mine\n\n## 1.0\n", "## 1.1\n\n- mine\n- x (abc)\n\n## 1.0\n"),
        (
            "Log\n===\n\ndev\n---\n\n- mine\n\n1.0\n---\n",
            "Log\n===\n\n1.1\n---\n\n- mine\n- x (abc)\n\n1.0\n---\n",
        ),
        ("# Log\n\n## Unreleased\n", f"# Log\n\n{NEW}"),
        ("## 1.0.1 (unreleased)\n\n## 1.0\n", f"## 1.1\n\n{BODY}\n## 1.0\n"),
        (
            "## 2.0\n\nUnreleased\n\n## 1.1\n\nUnreleased\n\n- mine\n\n"
            "## 1.0\n\nReleased 2025-03-04\n",
            "## 2.0\n\nUnreleased\n\n## 1.1\n\nReleased 2026-01-31\n\n- mine\n\n"
            "## 1.0\n\nReleased 2025-03-04\n",
        ),
        (
            "## [Unreleased]\n\n### Fixed\n\n- mine\n\n### Added\n\n- y\n\n## [1.0]\n\n"
            "[Unreleased]: a/compare/v1.0...HEAD\n[1.0]: a/compare/v0.9...v1.0\n",
            "## [1.1]\n\n### Fixed\n\n- mine\n- x (abc)\n\n### Added\n\n- y\n\n## [1.0]\n\n"
            "[1.1]: a/compare/v1.0...v1.1\n[1.0]: a/compare/v0.9...v1.0\n",
        ),
    ],
)
def test_the_unreleased_section_becomes_the_releases(tmp_path, before, after):
    assert released(tmp_path, before) == after


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_a_file_that_is_not_utf8_is_found_and_refused(tmp_path, encoding):
    write(tmp_path, {"NEWS.txt": "Version 1.0\n\n- Zoë\n".encode(encoding)})
    with pytest.raises(Refusal, match=r"NEWS\.txt is not UTF-8"):
        Changelog(locate(tmp_path, None))


def test_the_changelog_with_the_newest_release_is_found(tmp_path):
    decoys = {"RELEASE.md": "# How to release\n", "docs/changes.rst": ".. include:: ../NEWS\n"}
    write(tmp_path, decoys)
    assert locate(tmp_path, None) == tmp_path / "CHANGELOG.md"
    for name, text in [
        ("CHANGES.rst", ""),
        ("History.md", "## 0.1"),
        ("docs/news.rst", "1.0\n---"),
    ]:
        write(tmp_path, {name: text})
        assert locate(tmp_path, None) == tmp_path / name
