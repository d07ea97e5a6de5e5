# SPDX-License-Identifier: Apache-2.0
"""The names under which the steps of init, workflows, triage and sync report."""

from wheelgate.report.rules import StepRules

MATRIX = StepRules(
    "matrix",
    errors={"coverage": "The cells together run as much of the wheel as `tests.coverage` asks."},
)
INIT = StepRules(
    "init",
    warnings={
        "local-source": "The noxfile takes wheelgate from where runners can.",
        "unpinned": "wheelgate, its dependencies and its tools are held to fixed versions.",
        "tox-unread": "tox can be installed, and can read the project's settings.",
    },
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
        "marker-spelling": "No text is almost a marker, as `begin_internal` is.",
        "replaced-text": "Text that `replace` hides is in no name, binary file, link or identity, "
        "and in no file in another letter case.",
        "mapped-address": "An address that `authors` hides is in no file and no merged commit.",
        "internal-address": "The internal repository's address is in nothing that would leave.",
        "credentials": "No private key, and no file of passwords or tokens, would leave.",
        "settings-file": "No file of sync settings would leave.",
        "outside-link": "No relative symbolic link leads out of the public files.",
    },
    warnings={"lfs": "An LFS object is neither read nor copied, so it is listed as not checked."},
)
EXPORT = StepRules(
    "sync export",
    errors={
        "direct-commit": "Every commit on the public branch was exported, or has been imported.",
        "needs-init": "The public branch is empty or has an export. Otherwise give `--init` once.",
        "unknown-origin": "The last export's commit is in the internal branch.",
        "settings-changed": "The settings are as at the last export, or at most one commit waits.",
        "marked-later": "No waiting commit shows what a later one keeps internal.",
        "only-blocks": "No exported file is empty because all of it is internal.",
        "withdrawn": "Nothing leaves that was force-pushed away after it was imported.",
    },
    warnings={
        "unmatched-pattern": "Each pattern of paths matches something. It is an error if one "
        "misses a public file only by its letter case, or by starting with `internal.path`.",
        "already-public": "A new rule finds nothing in the files that are public already.",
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
BISECT = StepRules(
    "bisect",
    errors={
        "culprit": "The tests pass. If not, this names the commit or release that broke them.",
        "flaky": "A test gives the same answer for the same code and dependencies.",
        "good-start": "The good commit passes, with the dependencies that it had.",
    },
)
BOUNDS = StepRules(
    "bounds",
    errors={
        "floor-too-low": "The tests pass with the oldest release that each requirement admits."
    },
)
DOWNSTREAM = StepRules(
    "downstream",
    errors={"downstream": "Each dependant's tests that pass with the last release still do."},
)
