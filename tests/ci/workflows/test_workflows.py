# SPDX-License-Identifier: Apache-2.0
import os
import re
import subprocess

import pytest

from support.cli import wheelgate
from support.repos import commit, write
from support.workflows import PROJECT, generate, run_step

pytestmark = pytest.mark.slow

OWN_RUNNERS = """
[tool.wheelgate.workflows]
runners = { X64 = ["self-hosted", "linux", "x64"], aarch64 = ["self-hosted", "linux", "ARM64"] }
"""
EVERYTHING = f"""{OWN_RUNNERS}shards = 3
triage-environment = "triage"
repository = "acme/demo"
sessions = ["docs"]
testpypi = true
[tool.wheelgate.build]
builder = "cibuildwheel"
"""
WIDE_MATRIX = """
[tool.wheelgate]
pythons = ["3.10", "pypy3.11"]
systems = ["linux", "macos", "windows"]
tests.coverage = 90
variants.lowest = { resolution = "lowest", systems = ["linux"], archs = ["x64"] }
workflows.hosted-runners = { Windows-x64 = "windows-2022" }
"""
PRIVATE_INDEX = '[tool.wheelgate.publish]\nrepository-url = "https://packages.example.org/"'


@pytest.fixture(scope="module")
def workflows(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("project"), EVERYTHING)


def jobs(workflows):
    return {
        f"{name}.{key}": job for name in workflows for key, job in workflows[name]["jobs"].items()
    }


def test_one_table_gives_the_cells(tmp_path):
    settings = """
        [tool.wheelgate]
        pythons = ["3.10", "3.13"]
        tests.exclude = [{ python = "3.10", arch = "arm64" }]
    """
    ci = generate(tmp_path, settings)["ci"]["jobs"]
    assert [(ci[j]["runs-on"], ci[j]["strategy"]) for j in ("matrix-x86_64", "matrix-arm64")] == [
        ("ubuntu-24.04", {"fail-fast": False, "matrix": {"python": ["3.10", "3.13"]}}),
        ("ubuntu-24.04-arm", {"fail-fast": False, "matrix": {"python": ["3.13"]}}),
    ]


def test_each_system_and_variant_has_a_job_and_their_coverage_is_combined(tmp_path):
    ci = generate(tmp_path, WIDE_MATRIX)["ci"]["jobs"]
    assert {name: ci[name]["runs-on"] for name in ci["coverage"]["needs"]} == {
        "matrix-x86_64": "ubuntu-24.04",
        "matrix-arm64": "ubuntu-24.04-arm",
        "matrix-macos-arm64": "macos-15",
        "matrix-windows-x86_64": "windows-2022",
        "matrix-x86_64-lowest": "ubuntu-24.04",
    }
    assert "--system linux --variant lowest" in str(ci["matrix-x86_64-lowest"]["steps"])
    assert "coverage" in ci["summary"]["needs"]


def test_native_wheels_are_built_for_each_pull_request(workflows):
    needed = set(workflows["ci"]["jobs"]["summary"]["needs"])
    assert {"build", "wheels-macos-latest", "wheels-windows-latest", "session-docs"} <= needed


@pytest.mark.parametrize(
    ("required", "version"), [("0.9.0", "==0.9.0"), ("<0.10", "<0.10"), (">=0.9", "0.14.0")]
)
def test_the_projects_own_sessions_get_a_uv_that_it_accepts(tmp_path, required, version):
    write(tmp_path, {"wheelgate-constraints.txt": "uv==0.14.0\n"})
    settings = "[tool.wheelgate.workflows]\nsessions = ['docs']"
    ci = generate(tmp_path, f"[tool.uv]\nrequired-version = '{required}'\n{settings}")["ci"]["jobs"]
    versions = [ci[name]["steps"][1]["with"]["version"] for name in ("session-docs", "sanity")]
    assert versions == [version, "0.14.0"]


def test_a_session_runs_from_the_noxfile_that_has_it(tmp_path):
    write(tmp_path, {"noxfile.py": "def docs(s): ...", "noxfile_wheelgate.py": "def spell(s): ..."})
    ci = generate(tmp_path, "[tool.wheelgate.workflows]\nsessions = ['docs', 'spell']")["ci"][
        "jobs"
    ]
    assert [ci[f"session-{name}"]["steps"][2]["run"] for name in ("docs", "spell")] == [
        "uvx --with 'nox[pbs]' nox -s docs",
        "uvx nox -f noxfile_wheelgate.py -s spell",
    ]


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({".gitattributes": "# *.bin filter=lfs\n"}, {}),
        ({"data/.gitattributes": "*.bin filter=lfs -text\r\n"}, {"lfs": True}),
        ({".gitmodules": '[submodule "a"]\n'}, {"submodules": "recursive"}),
    ],
)
def test_the_whole_tree_is_checked_out(tmp_path, files, options):
    commit(tmp_path, files)
    found = generate(tmp_path)
    checkout = found["ci"]["jobs"]["wheel"]["steps"][0]["with"]
    assert checkout == {"persist-credentials": False, **options}
    assert options.items() <= found["release"]["jobs"]["build"]["steps"][0]["with"].items()


def test_every_job_is_bounded_pinned_and_keeps_event_text_out_of_commands(workflows):
    for name, each in workflows.items():
        assert each["permissions"] == ({} if name == "triage-events" else {"contents": "read"})
    for job in jobs(workflows).values():
        assert job["timeout-minutes"]
        for step in job["steps"]:
            assert "${{" not in step.get("run", "")
            assert "run" in step or re.fullmatch(r"[\w/-]+@[0-9a-f]{40}", step["uses"])


def test_only_publishing_gets_an_identity_and_only_after_every_check(workflows):
    trusted = {n: j for n, j in jobs(workflows).items() if "id-token" in j.get("permissions", {})}
    assert set(trusted) == {"release.publish-testpypi", "release.publish", "nightly.publish"}
    for job in trusted.values():
        assert job["runs-on"] == "ubuntu-24.04"
        assert job["environment"]
        checks = {
            "build",
            "wheels-macos-latest",
            "gate",
            "matrix-x86_64",
            "matrix-arm64",
        }
        assert checks <= set(job["needs"])


def test_own_runners_take_only_the_home_repositorys_own_code_and_are_cleared_first(workflows):
    own = [job for job in jobs(workflows).values() if "self-hosted" in job["runs-on"]]
    assert len(own) == 9
    for job in own:
        assert job["runs-on"].startswith("${{ github.repository == 'acme/demo' && (")
        assert "head.repo.full_name == github.repository" in job["runs-on"]
        assert job["steps"][0]["name"].startswith("Clear")


@pytest.mark.parametrize(
    ("results", "status"),
    [
        ("success success", 0),
        ("success failure", 1),
        ("cancelled success", 1),
        ("skipped", 1),
        ("", 1),
    ],
)
def test_the_summary_passes_only_if_every_other_job_did(workflows, results, status):
    *others, summary = workflows["ci"]["jobs"]
    summary = workflows["ci"]["jobs"][summary]
    assert (summary["needs"], summary["if"]) == (others, "${{ always() }}")
    assert run_step(summary["steps"][0], RESULTS=results).returncode == status


def test_the_first_step_clears_our_leftovers_and_no_others(workflows, tmp_path):
    write(tmp_path, {"dist/old.whl": "", "theirs.txt": ""})
    here, mark = {"GITHUB_WORKSPACE": str(tmp_path)}, {"_WHEELGATE_CHILD_1": "1"}
    kinds = [{**here, **mark}, here, {"GITHUB_WORKSPACE": f"{tmp_path}2", **mark}]
    ours, *others = [subprocess.Popen(["/bin/sleep", "60"], env=env) for env in kinds]
    try:
        # Under the matrix this process carries a mark too, which the step's shell must not get.
        script = workflows["ci"]["jobs"]["sanity"]["steps"][0]["run"]
        subprocess.run(["bash", "-ec", script], env={**here, "PATH": os.defpath}, check=True)
        assert ours.wait(20) < 0
        assert [each.poll() for each in others] == [None, None]
    finally:
        for each in (ours, *others):
            each.kill()
            each.wait()
    assert [path.name for path in tmp_path.iterdir()] == ["theirs.txt"]


def test_history_is_fetched_where_the_version_comes_from_git(tmp_path):
    project = '[build-system]\nrequires = ["hatch-vcs"]\n[project]\ndynamic = ["version"]\n'
    wheel = generate(tmp_path, "[tool.hatch.version]\nsource = 'vcs'", project)["ci"]["jobs"][
        "wheel"
    ]
    assert wheel["steps"][0]["with"]["fetch-depth"] == 0


def test_drift_is_found_and_mended_but_line_ends_are_none(tmp_path, monkeypatch):
    generate(tmp_path)
    ci = tmp_path / ".github/workflows/ci.yml"
    ci.write_bytes(ci.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.setenv("WHEELGATE_PYTHONS", "3.13")
    assert wheelgate("workflows", "--check", cwd=tmp_path).status == 0

    settings = "[tool.wheelgate.workflows]\ngenerate = ['ci']\nshards = 2"
    write(tmp_path, {"pyproject.toml": PROJECT + settings})
    result = wheelgate("workflows", "--check", "--format=json", cwd=tmp_path)
    assert (result.status, len(result.json["findings"])) == (1, 6)
    assert set(generate(tmp_path, settings)) == {"ci"}
    assert wheelgate("workflows", "--check", cwd=tmp_path).status == 0


@pytest.mark.parametrize("stem", ["ci", "CI"])
def test_a_workflow_written_by_hand_is_left_alone(tmp_path, stem):
    write(tmp_path, {f".github/workflows/{stem}.yml": "name: mine\n"})
    found = generate(tmp_path)
    assert (found[stem], found["wheelgate-ci"]["name"]) == ({"name": "mine"}, "CI")


def test_a_copy_of_a_generated_workflow_is_the_users_own(tmp_path):
    generate(tmp_path)
    folder = tmp_path / ".github/workflows"
    write(folder, {"weekly.yml": (folder / "ci.yml").read_text()})
    assert "weekly" in generate(tmp_path)


def test_each_project_of_a_repository_gets_workflows_at_its_top(tmp_path):
    commit(tmp_path, {"pyproject.toml": PROJECT, "python/pyproject.toml": PROJECT})
    for folder in ("python", ".", "python"):
        assert wheelgate("workflows", "--format=json", cwd=tmp_path / folder).rules == set()
    found = generate(tmp_path)
    assert [name for name in found if name.endswith("triage")] == ["triage"]
    below, top = found["release"], found["wheelgate-release"]
    assert (below["name"], top["name"]) == ("Release (python)", "Release")
    assert below["concurrency"] != top["concurrency"]
    assert found["ci"]["jobs"]["summary"]["name"] == "summary (python)"
    assert below["jobs"]["gate"]["defaults"]["run"]["working-directory"] == "python"
    assert below["jobs"]["gate"]["steps"][2]["with"]["path"] == "python/dist"
    # This job has no checkout, and so no such folder.
    assert "python/" not in str(below["jobs"]["publish"])
    assert "defaults" not in below["jobs"]["publish"]
    assert wheelgate("workflows", "--check", cwd=tmp_path / "python").status == 0


def test_workflows_below_the_top_of_a_repository_get_a_warning(tmp_path):
    commit(tmp_path, {"python/pyproject.toml": PROJECT, "python/.github/workflows/ci.yml": ""})
    result = wheelgate("workflows", "--format=json", cwd=tmp_path / "python")
    assert result.rules == {"workflow-folder"}


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("runners = { x64 = [\"a') || ('b\"] }", "expected something like"),
        ("nox = 'nox ${{ github.head_ref }}'", "may not hold an Actions expression"),
        ("shards = 100", "256"),
    ],
)
def test_settings_that_would_break_a_workflow_are_refused(tmp_path, setting, cause):
    write(tmp_path, {"pyproject.toml": f"[tool.wheelgate.workflows]\n{setting}"})
    result = wheelgate("workflows", cwd=tmp_path)
    assert (result.status, cause in result.stderr) == (2, True)
    assert not (tmp_path / ".github").exists()


@pytest.mark.integration
@pytest.mark.parametrize("settings", ["", OWN_RUNNERS, EVERYTHING, WIDE_MATRIX, PRIVATE_INDEX])
@pytest.mark.parametrize("linter", [["actionlint"], ["zizmor", "--offline"]])
def test_the_workflows_pass_the_linters(tmp_path, linter, settings):
    generate(tmp_path, settings)
    files = sorted(tmp_path.glob(".github/workflows/*"))
    done = subprocess.run([*linter, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
