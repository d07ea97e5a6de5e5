# SPDX-License-Identifier: Apache-2.0
"""Sanity takes the project's versions, files and dependencies, and says what it did not read."""

import pytest

from support.cli import wheelgate
from support.projects import project
from support.repos import write
from support.wheels import make_wheel
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate_ci.sanity import declared, sources
from wheelgate_ci.sanity.checks import RULES

slow = pytest.mark.slow
HOOK = "repos:\n- repo: https://example.org/astral-sh/ruff-pre-commit\n  rev: {}\n  hooks: []\n"
WRONG_TYPE = "x: int = 's'\n"


def sanity(root, files, *only):
    skip = ",".join(rule.name for rule in RULES if rule.name not in only)
    write(root, {"pyproject.toml": "", "src/demo/__init__.py": "", **files})
    report = wheelgate("sanity", "--format=json", f"--skip={skip}", cwd=root).json
    unread = [each["reason"] for each in report["not_checked"] if each["rule"] in only]
    return sorted({each["path"] or each["message"] for each in report["findings"]}), unread


@pytest.mark.parametrize(
    ("files", "specifier"),
    [
        ({"pyproject.toml": "dependency-groups.lint = ['Ruff==0.9.1']"}, "==0.9.1"),
        ({"pyproject.toml": "project.optional-dependencies.a = ['ruff<0.9']"}, "<0.9"),
        ({"ruff.toml": "required-version = '0.9.1'"}, "==0.9.1"),
        ({"requirements/dev.txt": "\ufeffruff==0.9.1 \\\r\n  --hash=sha256:0\r\n"}, "==0.9.1"),
        ({"requirements.txt": "ruff==0.1; python_version < '3'\nruff==0.9.1 # why"}, "==0.9.1"),
        ({".pre-commit-config.yaml": HOOK.format("0a1b2c3  # frozen: v0.9.1")}, "==0.9.1"),
        (
            {".pre-commit-config.yaml": HOOK.format("v0.9.1"), "requirements.txt": "ruff>0"},
            "==0.9.1",
        ),
        ({".pre-commit-config.yaml": "repos: [", "requirements.txt": "ruff\nruff-lsp==1"}, None),
    ],
)
def test_the_version_is_found_where_projects_pin_it(tmp_path, files, specifier):
    found = declared.requirement(Settings(Project.at(write(tmp_path, files))), "ruff")
    assert (found and str(found.specifier)) == specifier


@slow
def test_a_pin_that_cannot_be_installed_fails_and_ours_does_not_stand_in(tmp_path):
    [message], _ = sanity(tmp_path, {"requirements.txt": "ruff==0.0.0"}, "lint")
    assert message.startswith("installing ruff")


@slow
@pytest.mark.parametrize("check", ["lint", "format"])
def test_ruff_reads_a_package_named_like_build_output_and_lists_what_is_excluded(tmp_path, check):
    files = dict.fromkeys(["src/demo/dist/a.py", "src/demo/dist/b.py", "dist/c.py"], "x =  y\n")
    files["ruff.toml"] = "include = ['src/**/*.py']\nextend-exclude = ['b.py']"
    files["not_included.py"] = "x =  y\n"
    assert sanity(tmp_path, files, check) == (
        ["src/demo/dist/a.py"],
        ["left out by the project's configuration: src/demo/dist/b.py"],
    )


@slow
def test_a_file_that_pre_commit_keeps_from_one_hook_is_still_read_by_the_other(tmp_path):
    hooks = "repos:\n- repo: local\n  hooks: [{id: ruff}, {id: ruff-format, exclude: ^a}]\n"
    files = {".pre-commit-config.yaml": hooks, "a.py": "x =  y\n"}
    assert sanity(tmp_path, files, "format") == ([], [])
    assert sanity(tmp_path, files, "lint") == (["a.py"], [])


@slow
def test_mypy_reads_a_package_named_test_and_lists_the_tests_that_it_leaves(tmp_path):
    names = ["test/client.py", "tests/test_a.py", "tests/helper.py"]
    files = {f"src/demo/{name}": WRONG_TYPE for name in names}
    files["src/demo/note.py"] = "def f():\n    x: int = 1\n\nreveal_type(f)\n"
    assert sanity(tmp_path, files, "types") == (
        ["src/demo/test/client.py"],
        ["left out as tests: src/demo/tests/helper.py, src/demo/tests/test_a.py"],
    )


@slow
def test_mypy_takes_the_projects_own_files(tmp_path):
    files = {"mypy.ini": "[mypy]\nfiles = typed/, src/demo/__init__.py"}
    files |= {"typed/use.py": WRONG_TYPE, "src/demo/old.py": WRONG_TYPE}
    assert sanity(tmp_path, files, "types") == (
        ["typed/use.py"],
        ["left out by mypy's configuration: src/demo/old.py"],
    )


@slow
def test_a_command_gets_the_group_that_lists_its_program(tmp_path, wheelhouse):
    wheelhouse.add("flit_core", "pytest")
    script = {"{info}/entry_points.txt": "[console_scripts]\nspellcheck = spellcheck:main\n"}
    make_wheel(wheelhouse.path, script, name="spellcheck")
    settings = "[dependency-groups]\nlint = ['spellcheck']\n[tool.wheelgate.sanity.commands]\n"
    write(tmp_path, project(extra=settings + "own = 'spellcheck demo'"))
    skip = ",".join(rule.name for rule in RULES)
    [*_, own] = wheelgate("sanity", "--format=json", f"--skip={skip}", cwd=tmp_path).json["checks"]
    assert (own["name"], own["status"]) == ("own", "passed")


@pytest.mark.parametrize("site", [{"docs/conf.py": "'myst_parser'"}, {"mkdocs.yml": ""}])
def test_references_of_a_documentation_site_are_listed_and_its_files_judged(tmp_path, site):
    page = "[a](my-label) [b](#demo.area) [c](demo.core.area) [d](../guide/)\n"
    files = {**site, "docs/a.md": page, "docs/b.md": "[a](gone.md)", "README.md": "[a](my-label)"}
    faults, [unread] = sanity(tmp_path, files, "markdown-link")
    assert faults == ["README.md", "docs/b.md"]
    assert unread.endswith("docs/a.md:1 and 1 more")


@slow
def test_what_github_accepts_is_no_schema_error_and_hides_none(tmp_path):
    workflow = (
        "on: {push: {branches: main}}\njobs:\n  a:\n    runs-on: x\n    env: {A: }\n"
        "    strategy: {fail-fast: false}\n    steps:\n    - {name: 3.8, run: true}\n"
    )
    files = {".github/workflows/a.yml": workflow, ".github/workflows/b.yml": workflow + "    x: 1"}
    assert sanity(tmp_path, files, "workflow-schema") == ([".github/workflows/b.yml"], [])


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"src/tools/a.py": "", "src/tests/b.py": ""}, ("src/tools",)),
        ({"pyproject.toml": "project.name = 'build'", "build/__init__.py": ""}, ("build",)),
        (
            {"pyproject.toml": "tool.setuptools.py-modules = ['tasks']", "tasks.py": ""},
            ("tasks.py",),
        ),
        (
            {
                "pyproject.toml": "tool.uv.workspace.members = ['a']",
                "a/pyproject.toml": "project.name = 'a'\nbuild-system.requires = []",
                "a/src/a.py": "",
            },
            ("a/src/a.py",),
        ),
    ],
)
def test_whatever_is_shipped_is_source(tmp_path, files, found):
    assert sources.usual(Project.at(write(tmp_path, files))) == found
