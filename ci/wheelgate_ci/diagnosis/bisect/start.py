# SPDX-License-Identifier: Apache-2.0
"""Where a search starts: a commit that passed, and the versions with which it did."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from wheelgate.config.project import Project
from wheelgate.errors import Refusal, UsageError
from wheelgate.git.runner import Git
from wheelgate_ci.diagnosis.bisect.tester import Tester
from wheelgate_ci.testing import green_runs
from wheelgate_ci.testing.cell import Cell

NO_DATES = "the index does not say when its files were uploaded"


@dataclass(frozen=True)
class Start:
    commit: str
    #: None where no green run at this commit is on record.
    recorded: Mapping[str, str] | None

    @classmethod
    def choose(cls, project: Project, cell: Cell, ref: str | None) -> Start:
        git = Git(project.root)

        def is_behind(commit: str) -> bool:
            return git.run("merge-base", "--is-ancestor", commit, "HEAD").ok

        runs = green_runs.newest_first(project, cell)
        if ref is None:
            for run in runs:
                if is_behind(run.commit):
                    return cls(run.commit, run.versions)
            message = f"no green run of the cell {cell} is on record for this branch"
            raise UsageError(message, hint="name a commit that passed, with --good")
        commit = git.commit(ref)
        if not is_behind(commit):
            raise UsageError(f"{ref} is not in the history of HEAD", hint="name an earlier commit")
        return cls(commit, next((run.versions for run in runs if run.commit == commit), None))

    def versions(self, tester: Tester) -> Mapping[str, str]:
        if self.recorded is not None:
            return self.recorded
        moment = tester.clone.git.text(
            "log", "-1", "--no-show-signature", "--format=%cI", self.commit
        )
        try:
            return tester.versions_at(self.commit, moment)
        except Refusal as refusal:
            if "upload date" in refusal.message or "publish time" in refusal.message:
                raise UndatedIndex from None
            message = f"the good commit cannot be installed as on its day\n{refusal.message}"
            raise Refusal(message, hint="name another with --good", rule="good-start") from None


class UndatedIndex(Exception):
    """The dependencies of a past day cannot be told."""
