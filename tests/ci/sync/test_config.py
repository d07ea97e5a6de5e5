# SPDX-License-Identifier: Apache-2.0
import pytest

from support.cli import wheelgate
from wheelgate.errors import UsageError
from wheelgate_ci.sync import config

SIDES = """\
internal: {url: git@git.corp.example:mono.git, branch: 1.10, path: ./third_party/demo/}
public: {url: public.git}
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "sync.yaml").write_bytes(text.encode(encoding))
    return config.load(tmp_path / "sync.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_it_was_meant(tmp_path, encoding):
    text = SIDES + "exclude: [./secret]\nforbid:\n  - 2024\n  - a{1,2}é\nauthors:\ncheck: false\n"
    loaded = load(tmp_path, text.replace("\n", "\r\n"), encoding)
    assert loaded.internal == config.Side("git@git.corp.example:mono.git", "refs/heads/1.10")
    assert loaded.public == config.Side(str(tmp_path.resolve() / "public.git"), "refs/heads/main")
    assert loaded.path == "third_party/demo"
    assert loaded.exclude.covers("secret/key")
    assert [pattern.pattern for pattern in loaded.forbid] == ["2024", "a{1,2}é"]
    assert loaded.check == ("sh", "-ec", "false")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "internal is missing"),
        ("- a", "expected a table"),
        ("a: [", "not valid YAML"),
        ("internal: {url: a}\npublic: {url: ./a}", "same repository"),
        ("internal: {url: a, path: ../b}\npublic: {url: b}", "path: expected a folder"),
        ("internal: {url: a}\npublic: {url: b, branch: 'a:b'}", "public: branch"),
        (SIDES + "exlude: [a]", "did you mean exclude"),
        (SIDES + "exclude: [a]\nexclude: [b]", "exclude is given twice"),
        (SIDES + "exclude: a, b", "expected a list"),
        (SIDES + "exclude:\n  - a/**\n  b/**", "not valid YAML"),
        (SIDES + "exclude:\n  - a/**\n    - b/**", "indent"),
        (SIDES + r"exclude: ['internal\**']", "can match nothing"),
        (SIDES + "exclude: ['*.{key,pem}']", "can match nothing"),
        (SIDES + "exclude: [third_party/demo/secret]", "relative to internal.path"),
        (SIDES + "forbid: ['top\xa0secret']", "line 3 holds a no-break space"),
        (SIDES + "exclude: ['a[b']", "lone"),
        (SIDES + "allow: [{path: a.pem}]", "reason is missing"),
        (SIDES + "allow: [{path: a, reason: b, rule: forbidden-text}]", "expected one of"),
        (SIDES + "forbid: ['(']", "not a regular expression"),
        (SIDES + r'forbid: ["\bcorp"]', "single quotes"),
        (SIDES + "replace: [{internal: a}]", "public is missing"),
        (SIDES + "replace: [{internal: a, public: []}]", "expected text"),
        (SIDES + "replace: [{internal: a, public: b, paths: []}]", "leave it out"),
        (SIDES + r'replace: [{internal: "a\nb", public: c}]', "one line"),
        (SIDES + "authors: {a@corp.example: a@example.org}", "Name <address>"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, named):
    with pytest.raises(UsageError, match=named):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["status", "--config", "missing.yaml"], "cannot read missing.yaml"),
        (["import", "--config", "sync.yaml"], "NUMBER"),
        (["import", "7", "--config", "sync.yaml"], "GITHUB_API_URL"),
        (["import", "--ref", "+a:b", "--config", "sync.yaml"], "--ref"),
        (["export", "--squash", " ", "--config", "sync.yaml"], "needs a message"),
    ],
)
def test_wrong_usage_exits_with_2(tmp_path, args, named):
    load(tmp_path, "internal: {url: a}\npublic: {url: b}")
    result = wheelgate("sync", *args, cwd=tmp_path)
    assert result.status == 2
    assert named in result.stderr
