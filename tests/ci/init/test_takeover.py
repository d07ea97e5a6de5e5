# SPDX-License-Identifier: Apache-2.0
"""What `init` makes of tox's answers and of workflows. No tool runs here."""

import ast
import textwrap
from types import SimpleNamespace

import pytest

from support.repos import write
from wheelgate.config.project import Project, parse_toml
from wheelgate.config.settings import Settings
from wheelgate_ci.init import noxfile, plan, starter, summary
from wheelgate_ci.init.existing import purposes, pythons, shell, tox, workflows
from wheelgate_ci.init.existing.survey import Survey
from wheelgate_ci.init.handover import Handover
from wheelgate_ci.testing.variants import cells

PYPROJECT = '[project]\nname = "demo"\nrequires-python = ">=3.11,<3.13"\n'
CI = ".github/workflows/test.yml"


def answer(environments, listed=None):
    usual = {"description": "", "runner": "virtualenv", "base_python": [], "set_env": {}}
    usual |= {"change_dir": tox.ROOT, "ignore_outcome": False, "platform": ""}
    return {
        "tox": {"env_list": list(environments) if listed is None else listed},
        "env": {name: usual | values for name, values in environments.items()},
    }


def takeover(root, files=(), environments=(), listed=None, with_arguments=None):
    project = Project.at(write(root, {"pyproject.toml": PYPROJECT, "tox.ini": "", **dict(files)}))
    plain = answer(dict(environments), listed)
    found = tox.environments(plain, answer(with_arguments or {}), "TZ = UTC\nFAST = 0")
    survey = Survey(project, workflows.read(root), root / "tox.ini" if found else None, found)
    table = plan.settings_table(Settings(project), survey)
    handover = Handover.of(survey, {"lint"})
    # Whatever is planned must be settings that load, and a noxfile that parses.
    written = parse_toml(starter.with_lines(project, list(starter.lines(table))), "planned")
    code = noxfile.text("file:///w.whl", handover.sessions.values(), project)
    ast.parse(code)
    return SimpleNamespace(
        table=table,
        cells=cells(Settings(Project(root, written))),
        code=code,
        in_ci=handover.in_ci,
        rows=summary.sections(table, handover, {}),
    )


def workflow(*steps, job="", on="[push, pull_request]", more=""):
    listed = "".join(f"      - {step}\n" for step in steps)
    keys = textwrap.indent(job or "runs-on: ubuntu-latest", "    ")
    return {CI: f"on: {on}\njobs:\n  test:\n{keys}\n    steps:\n{listed}{more}"}


@pytest.mark.parametrize(
    ("name", "python"),
    [
        *[("py310", "3.10"), ("py3.14t", "3.14t"), ("3.15-dev", "3.15"), ("python3.9", "3.9")],
        *[("pypy311", "pypy3.11"), ("pypy-3.10", "pypy3.10"), ("3.12.4", "3.12")],
        *[("3.14.0-rc.2", "3.14"), ("3.15.0a1", "3.15")],
        *[("py", None), ("django42", None), ("32", None), ("pypy3", None)],
    ],
)
def test_pythons_get_our_names(name, python):
    assert pythons.named(name) == python


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("py.test -v --cov demo --cov-report=xml -m 'not slow'", "python -m pytest -m not slow"),
        ("uv run -p 3.12 --group x pytest --cov -n auto", "python -m pytest -n auto"),
        ("python -W error -m coverage run -p -m pytest tests", "python -W error -m pytest tests"),
        ("python -Im pytest", "python -I -m pytest"),
        ("coverage run --source demo ./runtests.py -v", "python runtests.py -v"),
        ("django-admin test --settings=s", "python -m django test --settings=s"),
        ("${PREFIX}python -m unittest discover", "python -m unittest discover"),
    ],
)
def test_a_test_command_loses_its_launcher_and_its_reporting(line, command):
    [parsed] = shell.parse(line)
    assert purposes.purpose(parsed) is purposes.Purpose.TESTS
    assert " ".join(purposes.for_a_cell(parsed)) == command


def test_factors_become_variants_and_the_default_has_what_they_share(tmp_path):
    environments = {
        f"py3{minor}-django{v}": {
            "commands": ["coverage run ./runtests.py", "coverage report --fail-under=90"],
            "deps": ["coverage", f"Django=={v}.*", "-rrequirements.txt"],
            "set_env": {"TZ": "UTC", "TOX_ENV_NAME": "x", "TOKEN": "from a file"},
        }
        for minor, v in [(11, 4), (12, 4), (12, 5)]
    }
    result = takeover(tmp_path, environments=environments)
    assert result.table["tests"] == {
        "command": "python runtests.py",
        "requirements": ["requirements.txt"],
        "with": ["django"],
        "environment": {"TZ": "UTC"},
        "coverage": 90,
    }
    assert result.table["variants"] == {
        "django4": {"with": ["Django==4.*"]},
        "django5": {"with": ["Django==5.*"], "pythons": ["3.12"]},
    }
    assert result.rows["can go"] == ["tox.ini"]


@pytest.mark.parametrize(
    ("values", "command"),
    [
        ({"commands": ["pytest"], "change_dir": "{root}/tests"}, "python -m pytest tests"),
        (
            {"commands": ["pytest {root}/tests"], "change_dir": "{scratch}"},
            "python -m pytest tests",
        ),
        ({"commands": ["pytest {site}/demo/tests"]}, "python -m pytest --pyargs demo.tests"),
    ],
)
def test_tests_that_tox_runs_from_elsewhere_run_from_the_root(tmp_path, values, command):
    result = takeover(tmp_path, {"tests/test_a.py": ""}, {"py312": values})
    assert result.table["tests"]["command"] == command


def test_other_environments_become_sessions_and_only_those_that_gate_run_in_ci(tmp_path):
    docs = {"deps": ["sphinx"], "extras": ["a"], "change_dir": "{root}/docs"}
    environments = {
        "docs": {**docs, "commands": ["- rm x", "sphinx-build -d {scratch}/{d} . out"]},
        "py311-type": {"commands": ["mypy"], "deps": ["mypy", "types-six"]},
        "py312-type": {"commands": ["mypy"], "deps": ["mypy", "types-six"]},
        "release": {"commands": ["twine --version"]},
        "report": {"commands": ["coverage combine"]},
        "next": {"commands": ["pytest"], "pip_pre": True, "ignore_outcome": True},
        "odd": {"commands": {"error": "KeyError"}},
    }
    given = {"docs": {"commands": ["- rm x", "sphinx-build -d {scratch}/{d} . {posargs}"]}}
    listed = ["docs", "py311-type", "py312-type", "next"]
    result = takeover(tmp_path, environments=environments, listed=listed, with_arguments=given)
    assert result.in_ci == ["docs", "type"]
    for expected in [
        'session.install("sphinx", ".[a]")\n    session.chdir("docs")',
        'session.run("rm", "x", success_codes=range(256))',
        '"-d", f"{scratch}/{{d}}", ".", *(session.posargs or ["out"]))',
        '@nox.session(name="type", python=["3.11", "3.12"])\ndef run_type(',
        '@nox.session(name="release-extra")',
        'session.install("--pre", ".")',
    ]:
        assert expected in result.code
    assert "coverage" not in result.code
    assert result.table["sanity"] == {"with": ["types-six"]}
    assert len(result.rows["not taken over"]) == 2
    assert result.rows["can go"] == []


def test_tox_stays_where_other_tools_or_workflows_need_it(tmp_path):
    files = {"tox.ini": "[flake8]\n", **workflow("run: tox -e docs", on="schedule")}
    [row] = takeover(tmp_path, files, {"py312": {"commands": ["pytest"]}}).rows["can go"]
    assert row == "tox's part of tox.ini, once nox takes its place in test.yml"


def test_a_matrix_gives_pythons_systems_exclusions_and_variants(tmp_path):
    job = """runs-on: ${{ matrix.os }}-latest
strategy:
  matrix:
    os: [ubuntu, Windows]
    python-version: [3.11, "3.12"]
    numpy-version: [1.26, 2.0]
    exclude: [{os: Windows, python-version: 3.11}]
    include: [{os: ubuntu, python-version: pypy-3.11, numpy-version: 2.0}]"""
    install = "run: pip install -U pip -e .[fast] 'numpy==${{ matrix.numpy-version }}.*'"
    files = workflow(install, "run: make test", "run: ruff check .", job=job)
    files = {CI: files[CI].replace("\n", "\r\n"), "Makefile": "test:\n\t@TZ=UTC pytest -v\n"}
    result = takeover(tmp_path, files)
    assert result.table["tests"]["extras"] == ["fast"]
    assert result.table["tests"]["environment"] == {"TZ": "UTC"}
    assert result.table["variants"]["numpy20"] == {"with": ["numpy==2.0.*"]}
    assert {(cell.python, cell.system) for cell in result.cells} == {
        *[("3.11", "linux"), ("3.12", "linux"), ("pypy3.11", "linux"), ("3.12", "windows")]
    }
    assert (result.rows["can go"], result.in_ci) == ([CI], [])


def test_the_rest_of_a_test_job_becomes_a_session(tmp_path):
    steps = ["run: pip install black", "run: scripts/check", "run: pytest", "run: pip install x"]
    files = {**workflow(*steps), "scripts/check": "#!/bin/sh\n${PREFIX}black --check .\n"}
    result = takeover(tmp_path, files)
    assert (result.rows["can go"], result.in_ci) == ([CI], ["checks"])
    assert result.code.endswith(
        'session.install("black")\n    session.run("scripts/check", external=True)\n'
    )


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("run: sudo apt-get install redis", "sudo"),
        ("run: rm -rf src && ./check", "./check"),
        ("run: check | tee log", "check"),
        ('run: test -z "$(git status -s)"', "test"),
        ("run: check ${{ github.sha }}", "check"),
        ("{run: check, if: github.ref == 'main'}", "check"),
        ("{run: check, env: {T: '${{ secrets.T }}'}}", "check"),
        ("{run: check, working-directory: docs}", "working-directory"),
        ("{run: pip install six==1.0, if: matrix.old}", "six"),
        ("run: pip install $WANTED", "WANTED"),
        ("run: tox -e made-up", "tox"),
        ("uses: actions/setup-node@v4", "setup-node"),
    ],
)
def test_a_workflow_with_work_that_was_not_taken_over_cannot_go(tmp_path, step, cause):
    result = takeover(tmp_path, workflow(step, "run: pytest"))
    assert (result.rows["can go"], result.in_ci) == ([], [])
    assert cause in result.rows["not taken over"][0]


@pytest.mark.parametrize("step", ["run: python -m demo.tests.runner", "run: hatch run cov"])
def test_a_test_job_with_an_unknown_runner_is_not_taken_for_other_work(tmp_path, step):
    rows = takeover(tmp_path, workflow(step)).rows
    assert (rows["can go"], rows["left alone"]) == ([], [])
    assert rows["not taken over"] == [
        "test in test.yml: tests by a command that init does not know"
    ]


@pytest.mark.parametrize(
    "step", ["uses: pypa/gh-action-pypi-publish@v1", "run: uv publish", "run: sh ship.sh"]
)
def test_an_old_job_that_publishes_is_named(tmp_path, step):
    files = {**workflow(step, on="release"), "ship.sh": "python -m twine upload dist/*"}
    assert takeover(tmp_path, files).rows["publishes ungated"] == ["test in test.yml"]


def test_sessions_of_the_projects_own_noxfile_run_in_ci(tmp_path):
    files = workflow("run: pipx run nox -s lint test-${{ matrix.python }} -- x")
    assert takeover(tmp_path, files).in_ci == ["lint"]


@pytest.mark.parametrize("text", ["on: [", "- a", "on: push\njobs: {a: 3}"])
def test_a_workflow_that_cannot_be_read_is_left_alone(tmp_path, text):
    assert takeover(tmp_path, {CI: text}).rows["left alone"] == ["test.yml"]


@pytest.mark.parametrize(
    ("files", "key", "expected"),
    [
        ({"runtests.py": ""}, "tests", {"command": "python runtests.py"}),
        ({"setup.py": "setup(ext_modules=[])"}, "build", {"builder": "cibuildwheel"}),
    ],
)
def test_files_say_how_a_project_is_tested_and_built(tmp_path, files, key, expected):
    assert takeover(tmp_path, files).table[key] == expected


def test_a_workspace_is_tested_on_the_pythons_that_its_packages_claim(tmp_path):
    member = '[build-system]\n[project]\nname = "a"\nrequires-python = ">=3.10"\n'
    member += 'classifiers = ["Programming Language :: Python :: 3.11"]\n'
    root = PYPROJECT + '[tool.uv.workspace]\nmembers = ["a"]\n'
    result = takeover(tmp_path, {"pyproject.toml": root, "a/pyproject.toml": member})
    assert result.table["pythons"] == ["3.11"]


def test_a_step_counts_only_for_the_entries_that_run_it(tmp_path):
    job = "runs-on: ubuntu-latest\nstrategy: {matrix: {python: ['3.12', pypy3.11]}}"
    steps = [
        """{run: 'nox -s test docs-${{ matrix.python }}', if: "matrix.python != 'pypy3.11'"}""",
        """{run: nox -s docs-pypy3, if: "${{ matrix.python == 'PyPy3.11' || matrix.x }}"}""",
    ]
    files = {**workflow(*steps, job=job), "noxfile.py": 'run("pytest", "--cov-fail-under=95")'}
    result = takeover(tmp_path, files)
    assert result.in_ci == ["docs-3.12", "docs-pypy3"]
    assert result.table["tests"]["coverage"] == 95


@pytest.mark.parametrize(
    "line",
    [
        """echo v=$(python -c "print('-'.join(map(str, V)))") >> "$GITHUB_OUTPUT" """,
        "timeout 10s poetry run pip --version || rm -rf .venv",
    ],
)
def test_steps_that_only_serve_a_cache_keep_no_workflow(tmp_path, line):
    result = takeover(tmp_path, workflow(f"run: |\n          {line}", "run: pytest"))
    assert (result.rows["can go"], result.in_ci) == ([CI], [])


def test_check_manifest_passes_over_the_files_that_init_adds(tmp_path):
    result = takeover(tmp_path, environments={"manifest": {"commands": ["check-manifest -v"]}})
    assert '"-v", "--ignore=noxfile*.py,wheelgate-constraints.txt")' in result.code


READS_FAST = {"setup.py": 'os.environ["TZ"] = "x"\nif os.getenv("FAST"): ...'}


def test_an_environment_that_changes_the_build_stays_with_tox_and_its_workflow(tmp_path):
    environments = {
        "py312": {"commands": ["pytest"], "set_env": {"TZ": "UTC"}},
        "py312-pure": {"commands": ["pytest"], "set_env": {"TZ": "UTC", "FAST": "0"}},
    }
    result = takeover(tmp_path, {**READS_FAST, **workflow("run: tox")}, environments)
    assert "variants" not in result.table
    assert result.table["tests"]["environment"] == {"TZ": "UTC"}
    assert result.rows["not taken over"][0].startswith("tox's py312-pure: the build reads FAST")
    assert result.rows["can go"] == []


def test_a_job_that_changes_the_build_cannot_go(tmp_path):
    steps = ["{run: pip install ., env: {FAST: 0}}", "run: pytest"]
    rows = takeover(tmp_path, {**READS_FAST, **workflow(*steps)}).rows
    assert rows["can go"] == []
    assert "the build reads FAST" in rows["not taken over"][0]


@pytest.mark.parametrize(("program", "in_ci"), [("lint", ["checks"]), ("env/bin/lint", [])])
def test_a_session_takes_the_place_of_a_jobs_own_environment(tmp_path, program, in_ci):
    steps = ["run: python -m venv env", "run: . env/bin/activate", f"run: {program}", "run: pytest"]
    result = takeover(tmp_path, workflow(*steps))
    assert result.in_ci == in_ci
    assert '"-m", "venv"' not in result.code


@pytest.mark.parametrize(("excluded", "moves"), [(".git,\n  .tox", True), (".tox, .nox", False)])
def test_sessions_live_where_the_projects_tools_do_not_read_them(tmp_path, excluded, moves):
    files = {".flake8": f"[flake8]\nexclude = {excluded}\n"}
    result = takeover(tmp_path, files, {"lint": {"commands": ["flake8"]}})
    assert ('nox.options.envdir = ".tox/nox"\n' in result.code) == moves
