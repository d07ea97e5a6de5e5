# SPDX-License-Identifier: Apache-2.0
"""Where a release's section goes in a changelog."""

from datetime import date

import pytest
from packaging.version import Version

from support.repos import write
from wheelgate.errors import Refusal
from wheelgate.releasing import changelog
from wheelgate.releasing.notes import Notes

TITLE, BODY = "## 1.1 (2026-01-31)\n\n", "### Fixes\n\n- x\n"
NEW = TITLE + BODY


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"# Changelog\n\n{NEW}"),
        ("# News\n\nIntro.", f"# News\n\nIntro.\n\n{NEW}"),
        ("# News\n\n## [1.0] - 2025\n\nOld\n", f"# News\n\n{NEW}\n## [1.0] - 2025\n\nOld\n"),
        ("Version 1.0\n---\n", f"{NEW}\nVersion 1.0\n---\n"),
        ("```\n## 1.1\n```\n## v1.0\n", f"```\n## 1.1\n```\n\n{NEW}\n## v1.0\n"),
        (
            "## Unreleased\n\n- mine\n\n## 1.0\n",
            f"## Unreleased\n\n{TITLE}- mine\n\n{BODY}\n## 1.0\n",
        ),
        ("\ufeff## 1.0\r\n", "\ufeff" + f"{NEW}\n## 1.0\n".replace("\n", "\r\n")),
    ],
)
def test_the_section_goes_above_the_last_release(tmp_path, before, after):
    path = write(tmp_path, {"CHANGELOG.md": before}) / "CHANGELOG.md"
    assert not changelog.has_section(path, Version("1.1"))
    changelog.add(path, Version("1.1"), date(2026, 1, 31), Notes({"Fixes": ["x"]}, []))
    assert path.read_bytes().decode() == after
    assert changelog.has_section(path, Version("1.1"))


def test_the_existing_changelog_is_found_and_must_be_markdown(tmp_path):
    write(tmp_path, {"RELEASE.md": "# How to release\n"})
    assert changelog.locate(tmp_path, None).name == "CHANGELOG.md"
    write(tmp_path, {"CHANGES.rst": ""})
    with pytest.raises(Refusal, match="not Markdown"):
        changelog.locate(tmp_path, None)
    write(tmp_path, {"History.md": ""})
    assert changelog.locate(tmp_path, None).name == "History.md"
