# SPDX-License-Identifier: Apache-2.0
"""The generated files in `.github/workflows`. A file without our marker is never touched."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal
from wheelgate.git.runner import Git
from wheelgate.report.findings import WARNING, Finding
from wheelgate.report.rules import Problem
from wheelgate_ci.workflows.ci import ci
from wheelgate_ci.workflows.release import nightly, release
from wheelgate_ci.workflows.render import MARKER, render
from wheelgate_ci.workflows.settings import GENERATE
from wheelgate_ci.workflows.triage import triage

FOLDER = ".github/workflows"

_GENERATORS = {"ci": ci, "release": release, "nightly": nightly, "triage": triage}


def existing(root: Path) -> dict[str, str]:
    """The generated files that are there now. A copy under another name is the user's own."""
    names = [name for kind in _GENERATORS for name in _names(kind) if (root / name).is_file()]
    texts = {name: (root / name).read_text("utf-8-sig", "replace") for name in names}
    return {name: text for name, text in texts.items() if MARKER in text.splitlines()}


def wanted(project: Project) -> dict[str, str]:
    # The files are committed, so no flag or variable of one run may shape them.
    settings, root = Settings(project, environ={}), project.root
    ours = existing(root)
    return {
        _name(kind, root, ours): render(_GENERATORS[kind](settings)) for kind in settings[GENERATE]
    }


def _names(kind: str) -> list[str]:
    return [f"{FOLDER}/{kind}.yml", f"{FOLDER}/wheelgate-{kind}.yml"]


def _name(kind: str, root: Path, ours: dict[str, str]) -> str:
    """A name that is ours already stays, since a trusted publisher is tied to it."""
    names = _names(kind)
    usable = [name for name in names if name in ours]
    usable += [name for name in names if not (root / name).exists()]
    if not usable:
        raise Refusal(f"{' and '.join(names)} are both written by hand", hint="rename one")
    return usable[0]


def in_use(project: Project) -> bool:
    return bool(project.table("tool.wheelgate.workflows") or existing(project.root))


def misplacement(project: Project) -> list[Finding]:
    """A warning, if the project is in a folder of its repository where GitHub does not look."""
    folder = Git(project.root).run("rev-parse", "--show-prefix").text.strip()
    message = f"GitHub runs only the workflows at the top of a repository, not those in {folder}"
    hint = (
        "copy them there and give their steps a working-directory, or set workflows.generate = []"
    )
    is_misplaced = folder and existing(project.root)
    return [Finding("workflow-folder", WARNING, message, hint=hint)] if is_misplaced else []


def drift(project: Project) -> Iterator[Problem]:
    found, expected = existing(project.root), wanted(project)
    for name in sorted({*found, *expected}):
        if name not in found:
            state = "is missing"
        elif name not in expected:
            state = f"is no longer in {GENERATE.key}"
        elif found[name] != expected[name]:
            state = "differs from what the settings give"
        else:
            continue
        yield Problem(f"{name} {state}", name, hint="run `wheelgate workflows`")


def write(project: Project, *, overwrite: bool = True) -> list[str]:
    """Bring the files up to date, and say what was done."""
    root = project.root
    found, expected = existing(root), wanted(project)
    done = []
    for name, text in expected.items():
        if name not in found or (overwrite and found[name] != text):
            (root / FOLDER).mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.encode())
            done.append(f"wrote {name}")
    for name in sorted(found.keys() - expected.keys()) if overwrite else ():
        (root / name).unlink()
        done.append(f"removed {name}")
    return done
