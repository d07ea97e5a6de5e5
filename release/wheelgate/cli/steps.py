# SPDX-License-Identifier: Apache-2.0
"""The names under which the steps of a build or a release report."""

from wheelgate.report.rules import StepRules

ANY = StepRules(
    "any command",
    errors={
        "usage": "The command line, the settings and the paths in them make sense.",
        "refused": "A step that has no rule of its own succeeds. The message gives the cause.",
    },
)
BUILD = StepRules(
    "build",
    errors={
        "build": "The backend makes an sdist, and a wheel from that sdist.",
        "empty-submodule": "Each submodule in the project is checked out.",
        "shallow-clone": "The clone has its whole history, where a version or notes come from it.",
    },
)
RELEASE = StepRules(
    "release",
    errors={
        "dirty-tree": "Nothing is uncommitted or untracked when a release is prepared or checked.",
        "release-branch": "The release lies on one of `release.branches`.",
        "version-order": "The version is above the last tag, and not below the declared one.",
    },
)
PUBLISH = StepRules(
    "publish",
    errors={
        "credentials": "twine finds credentials for the repository, or a trusted publisher.",
        "index": "The index's list of the project's files can be read.",
        "upload": "The repository accepts each file, within `publish.attempts`.",
    },
)
