# SPDX-License-Identifier: Apache-2.0
"""What triage writes on a pull request.

All that a contributor can choose (paths, names, the names of checks) goes inside a code block,
where it cannot mention anyone, link anywhere or pass for a verdict.
"""

from __future__ import annotations

from collections.abc import Sequence

from wheelgate.host.console import one_line
from wheelgate.report import text
from wheelgate.report.findings import Report
from wheelgate.report.github import code_block
from wheelgate_ci.forge.model import PullRequest
from wheelgate_ci.review.stages import Stage, Standing

# With their fences, which may be as long, two blocks fit in GitHub's 65,536 characters.
_LONGEST_BLOCK = 8000


def status(pull: PullRequest, standing: Standing) -> str:
    if standing.stage is Stage.READY:
        return pull.ready_description
    return f"#{pull.number} {standing.stage.value}"


def summary(pull: PullRequest, standing: Standing, report: Report) -> str:
    findings = [
        line for group in text.folded(report.findings) for line in text.entry(group, text.plain)
    ]
    gaps = [f"not checked  {line}" for line in text.gaps(report.not_checked)]
    parts = [
        f"**This pull request {standing.stage.value}.**",
        _block([one_line(each) for each in standing.because_of]),
        _block([*findings, *gaps]),
        f"Checked at {pull.head} by `wheelgate pr triage`, which keeps this comment up to date. "
        "`wheelgate pr check` applies the same rules before you push.",
    ]
    return "\n\n".join(filter(None, parts))


def reminder(whom: Sequence[str], standing: Standing, days: int) -> str:
    mentions = "".join(f"@{name} " for name in whom)
    return (
        f"{mentions}This pull request {standing.stage.value}, and has been quiet for {days} days."
    )


def _block(lines: Sequence[str]) -> str:
    content = "\n".join(lines)
    if len(content) > _LONGEST_BLOCK:
        content = f"{content[:_LONGEST_BLOCK]}\n(cut short)"
    return code_block(content) if content else ""
