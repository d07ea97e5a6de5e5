# SPDX-License-Identifier: Apache-2.0
"""The jobs that run the cells of the test matrix, and the one that combines their coverage."""

from __future__ import annotations

from collections.abc import Sequence

from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate_ci.testing.cell import DEFAULT_VARIANT, Cell
from wheelgate_ci.testing.settings import COVERAGE, RESOLUTION
from wheelgate_ci.testing.variants import cells, settings_of
from wheelgate_ci.workflows.building import Artifact
from wheelgate_ci.workflows.jobs import Jobs
from wheelgate_ci.workflows.settings import SHARDS, runner_key
from wheelgate_ci.workflows.steps import Data, action, expression, slug

LAST_NIGHTLY = "last-nightly"
_MOST_JOBS = 256


def matrix_jobs(
    jobs: Jobs, settings: Settings, dist: Artifact | None = None, *, nightly: bool = False
) -> Data:
    """One job for each kind of runner and variant, which fans out over Pythons and shards.

    The cells test `dist`, or else build for themselves. A `nightly` sets lock files aside, and
    bisects a failure from the commit that the job LAST_NIGHTLY gives.
    """
    groups: dict[str, list[Cell]] = {}
    for cell in cells(settings):
        variant = [cell.variant] if cell.variant != DEFAULT_VARIANT else []
        key = "-".join(["matrix", runner_key(cell.system, cell.arch), *variant])
        groups.setdefault(slug(key), []).append(cell)
    return {key: _job(jobs, settings, group, dist, nightly) for key, group in groups.items()}


def coverage_job(jobs: Jobs, settings: Settings, needs: Sequence[str]) -> Data:
    """No job if no coverage is asked for."""
    if settings[COVERAGE] is None:
        return {}
    steps = [
        action("actions/download-artifact", pattern="junit *", path=jobs.path("junit")),
        jobs.wheelgate("matrix --combine-coverage junit"),
    ]
    return {"coverage": jobs.job("coverage", steps, needs=list(needs))}


def _job(
    jobs: Jobs, settings: Settings, group: Sequence[Cell], dist: Artifact | None, nightly: bool
) -> Data:
    first, shards = group[0], jobs.settings[SHARDS]
    if shards * len(group) > _MOST_JOBS:
        raise UsageError(
            f"{len(group)} Pythons in {shards} shards are over {_MOST_JOBS} jobs",
            hint=f"lower {SHARDS.key}",
        )
    axes: Data = {"python": [cell.python for cell in group]}
    env = {"PYTHON_VERSION": expression("matrix.python")}
    name = [env["PYTHON_VERSION"], runner_key(first.system, first.arch)]
    words = ['--python "$PYTHON_VERSION"', f"--arch {first.arch}", f"--system {first.system}"]
    words += [f"--variant {first.variant}", "--junit-dir junit"]
    if first.variant != DEFAULT_VARIANT:
        name.append(first.variant)
    if dist:
        words.append("--dist dist")
    if settings[COVERAGE] is not None:
        words.append("--defer-coverage")
    if nightly and settings_of(settings, first.variant)[RESOLUTION] == "locked":
        env[RESOLUTION.variable] = "highest"
    if shards > 1:
        axes["shard"] = list(range(1, shards + 1))
        env["SHARD"] = expression("matrix.shard")
        words.append(f'--shard "$SHARD/{shards}"')
        name += ["shard", env["SHARD"]]
    results = jobs.upload(" ".join(["junit", *name]), "junit", if_none="ignore")
    steps = [
        *(dist.receive(jobs, first.system) if dist else []),
        jobs.nox("matrix", " ".join(words), env),
        {"if": expression("!cancelled()"), **results},
        *([_bisect(jobs, first, env)] if nightly else []),
    ]
    needs = [*(dist.makers if dist else ()), *[LAST_NIGHTLY] * nightly]
    return jobs.job_on(
        first.arch,
        " ".join(["tests", *name]),
        steps,
        first.system,
        needs=needs or None,
        strategy={"fail-fast": False, "matrix": axes},
    )


def _bisect(jobs: Jobs, cell: Cell, env: Data) -> Data:
    """Its report, as every command's, goes into the job's summary."""
    good = f"needs.{LAST_NIGHTLY}.outputs.commit"
    arguments = f'bisect --python "$PYTHON_VERSION" --variant {cell.variant} --good "$GOOD"'
    variables = {name: value for name, value in env.items() if name != "SHARD"}
    return {
        "name": "Find what broke the tests",
        "if": expression(f"failure() && {good}"),
        **jobs.wheelgate(arguments, {**variables, "GOOD": expression(good)}),
    }
