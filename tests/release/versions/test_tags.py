# SPDX-License-Identifier: Apache-2.0
"""Which tag is the last release, and how the next one is spelled."""

import pytest

from support.repos import commit, git
from wheelgate.building.nightly import released_versions
from wheelgate.config.project import Project
from wheelgate.git.runner import Git
from wheelgate.versions.tags import USUAL_TAG, Tags, habitual_pattern

pytestmark = pytest.mark.slow


def history(root, *names):
    commit(root, {"pyproject.toml": '[project]\nname = "demo"\n'})
    for name in names:
        commit(root, {}, name)
        git(root, "tag", "-am", name, name)
    return Tags(Git(root), USUAL_TAG)


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (["20260131"], "v{version}"),
        (["v1.0", "1.1"], "{version}"),
        (["2.0b0", "v1.1"], "v{version}"),
        (["demo-v1.0", "other-1.0"], "demo-v{version}"),
    ],
)
def test_the_next_tag_is_spelled_like_the_last(tmp_path, names, pattern):
    history(tmp_path, *names)
    assert habitual_pattern(Project.at(tmp_path)) == pattern


def test_the_last_release_is_neither_an_abandoned_beta_nor_a_merged_backport(tmp_path):
    tags = history(tmp_path, "v3.0b0", "v1.0", "v2.0")
    git(tmp_path, "switch", "-qc", "stable", "v1.0")
    history(tmp_path, "v1.0.1")
    git(tmp_path, "switch", "-q", "main")
    git(tmp_path, "merge", "-q", "--no-edit", "stable")
    assert tags.last(tags.behind_head()).name == "v2.0"
    assert str(max(released_versions(tags))) == "2.0"
