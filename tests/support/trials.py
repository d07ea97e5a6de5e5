# SPDX-License-Identifier: Apache-2.0
"""Reads what the gate made of a wheel that it installed."""

import sys

from wheelgate.gate import rules

#: The version of the Python that runs the tests.
THIS = f"3.{sys.version_info.minor}"


def findings(result, rule, path=None):
    found = [each for each in result.json["findings"] if each["rule"] == rule]
    return [each for each in found if path in (None, each["path"])]


def untried(result, rule=None):
    """The reasons why `rule`, or else any rule on the installed wheel, left something out."""
    names = [rule] if rule else [each.name for each in rules.INSTALL]
    return [each["reason"] for each in result.json["not_checked"] if each["rule"] in names]
