# SPDX-License-Identifier: Apache-2.0
"""`wheelgate rules`"""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence
from typing import Any

from wheelgate.config import plugins
from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError, suggestion
from wheelgate.report import text
from wheelgate.report.findings import ERROR, WARNING, Table
from wheelgate.report.reporter import SCHEMA
from wheelgate.report.rules import RuleSet, StepRules


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="the rule to explain in full")
    parser.add_argument("--format", choices=["text", "json"], default="text")


def catalogue() -> list[dict[str, Any]]:
    of_models = [
        _entry(rule.name, rules.title, rule.severity, rule.doc, rule.needs)
        for rules in plugins.declared("catalogue", RuleSet)
        for rule in rules
    ]
    of_steps = [
        _entry(name, steps.title, severity, doc)
        for steps in plugins.declared("catalogue", StepRules)
        for severity, docs in ((ERROR, steps.errors), (WARNING, steps.warnings))
        for name, doc in docs.items()
    ]
    return of_models + of_steps


def _entry(
    name: str, command: str, severity: str, doc: str, needs: Sequence[str] = ()
) -> dict[str, Any]:
    return {
        "rule": name,
        "command": command,
        "severity": severity,
        "needs": list(needs),
        "summary": " ".join(doc.partition("\n\n")[0].split()),
        "doc": doc,
    }


def run(args: argparse.Namespace, settings: Settings) -> None:
    entries = catalogue()
    if args.rule:
        names = [entry["rule"] for entry in entries]
        entries = [entry for entry in entries if entry["rule"] == args.rule.lower()]
        if not entries:
            raise UsageError(f"no rule is named {args.rule}", hint=suggestion(args.rule, names))
    if args.format == "json":
        print(json.dumps({"schema": SCHEMA, "rules": entries}, indent=2))
    elif args.rule:
        print("\n\n".join(map(_in_full, entries)))
    else:
        columns = ("rule", "command", "severity", "summary")
        print(text.table(Table(columns, [[entry[c] for c in columns] for entry in entries])))


def _in_full(entry: dict[str, Any]) -> str:
    needs = f"; skipped if {' or '.join(entry['needs'])} fails" if entry["needs"] else ""
    return f"{entry['rule']} ({entry['severity']}, in {entry['command']}{needs})\n\n{entry['doc']}"
