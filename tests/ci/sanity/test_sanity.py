# SPDX-License-Identifier: Apache-2.0

import pytest

from support.cli import wheelgate
from support.repos import commit, git, write
from wheelgate.config.project import Project
from wheelgate_ci.sanity import environments, sources
from wheelgate_ci.sanity.checks import RULES
from wheelgate_ci.sanity.markdown import Page

CHECKS = [rule.name for rule in RULES]
HEADER = "# SPDX-License-Identifier: MIT\n"
WORKFLOW = "on: push\njobs:\n  a:\n    runs-on: x\n    steps:\n      - run: make\n"
PROJECT = {
    "pyproject.toml": (
        "[tool.mypy]\nstrict = true\n[tool.ruff.lint]\nselect = ['F']\n[tool.wheelgate.sanity]\n"
        "header = 'SPDX-License-Identifier: MIT'\nlayers = ['demo.app', 'demo.core']\n"
        "api-since = 'HEAD'\nfile-size-limit = '2K'\n"
    ),
    "src/demo/__init__.py": "",
    "src/demo/core.py": HEADER + "def area(r: int) -> int:\n    return r\n",
    "src/demo/app.py": HEADER + "from demo import core\n\nA = core.area(1)\n",
    "tests/test_demo.py": HEADER + "def test_untyped(x):\n    assert x\n",
    "README.md": "# Demo\n\n[guide](docs/a%20b.md#use-it-1), [top](#demo), [far](https://x.example)\n",
    "docs/a b.md": "\ufeff# Use `it`!\r\n\r\n# Use it\r\n\r\n[up](../README.md) `[no](link)`\r\n",
    ".github/workflows/own.yml": WORKFLOW,
}
slow = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    commit(tmp_path, PROJECT)
    return tmp_path


def sanity(root, *options, only=CHECKS):
    skip = [f"--skip={','.join(name for name in CHECKS if name not in only)}"]
    return wheelgate("sanity", "--format=json", *skip, *options, cwd=root)


def statuses(result):
    return {each["name"]: each["status"] for each in result.json["checks"]}


def source(text):
    return HEADER + text


@slow
def test_a_sound_project_passes_every_check_and_stays_clean(project):
    result = sanity(project)
    assert result.json["findings"] == []
    assert statuses(result) == {**dict.fromkeys(CHECKS, "passed"), "workflow-drift": "skipped"}
    assert git(project, "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize(
    ("check", "files", "cause"),
    [
        ("license-header", {"tools/run": "#!/bin/sh\necho\n"}, "tools/run"),
        ("license-header", {"a.py": "X = 'SPDX-License-Identifier: MIT'\n"}, "a.py"),
        ("case-collision", {"Docs/other.md": ""}, "Docs and docs"),
        ("case-collision", {"readme.md": ""}, "README.md and readme.md"),
        ("conflict-marker", {"a.txt": "a\r\n" + "<" * 7 + " ours\r\n"}, "a.txt"),
        ("file-size", {"big.bin": bytes(3072)}, "big.bin is 3K, over the limit of 2K"),
        ("markdown-link", {"docs/a b.md": None}, "docs/a b.md"),
        ("markdown-link", {"a.md": "[a](readme.md)"}, "readme.md"),
        ("markdown-link", {"a.md": "[a][b]\n\n[b]: README.md#dem"}, "did you mean demo?"),
        ("markdown-link", {"a.md": "a[^1]\n\n[^1]: [b](gone.md)"}, "to gone.md"),
        ("markdown-link", {"a.md": '<img src="logo.png">'}, "logo.png"),
        ("markdown-link", {"a.md": "[a](x.log)", "x.log": "", ".gitignore": "*.log"}, "x.log"),
        *(
            pytest.param(*case, marks=slow)
            for case in [
                ("lint", {"tests/test_a.py": "import os\n"}, "F401"),
                ("lint", {"pyproject.toml": "[tool.ruff]\nline-length = 'x'"}, "ruff exited"),
                ("format", {"-a.py": "x=1\n"}, "-a.py"),
                ("format", {"a.py": "def (\n"}, "a.py"),
                ("types", {"src/demo/new.py": "def f(x):\n    pass\n"}, "no-untyped-def"),
                ("import-layers", {"src/demo/core.py": "import demo.app\n"}, "must not import"),
                (
                    "import-layers",
                    {"src/demo/core.py": "import demo.x\n", "src/demo/x.py": "import demo.app\n"},
                    "demo.core -> demo.x -> demo.app",
                ),
                ("import-layers", {"src/demo/app.py": None}, "no module of the source"),
                ("import-cycle", {"src/demo/core.py": "def f():\n from . import app"}, "->"),
                ("import-cycle", {"src/a.py": "import b", "src/b.py": "import a"}, "a -> b"),
                (
                    "import-cycle",
                    {"src/demo/x/a.py": "from . import b", "src/demo/x/b.py": "from . import a"},
                    "demo.x.a -> demo.x.b",
                ),
                ("import-cycle", {"src/demo/core.py": "import (\n"}, "grimp exited"),
                ("public-api", {"src/demo/core.py": "def area(size): ..."}, "demo.core.area(r)"),
                ("public-api", {"src/demo/app.py": None}, "demo.app"),
                ("workflow-schema", {".github/workflows/b.yaml": "on: push\njobs: 3"}, "$.jobs"),
                ("workflow-schema", {".github/workflows/b.yml": "on: ["}, "not valid YAML"),
            ]
        ),
    ],
)
def test_each_fault_fails_its_check(project, check, files, cause):
    result = sanity(write(project, files), only=[check])
    assert (result.status, result.rules) == (1, {check})
    assert cause in result.stdout


@slow
def test_a_removed_package_breaks_the_api(project):
    git(project, "mv", "src/demo", "src/renamed")
    assert "demo was removed since HEAD" in sanity(project, only=["public-api"]).stdout


def test_every_check_runs_after_one_fails(project):
    write(project, {"a.md": "[a](b)", "big": bytes(3000), "a.py": "x = 1\n"})
    only = ["markdown-link", "file-size", "license-header", "case-collision"]
    result = sanity(project, only=only)
    assert [statuses(result)[name] for name in only] == ["failed"] * 3 + ["passed"]
    assert {each["rule"] for each in result.json["not_checked"]} == set(CHECKS) - set(only)


def test_a_missing_tool_fails_its_check(project, monkeypatch):
    monkeypatch.setattr(environments, "_our_version", lambda tool: None)
    only = {"lint", "types", "import-cycle", "workflow-schema"}
    assert sanity(project, only=only).rules == only


@slow
def test_fix_mends_headers_lint_and_format_and_keeps_line_ends(project):
    write(project, {"a.py": "\ufeffimport os\r\nx=1\r\n", "b.sh": "#!/bin/sh\necho\n"})
    assert sanity(project, "--fix", only=["license-header", "lint", "format"]).status == 0
    mended = (project / "a.py").read_bytes().decode("utf-8-sig")
    assert mended == source("x = 1\n").replace("\n", "\r\n")
    assert (project / "b.sh").read_text() == f"#!/bin/sh\n{HEADER}echo\n"


def test_changed_narrows_to_what_changed_unless_settings_did(project):
    commit(project, {"old.py": "x = 1\n"})
    write(project, {"new.py": "x = 1\n"})

    def flagged():
        result = sanity(project, "--changed=HEAD", only=["license-header"])
        return [each["path"] for each in result.json["findings"]]

    assert flagged() == ["new.py"]
    write(project, {"ruff.toml": ""})
    assert flagged() == ["new.py", "old.py"]


def test_own_commands_run_as_checks(project):
    commands = "[tool.wheelgate.sanity.commands]\ngood = 'true'\nbad = 'false'\ngone = 'no-such'"
    result = sanity(write(project, {"pyproject.toml": commands}), only=[])
    assert (statuses(result)["good"], result.rules) == ("passed", {"bad", "gone"})


def test_an_unpacked_sdist_needs_no_repository(tmp_path):
    files = {"setup.py": "", ".gitignore": "ignored/", "ignored/a.md": "[a](b)", "c.md": "[c](d)"}
    result = sanity(write(tmp_path, files), only=["markdown-link"])
    assert [each["path"] for each in result.json["findings"]] == ["c.md"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--skip=lnt", "did you mean lint?"), ("--changed=nowhere", "nowhere names no commit")],
)
def test_bad_options_name_the_cause(project, option, cause):
    result = wheelgate("sanity", option, cwd=project)
    assert result.status == 2
    assert cause in result.stderr


def test_anchors_are_made_as_github_makes_them():
    page = Page("# A `b_c`: [d](e) & Ünï\n\nTwo\n===\n# Two\n```\n# no\n```\n<a id='Own'></a>")
    assert page.anchors == {"", "top", "a-b_c-d--ünï", "two", "two-1", "own"}


def test_what_github_shows_as_a_working_link_is_one(project):
    page = (
        '<h2 align="center">\n  The <b>Title</b>\n</h2>\n\n# Real\n\n'
        "[a](#the-title) [b](#user-content-real) [c](folder.md/) [d](linked/a%20b.md) e[^1]\n\n"
        "[^1]: Smith\n"
    )
    write(project, {"a.md": page, "folder.md/file": ""})
    (project / "linked").symlink_to("docs")
    assert statuses(sanity(project, only=["markdown-link"]))["markdown-link"] == "passed"


@pytest.mark.parametrize(
    ("entry", "files", "names"),
    [
        ("src", {"src/a/__init__.py": "", "src/b.py": "", "src/tests/c.py": ""}, ["a", "b"]),
        (".", {"a/__init__.py": "", "setup.py": ""}, ["a"]),
        ("python/", {"python/a/__init__.py": "import a.b"}, ["a"]),
        ("a/b", {"a/__init__.py": "", "a/b/__init__.py": ""}, ["a.b"]),
        ("src/corp", {"src/corp/a/__init__.py": ""}, ["corp"]),
        ("corp", {"corp/a/__init__.py": "from corp.a import b"}, ["corp"]),
        ("lib/corp/a", {"lib/corp/a/__init__.py": "import corp.a.b"}, ["corp.a"]),
    ],
)
def test_sources_get_the_names_that_they_are_imported_by(tmp_path, entry, files, names):
    assert [each.name for each in sources.locate(write(tmp_path, files), [entry])] == names


@slow
def test_a_namespace_package_is_checked_under_its_full_name(tmp_path):
    files = {
        "pyproject.toml": "tool.wheelgate.sanity.sources = ['src']",
        "src/corp/demo/__init__.py": "",
        "src/corp/demo/a.py": "import corp.demo.b\n",
        "src/corp/demo/b.py": "def gone(): ...\n",
    }
    commit(tmp_path, files)
    write(tmp_path, {"src/corp/demo/b.py": "import corp.demo.a\n"})
    result = sanity(tmp_path, "--api-since=HEAD", only=["types", "import-cycle", "public-api"])
    assert result.rules == {"import-cycle", "public-api"}
    assert "corp.demo.b.gone" in result.stdout


@slow
def test_excluded_and_compiled_modules_close_no_cycle(project):
    files = {
        "pyproject.toml": "tool.wheelgate.sanity.exclude = ['./src/demo/vendor.py']",
        "src/demo/__init__.py": "from demo import core",
        "src/demo/core.py": "from demo import _fast, vendor",
        "src/demo/vendor.py": "import demo.core",
        "src/demo/_fast.pyi": "",
    }
    result = sanity(write(project, files), only=["import-cycle"])
    assert statuses(result)["import-cycle"] == "passed"


@slow
def test_ruff_passes_nothing_when_it_reads_nothing(project):
    result = sanity(write(project, {"ruff.toml": "exclude = ['*.py']"}), only=["lint", "format"])
    assert [statuses(result)[name] for name in ("lint", "format")] == ["skipped"] * 2


def test_a_file_in_lfs_may_be_large(project):
    files = {".gitattributes": "*.onnx filter=lfs", "a.onnx": bytes(3000), "a.bin": bytes(3000)}
    result = sanity(write(project, files), only=["file-size"])
    assert [each["path"] for each in result.json["findings"]] == ["a.bin"]


def test_an_unknown_api_ref_fails_its_check_by_name(project):
    [finding] = sanity(project, "--api-since=v9", only=["public-api"]).json["findings"]
    assert (finding["rule"], finding["message"]) == ("public-api", "v9 names no commit here")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("exclude = ['!']", "sanity.exclude"),
        ("commands.a = 'true && false'", "`&&` would not work"),
        ("commands.a = 'true; false'", "`true;` would not work"),
        ("commands.a = 'true | false'", "`|` would not work"),
    ],
)
def test_bad_settings_name_the_cause(project, setting, cause):
    result = sanity(write(project, {"pyproject.toml": f"tool.wheelgate.sanity.{setting}"}))
    assert (result.status, cause in result.stderr) == (2, True)


def test_an_own_command_may_start_a_shell(project):
    commands = """[tool.wheelgate.sanity.commands]\na = "sh -c 'true && exit 3; '\""""
    assert "status 3" in sanity(write(project, {"pyproject.toml": commands}), only=[]).stdout


@pytest.mark.parametrize(
    ("packages", "found"), [(["/lib/b"], ("lib/b",)), (["gone"], ("a",)), (3, ("a",))]
)
def test_the_default_source_is_what_hatch_builds_if_that_exists(tmp_path, packages, found):
    settings = f"tool.hatch.build.targets.wheel.packages = {packages}"
    write(tmp_path, {"pyproject.toml": settings, "a/__init__.py": "", "lib/b/c.py": ""})
    assert sources.usual(Project.at(tmp_path)) == found
