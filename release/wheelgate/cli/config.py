# SPDX-License-Identifier: Apache-2.0
"""`wheelgate config`"""

from __future__ import annotations

import argparse
import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from wheelgate.config.settings import Settings, known
from wheelgate.host.redaction import redact
from wheelgate.report import text
from wheelgate.report.findings import Table
from wheelgate.report.reporter import SCHEMA


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=["text", "json"], default="text")


def run(args: argparse.Namespace, settings: Settings) -> None:
    shown = {
        key: {"value": _plain(settings[setting]), "origin": settings.origin(setting)}
        for key, setting in sorted(known().items(), key=lambda item: ("." in item[0], item[0]))
    }
    if args.format == "json":
        print(json.dumps({"schema": SCHEMA, "settings": shown}, indent=2))
        return
    rows = []
    for key, entry in shown.items():
        value = settings.given[key].value if key in settings.given else entry["value"]
        rows.append((key, entry["origin"], _brief(value)))
    print(text.table(Table(("setting", "from", "value"), rows)))


def _plain(value: Any) -> Any:
    """A parsed value as JSON data."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    return value if value is None or isinstance(value, (int, float)) else redact(str(value))


def _brief(value: object) -> str:
    if value is None:
        return "(not set)"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
