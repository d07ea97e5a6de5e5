# SPDX-License-Identifier: Apache-2.0
"""The jobs and steps that all workflows are made of, as plain data."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate_ci.testing.variants import cells
from wheelgate_ci.workflows.settings import (
    HOSTED_RUNNERS,
    NOX,
    REPOSITORY,
    RUNNERS,
    SHARDS,
    TIMEOUT_MINUTES,
)

Data = dict[str, Any]

#: Each action's commit, and the release that it is.
PINS = {
    "actions/checkout": ("3d3c42e5aac5ba805825da76410c181273ba90b1", "v7.0.1"),
    "actions/upload-artifact": ("043fb46d1a93c77aae656e7c1c64a875d1fc6a0a", "v7.0.1"),
    "actions/download-artifact": ("3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c", "v8.0.1"),
    "astral-sh/setup-uv": ("c771a70e6277c0a99b617c7a806ffedaca235ff9", "v9.0.0"),
}
_MOST_MATRIX_JOBS = 256

# A workspace belongs to one repository on one runner, which runs one job at a time. So a process
# that wheelgate started there is ours, and is left over.
_CLEAR_LEFTOVERS = """\
cd "${GITHUB_WORKSPACE:?}"
for process in /proc/[0-9]*; do
  if grep -qsz '^_WHEELGATE_CHILD_' "$process/environ" &&
    grep -qszxF "GITHUB_WORKSPACE=$GITHUB_WORKSPACE" "$process/environ"; then
    kill -KILL "${process#/proc/}" || true
  fi
done
rm -rf .nox baseline dist extra_wheels junit
"""


def expression(code: str) -> str:
    return "${{ " + code + " }}"


def literal(text: str, setting: str) -> str:
    """A setting's text, which Actions must not evaluate."""
    if "${{" in text:
        raise UsageError(f"{setting} may not hold an Actions expression: {text}")
    return text


def action(name: str, /, **inputs: object) -> Data:
    given = {key.replace("_", "-"): value for key, value in inputs.items()}
    return {"uses": f"{name}@{PINS[name][0]}", "with": given}


def upload(name: str, path: str, if_none: str = "error") -> Data:
    return action("actions/upload-artifact", name=name, path=path, if_no_files_found=if_none)


def workflow(name: str, on: Data, group: str, jobs: Data, cancel: bool | str = False) -> Data:
    return {
        "name": name,
        "on": on,
        "permissions": {"contents": "read"},
        "concurrency": {"group": f"wheelgate-{group}", "cancel-in-progress": cancel},
        "defaults": {"run": {"shell": "bash"}},
        "jobs": jobs,
    }


class Jobs:
    """Makes jobs for one project's settings."""

    def __init__(self, settings: Settings, *, full_history: bool) -> None:
        self.settings = settings
        self.full_history = full_history

    @property
    def at_home(self) -> str:
        """The condition that a run is not in a fork of the repository."""
        home = self.settings[REPOSITORY]
        return f"github.repository == '{home}'" if home else "!github.event.repository.fork"

    @property
    def hosted(self) -> str:
        return self.settings[HOSTED_RUNNERS]["x86_64"]

    def nox(self, session: str, arguments: str = "", env: Mapping[str, str] | None = None) -> Data:
        """`arguments` is shell text. Whatever varies reaches it through `env`."""
        command = f"{literal(shlex.join(self.settings[NOX]), NOX.key)} -s {session}"
        step: Data = {"run": f"{command} -- {arguments}" if arguments else command}
        return {**step, "env": dict(env)} if env else step

    def wheelgate(self, arguments: str, env: Mapping[str, str] | None = None) -> Data:
        return self.nox("wheelgate", arguments, env)

    def job(self, name: str, steps: Sequence[Data], **keys: object) -> Data:
        """A job on a hosted runner, with the project checked out and nox at hand."""
        return {
            "name": name,
            "runs-on": self.hosted,
            "timeout-minutes": self.settings[TIMEOUT_MINUTES],
            **{key.rstrip("_").replace("_", "-"): value for key, value in keys.items() if value},
            "steps": [*self._set_up(), *steps],
        }

    def job_on(self, arch: str, name: str, steps: Sequence[Data], **keys: object) -> Data:
        """A job on the project's own runners if it has some, and the code is its own."""
        hosted = self.settings[HOSTED_RUNNERS][arch]
        labels = self.settings[RUNNERS].get(arch)
        if not labels:
            return self.job(name, steps, runs_on=hosted, **keys)
        own_code = (
            "github.event_name != 'pull_request'"
            " || github.event.pull_request.head.repo.full_name == github.repository"
        )
        runner = f"{self.at_home} && ({own_code}) && fromJSON('{json.dumps(labels)}') || '{hosted}'"
        job = self.job(name, steps, runs_on=expression(runner), **keys)
        job["steps"].insert(0, {"name": "Clear what an earlier job left", "run": _CLEAR_LEFTOVERS})
        return job

    def matrix(self, before: Sequence[Data] = (), options: str = "", **keys: object) -> Data:
        """One job for each architecture, which fans out over Pythons and shards."""
        pythons: dict[str, list[str]] = {}
        for cell in cells(self.settings):
            pythons.setdefault(cell.arch, []).append(cell.python)
        return {
            f"matrix-{arch}": self._cells(arch, versions, before, options, keys)
            for arch, versions in pythons.items()
        }

    def _cells(
        self, arch: str, pythons: list[str], before: Sequence[Data], options: str, keys: Data
    ) -> Data:
        shards = self.settings[SHARDS]
        if shards * len(pythons) > _MOST_MATRIX_JOBS:
            raise UsageError(
                f"{len(pythons)} Pythons in {shards} shards are over {_MOST_MATRIX_JOBS} jobs",
                hint=f"lower {SHARDS.key}",
            )
        axes: Data = {"python": pythons}
        arguments = f'--python "$PYTHON_VERSION" --arch {arch} --junit-dir junit {options}'.strip()
        env = {"PYTHON_VERSION": expression("matrix.python")}
        name = f"{expression('matrix.python')} {arch}"
        if shards > 1:
            axes["shard"] = list(range(1, shards + 1))
            arguments += f' --shard "$SHARD/{shards}"'
            env["SHARD"] = expression("matrix.shard")
            name += f" shard {env['SHARD']}"
        results = {"if": expression("!cancelled()"), **upload(f"junit {name}", "junit", "ignore")}
        steps = [*before, self.nox("matrix", arguments, env), results]
        strategy = {"fail-fast": False, "matrix": axes}
        return self.job_on(arch, f"tests {name}", steps, strategy=strategy, **keys)

    def _set_up(self) -> Iterator[Data]:
        depth = {"fetch_depth": 0} if self.full_history else {}
        yield action("actions/checkout", persist_credentials=False, **depth)
        if self.settings[NOX][0] in ("uv", "uvx"):
            yield action("astral-sh/setup-uv", enable_cache=False)
