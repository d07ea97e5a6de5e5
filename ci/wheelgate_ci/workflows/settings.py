# SPDX-License-Identifier: Apache-2.0
"""`[tool.wheelgate.workflows]`"""

from __future__ import annotations

import re
from typing import Optional

from wheelgate.config import targets, values
from wheelgate.config.project import Project
from wheelgate.config.settings import Setting
from wheelgate.host import pins
from wheelgate_ci.workflows.steps import slug

KINDS = ("ci", "release", "nightly", "triage")
_HOSTED = {
    "x86_64": "ubuntu-24.04",
    "arm64": "ubuntu-24.04-arm",
    "macos-x86_64": "macos-15-intel",
    "macos-arm64": "macos-15",
    "windows-x86_64": "windows-2025",
    "windows-arm64": "windows-11-arm",
}


def runner_key(system: str, arch: str) -> str:
    """How the tables of runners name a platform. Linux goes by its architecture alone."""
    return arch if system == "linux" else f"{system}-{arch}"


def _runner_key(written: str) -> str:
    system, _, arch = written.strip().lower().partition("-")
    if system in ("linux", "macos", "windows"):
        return runner_key(system, targets.architecture(arch))
    return targets.architecture(written)


def _shaped(pattern: str, example: str) -> values.Parser[str]:
    """These values land inside Actions expressions, so only plain forms are let through."""

    def parse(value: object) -> str:
        if not re.fullmatch(pattern, values.text(value)):
            raise ValueError(f"expected something like {example}, not {value!r}")
        return str(value)

    return parse


_label = _shaped(r"[\w.:=/ -]+", "self-hosted")


def _runners(value: object) -> dict[str, tuple[str, ...]]:
    labels = values.table_of(values.list_of(_label))(value)
    if not all(labels.values()):
        raise ValueError("expected at least one label for each architecture")
    return {_runner_key(key): each for key, each in labels.items()}


def _hosted_runners(value: object) -> dict[str, str]:
    labels = values.table_of(_label)(value)
    return {**_HOSTED, **{_runner_key(key): each for key, each in labels.items()}}


def _sessions(value: object) -> tuple[str, ...]:
    names = values.list_of(values.text)(value)
    if len(set(map(slug, names))) < len(names):
        raise ValueError("expected names that differ by more than letter case and punctuation")
    return names


def _usual_nox(project: Project) -> tuple[str, ...]:
    held = ("--constraints", pins.FILE) if (project.root / pins.FILE).is_file() else ()
    # `init` writes this one for a project that has a noxfile of its own.
    second = "noxfile_wheelgate.py"
    return ("uvx", *held, "nox", *(("-f", second) if (project.root / second).is_file() else ()))


GENERATE = Setting(
    "workflows.generate", values.list_of(values.choice(*KINDS)), KINDS, "the workflows to generate"
)
NOX = Setting(
    "workflows.nox",
    values.command,
    _usual_nox,
    "the command that starts nox on a runner, by default uvx with the project's pins; uv is set "
    "up for one that starts with uv or uvx",
)
SESSIONS = Setting[tuple[str, ...]](
    "workflows.sessions",
    _sessions,
    (),
    "the project's own nox sessions, each of which becomes a job that `summary` needs",
)
TESTPYPI = Setting(
    "workflows.testpypi",
    values.boolean,
    False,
    "whether a release goes to TestPyPI first, in the GitHub environment `testpypi`",
)
RUNNERS = Setting[dict[str, tuple[str, ...]]](
    "workflows.runners",
    _runners,
    {},
    "labels of your own runners, by platform: `x86_64` or `arm64` for Linux, or `macos-arm64`",
)
HOSTED_RUNNERS = Setting(
    "workflows.hosted-runners",
    _hosted_runners,
    _HOSTED,
    "GitHub's runners by platform, for forks, for publishing, and where you have none",
)
REPOSITORY = Setting[Optional[str]](
    "workflows.repository",
    _shaped(r"[\w.-]+/[\w.-]+", "owner/name"),
    None,
    "owner/name of the home repository; needed only if that is itself a fork",
)
SHARDS = Setting(
    "workflows.shards", values.positive_integer, 1, "jobs that share each cell's tests"
)
TIMEOUT_MINUTES = Setting(
    "workflows.timeout-minutes", values.positive_integer, 60, "the time limit of a job"
)
NIGHTLY_CRON = Setting(
    "workflows.nightly-cron",
    _shaped(r"[\w*,/-]+( [\w*,/-]+){4}", "23 3 * * *"),
    "23 3 * * *",
    "when the nightly workflow runs, in UTC",
)
TRIAGE_ENVIRONMENT = Setting[Optional[str]](
    "workflows.triage-environment",
    _shaped(r"[\w. -]+", "triage"),
    None,
    "a GitHub environment whose secret TRIAGE_TOKEN triage uses, to read the members of teams",
)
