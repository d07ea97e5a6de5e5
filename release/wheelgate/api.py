# SPDX-License-Identifier: Apache-2.0
"""What another package needs to add rules to wheelgate. docs/plugins.md is its manual.

This module keeps its names from release to release. Every other module may change.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from wheelgate.dist.wheel import Wheel
from wheelgate.report.findings import ERROR, WARNING, Severity
from wheelgate.report.rules import Check, PluginRule, Problem, Rule, Skip

__all__ = [
    "ERROR",
    "WARNING",
    "Checkout",
    "Problem",
    "Skip",
    "Wheel",
    "sanity_rule",
    "wheel_rule",
]


class Checkout(Protocol):
    """A project's files, as a sanity rule sees them."""

    @property
    def root(self) -> Path:
        """The project's folder."""

    @property
    def files(self) -> Sequence[str]:
        """Every file that is or would be committed, relative to `root`."""


def wheel_rule(
    name: str, *, severity: Severity = ERROR
) -> Callable[[Check[Wheel]], PluginRule[Wheel]]:
    """Make the decorated function a rule that `verify` and `publish` apply to each wheel.

    The function takes a `Wheel`, and yields a `Problem` for each fault and a `Skip` for whatever
    it could not judge. Its docstring is what `wheelgate rules` shows.

    Args:
        name: What findings are reported under, and what `wheel.ignore` calls the rule.
        severity: `ERROR` fails the command; `WARNING` does so only with `--strict`.

    Example:
        >>> @wheel_rule("has-summary", severity=WARNING)
        ... def has_summary(wheel):
        ...     '''The index has a line to show for the project.'''
        ...     if not wheel.metadata.raw.get("summary"):
        ...         yield Problem("the wheel has no summary", hint="set project.description")
    """
    # A wheel whose metadata cannot be read is reported already, and cannot be judged further.
    return lambda check: PluginRule("wheel", Rule(name, check, severity, needs=["metadata"]))


def sanity_rule(
    name: str, *, severity: Severity = ERROR
) -> Callable[[Check[Checkout]], PluginRule[Checkout]]:
    """Make the decorated function a check of `sanity`, with a row of its own in the table.

    The function takes a `Checkout`, and yields as one under `wheel_rule` does.

    Args:
        name: What findings are reported under, and what `sanity.skip` calls the check.
        severity: `ERROR` fails the command, and `WARNING` does not.

    Example:
        >>> @sanity_rule("has-licence")
        ... def has_licence(checkout):
        ...     '''The project says on what terms it may be used.'''
        ...     if "LICENSE" not in checkout.files:
        ...         yield Problem("there is no LICENSE file")
    """
    return lambda check: PluginRule("checkout", Rule(name, check, severity))
