# SPDX-License-Identifier: Apache-2.0
"""The commands that this package adds to `wheelgate`."""

from wheelgate.cli.commands import Command

SANITY = Command("lint, type-check and inspect the repository", "wheelgate_ci.sanity.command")
TESTS = Command(
    "list the tests, or run them on this Python", "wheelgate_ci.selection.command", members="tested"
)
MATRIX = Command(
    "test the wheel on each Python and architecture",
    "wheelgate_ci.matrix.command",
    members="tested",
)
WORKFLOWS = Command("generate the GitHub workflows", "wheelgate_ci.workflows.command")
INIT = Command("give a project its settings, noxfile and workflows", "wheelgate_ci.init.command")
PR = Command("check or triage pull requests", "wheelgate_ci.review.command", reads_project=False)
SYNC = Command("move changes to and from an internal repository", "wheelgate_ci.sync.command")
BISECT = Command(
    "find the commit or the release that broke the tests", "wheelgate_ci.diagnosis.bisect.command"
)
BOUNDS = Command(
    "find the oldest release of each requirement that works",
    "wheelgate_ci.diagnosis.bounds.command",
    members="packages",
)
DOWNSTREAM = Command(
    "find whose tests a new release would break",
    "wheelgate_ci.diagnosis.downstream.command",
    members="one",
)
