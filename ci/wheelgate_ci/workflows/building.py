# SPDX-License-Identifier: Apache-2.0
"""The jobs that build a project's files, and the steps by which later jobs get those very files.

Any job of a run can add or replace an artifact, but none can change another job's outputs. So each
builder gives its files' hashes as an output, and whoever downloads the files checks them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wheelgate.building.settings import BUILDER, RUNNERS
from wheelgate.config.settings import Settings
from wheelgate_ci.workflows.jobs import Jobs
from wheelgate_ci.workflows.steps import Data, action, expression, keyed, literal, slug

_RECORD = """\
cd {folder}
hashes=$({tool} -b -- {pattern})
printf 'sha256<<END\\n%s\\nEND\\n' "$hashes" >>"$GITHUB_OUTPUT"
"""
_CHECK = """\
cd {folder}
built=$(tr -d '\\r' <<<"$SHA256" | grep . | sort -u)
found=$({tool} -b -- * | sort)
if ! diff <(echo "$built") <(echo "$found"); then
  echo "::error::These are not the files that were built."
  exit 1
fi
"""


def is_native(settings: Settings) -> bool:
    return settings[BUILDER] == "cibuildwheel"


def _hash_tool(runner: str) -> str:
    return "shasum -a 256" if "macos" in runner.lower() else "sha256sum"


@dataclass(frozen=True)
class Artifact:
    """A folder that one or more jobs fill for later jobs."""

    folder: str
    #: The ids of those jobs.
    makers: Sequence[str]

    def outputs(self) -> Data:
        """What each of those jobs must declare."""
        return {
            f"{self.folder}-id": expression(f"steps.upload-{self.folder}.outputs.artifact-id"),
            f"{self.folder}-sha256": expression(f"steps.hash-{self.folder}.outputs.sha256"),
        }

    def send(self, jobs: Jobs, name: str, pattern: str = "*", runner: str = "") -> list[Data]:
        record = _RECORD.format(folder=self.folder, tool=_hash_tool(runner), pattern=pattern)
        return [
            {"name": "Record the hashes", "id": f"hash-{self.folder}", "run": record},
            {"id": f"upload-{self.folder}", **jobs.upload(name, f"{self.folder}/{pattern}")},
        ]

    def receive(self, jobs: Jobs | None, runner: str = "") -> list[Data]:
        """Download into the project's folder, or with no `jobs` into an empty workspace."""

        def of_each(output: str) -> list[str]:
            return [
                expression(f"needs.{job}.outputs.{self.folder}-{output}") for job in self.makers
            ]

        download = action(
            "actions/download-artifact",
            artifact_ids=",".join(of_each("id")),
            merge_multiple=True,
            path=jobs.path(self.folder) if jobs else self.folder,
        )
        check = keyed(
            name=f"Check that {self.folder}/ holds what was built",
            run=_CHECK.format(folder=self.folder, tool=_hash_tool(runner)),
            env={"SHA256": "\n".join(of_each("sha256"))},
        )
        return [download, check]


def build_jobs(
    jobs: Jobs, settings: Settings, options: str = "", before: Sequence[Data] = (), **keys: object
) -> tuple[Data, Artifact]:
    """The jobs by id, and their files. Only hosted runners build what may be published.

    `settings` are those of the package, which in a workspace may not be the project of `jobs`.
    """
    source = Artifact("dist", ["build"])
    build = " ".join(filter(None, ["build", options, "--sdist-only" * is_native(settings)]))
    steps = [*before, jobs.wheelgate(build), *source.send(jobs, "dist-build")]
    built = {"build": jobs.job("build", steps, **keys, outputs=source.outputs())}
    for runner in settings[RUNNERS] if is_native(settings) else ():
        built[f"wheels-{slug(runner)}"] = _native_wheels(jobs, source, literal(runner, RUNNERS.key))
    return built, Artifact("dist", list(built))


def _native_wheels(jobs: Jobs, source: Artifact, runner: str) -> Data:
    """A job of its own for each runner, since the legs of a matrix share one set of outputs."""
    steps = [
        *source.receive(jobs, runner),
        jobs.wheelgate("build --from-sdist dist"),
        jobs.wheelgate("verify dist --wheels any"),
        *source.send(jobs, f"dist-{slug(runner)}", "*.whl", runner),
    ]
    name = f"wheels on {runner}"
    return jobs.job(name, steps, runs_on=runner, needs="build", outputs=source.outputs())
