# SPDX-License-Identifier: Apache-2.0
"""`verify --static` on whole folders: sets, sdists, baselines, ignores and settings."""

import os
import random

import pytest

from support.cli import wheelgate
from support.gate import messages, verify
from support.repos import write
from support.wheels import make_sdist, make_wheel, metadata
from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.dist.artifacts import Artifacts
from wheelgate.gate import static
from wheelgate.gate.code.language import Lint

pytestmark = pytest.mark.slow

LINUX, MAC = "cp312-cp312-manylinux_2_17_x86_64", "cp312-cp312-macosx_11_0_arm64"
WEIGHTS = {"demo/weights.bin": random.Random(0).randbytes(50_000)}
BYTECODE = {"demo/fixtures/a.pyc": ""}


@pytest.fixture(autouse=True)
def without_ruff(monkeypatch):
    monkeypatch.setattr(Lint, "of", lambda program: Lint())


@pytest.fixture
def dist(tmp_path):
    (tmp_path / "dist").mkdir()
    return tmp_path / "dist"


def check(dist, *args):
    return verify(dist, "--static", *args, cwd=dist.parent)


def configure(dist, text, name="demo"):
    write(
        dist.parent,
        {"pyproject.toml": f'[project]\nname = "{name}"\n[tool.wheelgate.wheel]\n{text}'},
    )


def test_a_sound_release_passes_and_says_what_was_not_checked(dist):
    make_wheel(dist)
    make_sdist(dist)
    result = check(dist, "--strict")
    assert (result.status, result.json["findings"]) == (0, [])
    skipped = {each["rule"] for each in result.json["not_checked"]}
    assert skipped == {
        *("install", "floor", "extra-resolves", "import", "script-load", "plugin-load"),
        *("all-names", "baseline-processor", "smoke", "sdist-build", "sdist-rebuild"),
    }


def test_no_wheel_fails(dist):
    assert "no wheel" in messages(check(dist, "--wheels", "any"), "wheel-count")


def test_two_wheels_are_both_named(dist):
    names = [make_wheel(dist, version=version).name for version in ("0.9", "1.0")]
    result = check(dist)
    assert all(name in messages(result, "wheel-count") for name in names)
    assert "different releases" in messages(result, "wheels-agree")


def test_keep_newest_moves_older_files_and_overwrites_nothing(dist):
    write(dist, {"extra_wheels/demo-2.0-py3-none-any.whl": "earlier"})
    for path in (make_wheel(dist, version="2.0"), make_sdist(dist, version="2.0")):
        os.utime(path, (1, 1))
    newest = make_wheel(dist)
    assert check(dist).rules >= {"wheel-count"}
    assert check(dist, "--keep-newest").status == 0
    assert {path.relative_to(dist).as_posix() for path in dist.rglob("demo*")} == {
        newest.name,
        "extra_wheels/demo-2.0-py3-none-any.whl",
        "extra_wheels/1/demo-2.0-py3-none-any.whl",
        "extra_wheels/demo-2.0.tar.gz",
    }


def test_keep_newest_keeps_the_version_that_the_project_declares(dist):
    write(dist.parent, {"pyproject.toml": '[project]\nname = "demo"\nversion = "1.1"\n'})
    declared = make_wheel(dist, version="1.1")
    os.utime(declared, (1, 1))
    make_wheel(dist)
    make_wheel(dist, name="other")
    assert check(dist, "--keep-newest").status == 0
    assert list(dist.glob("*.whl")) == [declared]


def test_keep_newest_moves_nothing_where_no_wheel_has_the_declared_version(dist):
    write(dist.parent, {"pyproject.toml": '[project]\nname = "demo"\nversion = "1.1"\n'})
    wheels = {make_wheel(dist, version=version) for version in ("0.9", "1.0")}
    assert "declares version 1.1" in messages(check(dist, "--keep-newest"), "wheel-count")
    assert set(dist.iterdir()) == wheels
    nightly = make_wheel(dist, version="1.2.dev20260101")
    assert check(dist, "--keep-newest").status == 0
    assert list(dist.glob("*.whl")) == [nightly]


@pytest.mark.parametrize(
    ("expected", "complaint"),
    [
        ("2", ""),
        ("any", ""),
        ("cp312-*-manylinux*,macosx_*_arm64", ""),
        ("3", "expected 3"),
        ("*linux*,*macosx*,*win*amd64", "no wheel matches *win*amd64"),
        ("cp312-*", "several wheels"),
        ("*linux*", "matches no expected"),
    ],
)
def test_a_set_of_wheels(dist, expected, complaint):
    make_wheel(dist, tag=LINUX)
    make_wheel(dist, tag=MAC)
    result = check(dist, "--wheels", expected)
    assert result.status == bool(complaint)
    assert complaint in messages(result, "wheel-count")


def test_a_set_has_the_same_requirements(dist):
    make_wheel(dist, tag=LINUX)
    make_wheel(dist, tag=MAC, headers=["Requires-Dist: six"])
    assert "six" in messages(check(dist, "--wheels", "2"), "wheels-agree")


def test_a_wheel_over_its_limit_has_its_largest_files_named(dist):
    make_wheel(dist, WEIGHTS)
    assert "largest: demo/weights.bin (48.8K)" in messages(
        check(dist, "--size-limit", "40K"), "size-limit"
    )
    assert check(dist, "--size-limit", "60K").status == 0


def test_two_sdists_fail(dist):
    make_wheel(dist)
    make_sdist(dist)
    make_sdist(dist, version="0.9")
    assert "demo-0.9.tar.gz" in messages(check(dist), "sdist-count")


@pytest.mark.parametrize(
    ("rule", "text", "options"),
    [
        ("sdist-archive", "PKG-INFO is missing", {"files": {"PKG-INFO": None}}),
        ("sdist-archive", "leads out", {"files": {"../../x": ""}}),
        ("sdist-metadata", "Topic :: A", {"headers": ["Classifier: Topic :: A"]}),
        ("sdist-metadata", "COPYING", {"headers": ["License-File: COPYING"]}),
        ("sdist-metadata", "must be named", {"name": "Demo"}),
        ("sdist-credentials", ".env", {"files": {".env": "TOKEN=abc"}}),
        ("sdist-agrees", "demo 0.9", {"version": "0.9"}),
        (
            "sdist-agrees",
            "six",
            {"files": {"PKG-INFO": metadata("demo", "1.0", "Requires-Dist: six")}},
        ),
        ("sdist-agrees", "differs", {"files": {"demo/__init__.py": "OLD = 1"}}),
    ],
)
def test_a_faulty_sdist(dist, rule, text, options):
    make_wheel(dist)
    make_sdist(dist, **options)
    assert text in messages(check(dist), rule)


@pytest.mark.parametrize("keep", [0, 100, -4])
def test_an_sdist_that_is_cut_short(dist, keep):
    make_wheel(dist)
    path = make_sdist(dist)
    path.write_bytes(path.read_bytes()[:keep])
    assert "not a whole" in messages(check(dist), "sdist-archive")


OLD = {
    "demo/py.typed": "",
    "demo/units.json": "",
    "demo/io/__init__.py": "",
    "extra/__init__.py": "",
}


@pytest.mark.parametrize(
    ("rule", "severity", "text", "change"),
    [
        ("lost-package", "error", "extra", {"extra/__init__.py": None}),
        ("lost-package", "warning", "demo.io", {"demo/io/__init__.py": None}),
        ("lost-marker", "error", "demo/py.typed", {"demo/py.typed": None}),
        ("lost-file", "warning", "demo/units.json", {"demo/units.json": None}),
        ("size-growth", "warning", "weights.bin", WEIGHTS),
        (
            "requirements-changed",
            "warning",
            "six",
            {"{info}/METADATA": metadata("demo", "1.1", "Requires-Dist: six")},
        ),
    ],
)
def test_a_change_since_the_baseline(dist, rule, severity, text, change):
    old = make_wheel(dist.parent / "old", OLD)
    make_wheel(dist, {**OLD, **change}, version="1.1")
    (finding,) = check(dist, "--baseline", old).json["findings"]
    assert (finding["rule"], finding["severity"]) == (rule, severity)
    assert text in finding["message"]


def test_a_baseline_folder_is_paired_by_tags_and_charted(dist):
    old = dist.parent / "old"
    make_wheel(old, {"demo/mac.txt": ""}, tag=MAC)
    make_wheel(old, {"demo.libs/liba-0123abcd.so.1": ""}, tag=LINUX)
    make_wheel(
        dist,
        {"demo.libs/liba-4567cdef.so.2": "", "demo/a/b": WEIGHTS["demo/weights.bin"][:2048]},
        tag=LINUX,
        version="1.1",
    )
    make_wheel(dist, {"demo/mac.txt": ""}, tag=MAC, version="1.1")
    options = ["--static", "--strict", "--wheels", "2", "--baseline", old]
    result = wheelgate("verify", *options, cwd=dist.parent)
    assert result.status == 0
    assert ["demo/a/", "+2K", "+" * 30] in [line.split() for line in result.stdout.splitlines()]


def test_a_platform_that_the_baseline_had(dist):
    for tag in (LINUX, MAC):
        make_wheel(dist.parent / "old", tag=tag)
    make_wheel(dist, tag=LINUX, version="1.1")
    assert "macosx arm64" in messages(check(dist, "--baseline", "old"), "lost-platform")
    configure(dist, 'ignore = [{rule = "lost-platform", reason = "dropped"}]')
    assert check(dist, "--strict", "--baseline", "old").status == 0
    assert check(dist, "--strict").status == 0


def test_an_empty_baseline_folder_is_not_checked(dist):
    make_wheel(dist)
    result = check(dist, "--baseline", dist.parent)
    assert result.status == 0
    assert "lost-file" in {each["rule"] for each in result.json["not_checked"]}


def test_an_ignore_sets_a_finding_aside(dist):
    make_wheel(dist, BYTECODE)
    assert (check(dist).status, check(dist, "--strict").status) == (0, 1)
    configure(dist, 'ignore = [{rule = "bytecode", path = "demo/fixtures/*", reason = "data"}]')
    result = check(dist, "--strict")
    assert (result.status, len(result.json["ignored"])) == (0, 1)


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [("bytecode", "matches nothing"), ("bytecodes", "no rule"), ("archive", "cannot be ignored")],
)
def test_an_ignore_that_matches_nothing_is_reported(dist, rule, complaint):
    make_wheel(dist)
    configure(
        dist, f'ignore = [{{rule = "{rule}", reason = "a"}}, {{rule = "smoke", reason = "b"}}]'
    )
    (finding,) = check(dist).json["findings"]
    assert finding["rule"] == "unused-ignore"
    assert complaint in finding["message"]


@pytest.mark.parametrize(("project", "status"), [("demo-nightly", 1), ("Demo", 1), ("other", 0)])
def test_a_projects_settings_are_for_its_own_wheels(dist, project, status):
    make_wheel(dist, WEIGHTS, name="demo_nightly", version="1.0.dev20260131")
    configure(dist, 'size-limit = "1K"', name=project)
    assert check(dist, "--strict").status == status
    assert check(dist, "--size-limit", "2K").status == 1


@pytest.mark.parametrize(
    ("setting", "args", "cause"),
    [
        ('ignore = [{rule = "bytecode"}]', [], "reason"),
        ("wheels = 0", [], "wheel.wheels"),
        ('smoke = "gone.py"', [], "gone.py"),
        ("", ["nowhere"], "nowhere"),
        ("", ["--python", "3"], "--python"),
        ("", ["--baseline", "pyproject.toml"], "pyproject.toml"),
    ],
)
def test_wrong_usage_names_its_cause(dist, setting, args, cause):
    make_wheel(dist)
    configure(dist, setting)
    result = wheelgate("verify", *args, cwd=dist.parent)
    assert result.status == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    "options",
    [{"version": "1.0+a"}, {"tag": "py3-none-linux_x86_64"}, {"headers": ["Colour: red"]}],
)
def test_what_only_a_private_index_takes_is_an_error_for_pypi(dist, options):
    artifacts, settings = Artifacts.find([make_wheel(dist, **options)]), Settings(Project(dist))
    assert static.check(artifacts, settings).ok
    assert not static.check(artifacts, settings, for_pypi=True).ok


def test_a_wheel_for_another_platform_is_never_a_silent_pass(dist):
    make_wheel(dist, tag="py3-none-manylinux_2_17_s390x")
    result = verify(dist, cwd=dist.parent)
    assert result.status == 0
    assert "not installed" in result.json["not_checked"][0]["reason"]
    assert verify(dist, "--strict", cwd=dist.parent).rules == {"install"}


def test_a_hostile_wheel_is_not_installed_and_its_names_stay_text(dist):
    make_wheel(dist, {"../\x1b[2J\n::error::a": ""})
    result = wheelgate("verify", dist, cwd=dist.parent)
    assert result.status == 1
    assert "\x1b" not in result.output
    assert not any(line.strip().startswith("::") for line in result.output.splitlines())
    assert "member-path failed" in result.stdout
    assert list(dist.parent.iterdir()) == [dist]
