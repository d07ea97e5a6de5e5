# SPDX-License-Identifier: Apache-2.0
"""The generated files in `.github/workflows`. A file without our marker is never touched."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Optional

from wheelgate.config.project import Project
from wheelgate.config.repository import Repository
from wheelgate.config.settings import Settings
from wheelgate.errors import Refusal
from wheelgate.report.findings import WARNING, Finding
from wheelgate.report.rules import Problem
from wheelgate_ci.workflows.ci import ci
from wheelgate_ci.workflows.nightly import nightly
from wheelgate_ci.workflows.release import release
from wheelgate_ci.workflows.render import is_generated, marker, render
from wheelgate_ci.workflows.settings import GENERATE
from wheelgate_ci.workflows.steps import Data, slug
from wheelgate_ci.workflows.triage import triage, triage_events, triage_schedule

FOLDER = ".github/workflows"

Generator = Callable[[Settings], Optional[Data]]

#: For each kind in `workflows.generate`, its files' usual names and what fills them.
_KINDS: dict[str, dict[str, Generator]] = {
    "ci": {"ci": ci},
    "release": {"release": release},
    "nightly": {"nightly": nightly},
    "triage": {
        "triage": triage,
        "triage-events": triage_events,
        "triage-schedule": triage_schedule,
    },
}


def existing(project: Project) -> dict[str, str]:
    """The files that were generated for this project, by their path in the repository.

    A copy under another name is the user's own.
    """
    repository = Repository.of(project)
    names = [name for files in _KINDS.values() for stem in files for name in _names(stem, project)]
    texts = {name: _read(repository.root / name) for name in names}
    own = marker(repository.folder_of(project))
    return {name: text for name, text in texts.items() if own in text.splitlines()}


def wanted(project: Project) -> dict[str, str]:
    # The files are committed, so no flag or variable of one run may shape them.
    settings = Settings(project, environ={})
    folder, ours = Repository.of(project).folder_of(project), existing(project)
    texts = {}
    for kind in settings[GENERATE]:
        if kind == "triage" and _has_other_triage(project, ours):
            continue
        for stem, generate in _KINDS[kind].items():
            if workflow := generate(settings):
                texts[_name(stem, project, ours)] = render(workflow, folder)
    return texts


def _read(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def _has_other_triage(project: Project, ours: dict[str, str]) -> bool:
    """Pull requests belong to the repository, so only one of its projects triages them."""
    root = Repository.of(project).root
    files = root.glob(f"{FOLDER}/*triage.yml")
    others = [file for file in files if file.relative_to(root).as_posix() not in ours]
    return any(is_generated(_read(file)) for file in others) and not any(
        name.endswith("triage.yml") for name in ours
    )


def _names(stem: str, project: Project) -> list[str]:
    prefix = slug(Repository.of(project).folder_of(project)) or "wheelgate"
    return [f"{FOLDER}/{stem}.yml", f"{FOLDER}/{prefix}-{stem}.yml"]


def _name(stem: str, project: Project, ours: dict[str, str]) -> str:
    """A name that is ours already stays, since a trusted publisher is tied to it."""
    names = _names(stem, project)
    # On macOS and Windows, ci.yml and CI.yml are one file.
    taken = {file.name.lower() for file in (Repository.of(project).root / FOLDER).glob("*")}
    usable = [name for name in names if name in ours]
    usable += [name for name in names if Path(name).name not in taken]
    if not usable:
        raise Refusal(f"{' and '.join(names)} are both taken", hint="rename one")
    return usable[0]


def in_use(project: Project) -> bool:
    return bool(project.table("tool.wheelgate.workflows") or existing(project))


def misplacement(project: Project) -> list[Finding]:
    """A warning, if a project in a subfolder holds workflows, where GitHub does not look."""
    folder = Repository.of(project).folder_of(project)
    if not folder or not any(project.root.glob(f"{FOLDER}/*.y*ml")):
        return []
    message = f"GitHub runs only the workflows at the top of a repository, not those in {folder}"
    hint = f"delete {folder}/{FOLDER}; the generated workflows are at the top"
    return [Finding("workflow-folder", WARNING, message, hint=hint)]


def drift(project: Project) -> Iterator[Problem]:
    found, expected = existing(project), wanted(project)
    for name in sorted({*found, *expected}):
        if name not in found:
            state = "is missing"
        elif name not in expected:
            state = "is no longer asked for by the settings"
        elif found[name] != expected[name]:
            state = "differs from what the settings give"
        else:
            continue
        yield Problem(f"{name} {state}", name, hint="run `wheelgate workflows`")


def write(project: Project, *, overwrite: bool = True) -> list[str]:
    """Bring the files up to date, and say what was done."""
    root = Repository.of(project).root
    found, expected = existing(project), wanted(project)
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
