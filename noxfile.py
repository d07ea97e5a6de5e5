# SPDX-License-Identifier: Apache-2.0
"""Each session installs what it needs and runs one command. Arguments after `--` go to it."""

import os
import platform

import nox

nox.needs_version = ">=2025.5.1"
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["sanity", "tests"]

PYPROJECT = nox.project.load_toml("pyproject.toml")
EXTRAS = "[sanity,fs,gcs,cluster]"
PROGRAMS = ["act", "actionlint", "gitea", "zizmor"]
PYTEST = ["pytest", "--numprocesses=auto", "--dist=worksteal"]
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # Each core has a test process already.


def group(*names):
    return nox.project.dependency_groups(PYPROJECT, *names)


def programs(session):
    """The folder that holds conda-forge's builds of PROGRAMS."""
    prefix = session.cache_dir.absolute() / "programs"
    if not all((prefix / "bin" / name).exists() for name in PROGRAMS):
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        session.run_install(*create, "--channel", "conda-forge", *PROGRAMS, external=True)
    return prefix / "bin"


def windows_python(session):
    """conda-forge's Python for Windows with wheelgate in it, to be run under Wine."""
    prefix = session.cache_dir.absolute() / "windows"
    version = "3.11"  # Later ones call CopyFile2, which Wine 8 lacks.
    if not (prefix / "python.exe").exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        create += ["--platform", "win-64", "--channel", "conda-forge", f"python={version}"]
        session.run_install(*create, external=True)
    install = ["uv", "pip", "install", "--quiet", "--reinstall-package", "wheelgate", "."]
    install += ["--python-platform", "windows", "--python-version", version]
    session.run_install(*install, "--target", prefix / "Lib/site-packages", external=True)
    return prefix / "python.exe"


def github_api_description(session):
    folder = session.cache_dir.absolute()
    member = "package/generated/api.github.com.json"
    if not (folder / member).exists():
        with session.chdir(folder):
            session.run_install("npm", "pack", "--silent", "@octokit/openapi@24.0.0", external=True)
            session.run_install("tar", "xzf", "octokit-openapi-24.0.0.tgz", member, external=True)
    return folder / member


@nox.session
def sanity(session):
    """Lint, types, layers, links and more, in one table."""
    session.install("-e", f".{EXTRAS}", *group("sanity"))
    session.run("wheelgate", "sanity", *session.posargs)


@nox.session
def tests(session):
    """The tests, on this interpreter."""
    session.install("-e", f".{EXTRAS}", *group("test"))
    session.run(*PYTEST, *session.posargs, env=ONE_THREAD)


@nox.session
def wheel(session):
    """Build the wheel, gate it, install it and train a model with it."""
    session.install("-e", ".")
    session.run("wheelgate", "build")
    session.run("wheelgate", "verify", "dist", "--strict", *session.posargs)


@nox.session
def matrix(session):
    """Test the wheel on Python 3.9-3.12, on x86-64 and ARM64, and at its lowest versions."""
    session.install("-e", ".")
    session.run("wheelgate", "matrix", *session.posargs)


@nox.session
def integration(session):
    """The tests that need real servers and programs. Needs micromamba, npm and Wine."""
    session.install("-e", f".{EXTRAS}", "-e", ".[xla]", *group("test", "integration"))
    # By pip, so that a local CPU build in pip's find-links is taken before a CUDA one.
    session.run_install("python", "-m", "pip", "install", "--quiet", *group("torch"))
    session.run_install("wheelgate", "matrix", "--fetch-only")
    session.env["PATH"] = os.pathsep.join([os.environ["PATH"], str(programs(session))])
    session.env["OPENAPI_DESCRIPTION"] = str(github_api_description(session))
    if platform.machine() == "x86_64":
        session.env["WINDOWS_PYTHON"] = str(windows_python(session))
    session.run(*PYTEST, "-m", "integration", *session.posargs, env=ONE_THREAD)


@nox.session
def release(session):
    """Rehearse a release. `-- VERSION` prepares one, and `-- publish` uploads dist/."""
    session.install("-e", ".")
    words = session.posargs
    if not words:
        baseline = session.create_tmp()
        session.run("wheelgate", "release", "check")
        session.run("wheelgate", "build")
        session.run("wheelgate", "release", "baseline", "dist", "--out", baseline)
        session.run("wheelgate", "verify", "dist", "--baseline", baseline)
        session.run("wheelgate", "publish", "dist", "--dry-run")
    elif words[0] == "publish":
        session.run("wheelgate", *words)
    else:
        session.run("wheelgate", "release", *(words if words[0].isalpha() else ["prepare", *words]))


@nox.session
def wheelgate(session):
    """Any other command: `nox -s wheelgate -- log --failed`."""
    session.install("-e", ".")
    session.run("wheelgate", *session.posargs)
