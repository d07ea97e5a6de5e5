# SPDX-License-Identifier: Apache-2.0
"""The names under which the steps of init, workflows, triage and sync report."""

from wheelgate.report.rules import StepRules

MATRIX = StepRules(
    "matrix",
    errors={"coverage": "The cells together run as much of the wheel as `tests.coverage` asks."},
)
INIT = StepRules(
    "init", warnings={"local-source": "The noxfile takes wheelgate from where runners can."}
)
WORKFLOWS = StepRules(
    "workflows",
    warnings={
        "workflow-folder": "A project in a subfolder has no workflows there, where none runs."
    },
)
TRIAGE = StepRules(
    "pr triage",
    errors={"forge": "The forge can be reached, and accepts the token and each request."},
    warnings={"reviewers": "The chosen owner can be asked to review, and be assigned."},
)
SYNC = StepRules(
    "sync",
    errors={
        "fetch": "Both repositories can be read.",
        "push": "The server takes the push, and no other push came first.",
        "forbidden-text": "No commit that would become public matches a pattern of `forbid`.",
        "internal-block": "Internal blocks are closed, and contributors write no markers.",
        "outside-link": "No relative symbolic link leaves the exported folder.",
    },
)
EXPORT = StepRules(
    "sync export",
    errors={
        "direct-commit": "Every commit on the public branch was exported, or has been imported.",
        "needs-init": "The public branch is empty or has an export. Otherwise give `--init` once.",
        "unknown-origin": "The last export's commit is in the internal branch.",
    },
    warnings={
        "public-only": "`--init` removes no file that only the public branch had.",
        "unmerged-head": "A pull request's head is still the one that was imported.",
    },
)
IMPORT = StepRules(
    "sync import",
    errors={
        "not-ready": "The pull request is open, is for this branch, and is `ready to pull`.",
        "excluded-path": "No commit adds a path that is excluded, or that no checkout may hold.",
        "conflict": "The change merges with the internal tip.",
        "round-trip": "The internal commit would export back to the change.",
        "check": "The `check` command passes on the internal commit.",
    },
)
