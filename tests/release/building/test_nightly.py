# SPDX-License-Identifier: Apache-2.0
"""`wheelgate build --nightly`."""

import subprocess
import sys
from datetime import date

import pytest
from packaging.version import Version
from wheel.wheelfile import WheelFile

from support.cli import wheelgate
from support.projects import BACKENDS, project, versioned_by_git, with_own_backend
from support.repos import commit, git
from support.wheels import make_sdist, make_wheel
from wheelgate.building import nightly, sdists
from wheelgate.building.nightly_backend import relabel

DAY, NOON = date(2026, 1, 31), "1769860800"
NIGHTLY = "1.0.1.dev20260131"


@pytest.mark.parametrize(
    ("declared", "released", "expected"),
    [
        ("1.0", [], "1.0"),
        ("1.1", ["1.0"], "1.1"),
        ("1.1.dev3+gabc", ["1.0"], "1.1"),
        ("1.1", ["1.1.dev20260131"], "1.1"),
        ("1.0", ["1.0"], "1.0.1"),
        ("1.2.0", ["1.2.0", "1.2.10", "1.2.9"], "1.2.11"),
        ("2.0", ["2.0rc1"], "2.0rc2"),
        ("1.0.post1", ["1.0.post1"], "1.0.1"),
        ("1!1.0", ["1!1.0"], "1!1.0.1"),
    ],
)
def test_a_nightly_sorts_above_every_release(declared, released, expected):
    version = nightly.nightly_version(Version(declared), list(map(Version, released)), DAY)
    assert str(version) == f"{expected}.dev20260131"
    assert nightly.is_nightly(version)


def test_a_relabelled_wheel_is_intact_and_its_extras_name_itself(tmp_path):
    headers = ["Requires-Dist: Demo[a]; extra == 'all'", "Requires-Dist: demo-plugin"]
    old = make_wheel(tmp_path, {"demo-1.0.data/scripts/run": ""}, headers=headers)
    with WheelFile(relabel(old, tmp_path, "demo-nightly", NIGHTLY)) as wheel:
        content = {name: wheel.read(name) for name in wheel.namelist()}
    lines = content[f"demo_nightly-{NIGHTLY}.dist-info/METADATA"].decode().splitlines()
    assert lines[1:5] == [
        "Name: demo-nightly",
        f"Version: {NIGHTLY}",
        "Requires-Dist: demo-nightly[a]; extra == 'all'",
        "Requires-Dist: demo-plugin",
    ]
    assert f"demo_nightly-{NIGHTLY}.data/scripts/run" in content


@pytest.mark.parametrize(
    "code",
    [
        "__version__ = version = '1.0'",
        "VERSION = (1, 0)\n__version__ = '.'.join(map(str, VERSION))",
        "from string import digits as __version__",
        "if metadata:\n    __version__ = metadata.version('Demo')",
        "if metadata:\n    __version__ = metadata.version(__name__)",
    ],
)
def test_the_code_reports_the_nightly_version(tmp_path, code):
    vendored = "__version__ = '1.0'\n"
    sdist = make_sdist(tmp_path, {"demo/__init__.py": code, "demo/_vendor/six.py": vendored})
    converted = nightly.convert(sdist, "{name}-nightly", Version(NIGHTLY))
    top = sdists.unpack(converted, tmp_path / "unpacked")

    class Installed:
        version = {"demo-nightly": NIGHTLY}.get

    namespace = {"__name__": "demo", "metadata": Installed}
    exec((top / "demo/__init__.py").read_text(), namespace)
    assert namespace["__version__"] == NIGHTLY
    assert namespace.get("VERSION", (1, 0, 1)) == (1, 0, 1)
    assert (top / "demo/_vendor/six.py").read_text() == vendored


def more(name, files):
    return pytest.param(files, id=name, marks=pytest.mark.integration)


LEGACY = {
    "setup.py": "from setuptools import setup\nsetup(name='demo', version='1.0')\n",
    "demo/__init__.py": "__version__ = '1.0'\n",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        pytest.param(project("flit"), id="flit"),
        pytest.param(with_own_backend(), id="in-tree"),
        pytest.param(versioned_by_git("hatchling"), id="hatch-vcs"),
        more("setuptools-scm", versioned_by_git("setuptools")),
        more("setup.py", LEGACY),
        *(more(name, project(name)) for name in BACKENDS if name != "flit"),
    ],
)
def test_any_backend_builds_a_nightly_that_knows_its_version(
    tmp_path, monkeypatch, wheelhouse, files
):
    wheelhouse.add(*(name for name, _ in BACKENDS.values()), "setuptools-scm", "hatch-vcs")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", NOON)
    commit(tmp_path, files)
    git(tmp_path, "tag", "v1.0")
    result = wheelgate("build", "--nightly", "--nightly-name", "{name}-nightly", cwd=tmp_path)
    assert result.status == 0, result.output
    assert git(tmp_path, "status", "--porcelain") == ""
    assert (tmp_path / f"dist/demo_nightly-{NIGHTLY}.tar.gz").exists()
    code = (
        "import demo, importlib.metadata as m; print(demo.__version__, m.version('demo-nightly'))"
    )
    wheel = tmp_path / f"dist/demo_nightly-{NIGHTLY}-py3-none-any.whl"
    ask = [sys.executable, "-ISc", f"import sys; sys.path.append({str(wheel)!r}); {code}"]
    assert subprocess.check_output(ask, text=True).split() == [NIGHTLY, NIGHTLY]
