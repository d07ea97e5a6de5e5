# SPDX-License-Identifier: Apache-2.0
"""`publish` uploads only what comes from the tag's tree."""

import hashlib
from functools import partial

import pytest

from support.cli import wheelgate
from support.projects import BACKENDS, project, versioned_by_git, with_own_backend
from support.repos import commit, git, write
from support.wheels import make_sdist, make_wheel, package
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.publishing.provenance import Provenance, trace

pytestmark = pytest.mark.slow
WHEEL = "demo-1.0-py3-none-any.whl"


@pytest.fixture
def root(tmp_path, wheelhouse):
    wheelhouse.add("flit_core")
    return tmp_path / "demo"


@pytest.fixture
def publish(index, root):
    return partial(wheelgate, "publish", "--repository-url", index.url, "--format=json", cwd=root)


def tag(root, files):
    commit(root, files)
    git(root, "tag", "v1.0")


def build(root, *options):
    result = wheelgate("build", *options, cwd=root)
    assert result.status == 0, result.output


def differences(result):
    errors = [each for each in result.json["findings"] if each["severity"] == "error"]
    assert {each["rule"] for each in errors} == {"tag-content"}
    return {line for each in errors for line in each["message"].splitlines()[1:]}


def traced(root, *files):
    return trace(files, Settings(Project.at(root)))


def test_edits_new_files_and_deletions_are_named_and_nothing_leaves(root, publish, index):
    tag(root, {**project(), "demo/a.py": "", "demo/gone.txt": ""})
    edits = {"demo/a.py": "edited = 1\n", "demo/new.py": "", "demo/gone.txt": None}
    write(root, {**edits, **project(extra='dependencies = ["six"]')})
    build(root)
    git(root, "reset", "-q", "--hard")
    git(root, "clean", "-qf", "demo")
    assert differences(publish()) == {
        "demo/a.py has other content",
        "demo/new.py is not in the commit",
        "demo/gone.txt is missing",
        "pyproject.toml has other content",
        "the metadata differs in its requirements",
    }
    assert index.requests == []


@pytest.mark.integration
def test_a_wheel_alone_gives_away_an_earlier_commit_by_its_metadata(root, publish):
    commit(root, project())
    build(root)
    tag(root, project(extra='scripts.demo = "demo:main"'))
    result = publish("--dry-run", f"dist/{WHEEL}")
    assert differences(result) == {"the metadata differs in its entry points"}


@pytest.mark.integration
def test_a_nightly_answers_to_head(root, publish):
    tag(root, project())
    build(root, "--nightly", "--nightly-name", "Demo_Edge")
    assert publish("--dry-run").status == 0
    commit(root, {"demo/__init__.py": '__version__ = "1.0"\nlater = 1\n'})
    assert differences(publish()) == {"demo/__init__.py has other content"}


def test_a_generated_file_is_made_again_without_credentials(root, monkeypatch):
    generate = "open('demo.py', 'a').write('# ' + repr([os.getenv(n) for n in ('A_TOKEN', 'B')]))"
    monkeypatch.setenv("B", "plain")
    tag(root, with_own_backend(before_wheel=generate))
    build(root)
    monkeypatch.setenv("A_TOKEN", "secret")
    assert traced(root, root / "dist" / WHEEL) == [Provenance(WHEEL)]
    monkeypatch.setenv("B", "other")
    assert traced(root, root / "dist" / WHEEL)[0].changed == ["demo.py"]


def test_another_runners_files_are_judged_by_content_with_nothing_built(root, tmp_path):
    weights = b"\0weights"
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 8\n"
    sources = {"src/demo/__init__.py": "a = 1\n", "bin/run": "#!/usr/bin/env python\nrun()\n"}
    tracked = {
        **sources,
        "src/demo/weights.bin": pointer % hashlib.sha256(weights).hexdigest(),
        "setup.cfg": "[metadata]\n# A comment\nname=demo\n",
        ".gitignore": "src/demo/_version.py\n",
    }
    tag(root, tracked)
    patch = '"""""" # start delvewheel patch\r\nadd_dlls()\r\n# end delvewheel patch\r\n\r\n'
    in_wheel = {
        "demo/__init__.py": patch + "a = 1\r\n",
        "demo/weights.bin": weights,
        "demo/_version.py": "generated",
        "demo/_speed.pyd": "MZ",
        "demo-1.0.data/scripts/run": "#!python\nrun()\n",
    }
    rewritten = "[metadata]\nname = demo\n\n[egg_info]\ntag_date = 0\n"
    in_sdist = {**sources, "setup.cfg": rewritten, "src/demo/weights.bin": weights}
    wheel = make_wheel(tmp_path, in_wheel, tag="cp39-abi3-win_amd64")
    sdist = make_sdist(tmp_path, {**in_sdist, "demo/__init__.py": None, "pyproject.toml": None})
    assert traced(root, wheel, sdist) == [
        Provenance(wheel.name, ignored=["demo/_version.py"], compiled=["demo/_speed.pyd"]),
        Provenance(sdist.name),
    ]


def test_only_the_tags_own_ignore_files_count(root, tmp_path):
    tag(root, {**package(), "setup.py": "exit('cannot build')"})
    write(root, {".git/info/exclude": "a.py\n", ".gitignore": "b.py\n"})
    (result,) = traced(root, make_wheel(tmp_path, {"demo/a.py": "", "demo/b.py": ""}))
    assert result.added == ["demo/a.py", "demo/b.py"]
    assert result.build_failure


def test_an_ignored_file_that_another_tool_packed_from_this_tree_is_pointed_out(root, tmp_path):
    tag(root, {**package(), "setup.py": "", ".gitignore": "local.py\n_version.py\n"})
    write(root, {"demo/local.py": ""})
    packed = {"demo/local.py": "", "demo/_version.py": "", "pyproject.toml": None}
    (result,) = traced(root, make_sdist(tmp_path, packed))
    assert (result.ignored, result.private) == (
        ["demo/_version.py", "demo/local.py"],
        ["demo/local.py"],
    )


REMAPPED = {
    "setup.py": "from setuptools import setup\n"
    "setup(name='demo', version='1.0', packages=['demo'], package_dir={'demo': 'code'})",
    "code/__init__.py": "",
}


@pytest.mark.integration
@pytest.mark.parametrize(
    ("files", "module"),
    [
        *((project(name), "demo") for name in BACKENDS),
        (versioned_by_git("setuptools"), "demo"),
        (versioned_by_git("hatchling"), "demo"),
        (REMAPPED, "code"),
    ],
)
def test_each_backends_clean_build_passes_until_the_tag_moves(
    root, publish, wheelhouse, files, module
):
    wheelhouse.add(*(name for name, _ in BACKENDS.values()), "setuptools-scm", "hatch-vcs")
    tag(root, {**files, f"{module}/a.py": "a = 1\n"})
    build(root)
    clean = publish("--dry-run")
    assert (clean.status, "tag-content" in clean.rules) == (0, False)
    commit(root, {f"{module}/a.py": "a = 2\n"})
    git(root, "tag", "-f", "v1.0")
    assert "demo/a.py has other content" in differences(publish(f"dist/{WHEEL}"))
