# SPDX-License-Identifier: Apache-2.0
"""Jobs that run a project's nox sessions: on which runner, with what checked out."""

from __future__ import annotations

import json
import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from wheelgate.config.repository import Repository
from wheelgate.config.settings import Settings
from wheelgate.host import pins
from wheelgate_ci.testing.required_uv import required_uv
from wheelgate_ci.workflows import checkout
from wheelgate_ci.workflows.settings import (
    HOSTED_RUNNERS,
    NOX,
    REPOSITORY,
    RUNNERS,
    TIMEOUT_MINUTES,
    runner_key,
)
from wheelgate_ci.workflows.steps import Data, action, expression, keyed, literal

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
"""
_OUTPUT_FOLDERS = (".nox", "baseline", "dist", "extra_wheels", "junit")
_OWN_CODE = (
    "github.event_name != 'pull_request'"
    " || github.event.pull_request.head.repo.full_name == github.repository"
)


class Jobs:
    """Makes the jobs of one workflow, for the project whose settings these are.

    Jobs that build or test need `whole_tree`: the LFS files and submodules too. Those that run
    the project's own sessions need `projects_uv`: a uv that its `required-version` accepts.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        full_history: bool,
        whole_tree: bool = False,
        projects_uv: bool = False,
    ) -> None:
        self.settings = settings
        self._full_history = full_history
        self._whole_tree = whole_tree
        self._projects_uv = projects_uv
        self._repository = Repository.of(settings.project)
        #: Where the project is in its repository; empty at the top.
        self.folder = literal(self._repository.folder_of(settings.project), "the project's folder")

    @property
    def at_home(self) -> str:
        """The condition that a run is not in a fork of the repository."""
        home = self.settings[REPOSITORY]
        return f"github.repository == '{home}'" if home else "!github.event.repository.fork"

    @property
    def hosted(self) -> str:
        return self.settings[HOSTED_RUNNERS]["x86_64"]

    def titled(self, name: str) -> str:
        """A name that no other project of the repository has, as required checks need."""
        return f"{name} ({self.folder})" if self.folder else name

    def path(self, name: str) -> str:
        """A path in the project as actions take it, which is from the top of the repository."""
        return posixpath.join(self.folder, name)

    def nox(self, session: str, arguments: str = "", env: Mapping[str, str] | None = None) -> Data:
        """`arguments` is shell text. Whatever varies reaches it through `env`."""
        command = f"{literal(shlex.join(self.settings[NOX]), NOX.key)} -s {session}"
        return keyed(run=f"{command} -- {arguments}" if arguments else command, env=env or None)

    def wheelgate(self, arguments: str, env: Mapping[str, str] | None = None) -> Data:
        return self.nox("wheelgate", arguments, env)

    def upload(self, name: str, *paths: str, if_none: str = "error") -> Data:
        path = "\n".join(map(self.path, paths))
        return action("actions/upload-artifact", name=name, path=path, if_no_files_found=if_none)

    def bare_job(self, name: str, steps: Sequence[Data], **keys: object) -> Data:
        """A job on a hosted runner that checks nothing out and installs nothing."""
        usual = keyed(runs_on=self.hosted, timeout_minutes=self.settings[TIMEOUT_MINUTES])
        return {"name": name, **usual, **keyed(**keys), "steps": list(steps)}

    def job(self, name: str, steps: Sequence[Data], **keys: object) -> Data:
        """A job on a hosted runner, with the project checked out and nox at hand."""
        show_log = {
            "name": "Show the log of what failed",
            "if": expression("failure() || cancelled()"),
            **self.wheelgate("log --failed --this-ci-job"),
        }
        if self.folder:
            keys["defaults"] = {"run": {"shell": "bash", "working-directory": self.folder}}
        return self.bare_job(name, [*self._set_up(), *steps, show_log], **keys)

    def job_on(
        self, arch: str, name: str, steps: Sequence[Data], system: str = "linux", **keys: object
    ) -> Data:
        """A job on the project's own runners if it has some, and the code is its own."""
        hosted = self.settings[HOSTED_RUNNERS][runner_key(system, arch)]
        labels = self.settings[RUNNERS].get(runner_key(system, arch))
        if not labels:
            return self.job(name, steps, runs_on=hosted, **keys)
        own = f"{self.at_home} && ({_OWN_CODE}) && fromJSON('{json.dumps(labels)}')"
        job = self.job(name, steps, runs_on=expression(f"{own} || '{hosted}'"), **keys)
        # Only Linux has the /proc that this reads. Elsewhere the checkout cleans the folder.
        if system == "linux":
            job["steps"].insert(0, self._clear_leftovers())
        return job

    def _clear_leftovers(self) -> Data:
        remove = shlex.join(["rm", "-rf", *map(self.path, _OUTPUT_FOLDERS)])
        return keyed(
            name="Clear what an earlier job left",
            # The project's folder is not there before the first checkout.
            working_directory="." if self.folder else None,
            run=f"{_CLEAR_LEFTOVERS}{remove}\n",
        )

    def _set_up(self) -> Iterator[Data]:
        yield action("actions/checkout", persist_credentials=False, **self._checkout_options)
        if self.settings[NOX][0] in ("uv", "uvx"):
            yield action("astral-sh/setup-uv", version=self._uv_version, enable_cache=False)

    @cached_property
    def _uv_version(self) -> str | None:
        pinned = pins.pinned(self.settings.project, "uv")
        required = required_uv(self.settings.project) if self._projects_uv else None
        if not required or (pinned and pinned in required):
            return pinned
        return literal(str(required), "uv's required-version")

    @cached_property
    def _checkout_options(self) -> Data:
        options: Data = {"fetch_depth": 0} if self._full_history else {}
        if self._whole_tree and checkout.uses_lfs(self._repository):
            options["lfs"] = True
        if self._whole_tree and checkout.has_submodules(self._repository):
            options["submodules"] = "recursive"
        return options
