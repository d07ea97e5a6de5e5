# SPDX-License-Identifier: Apache-2.0
"""The one reporter: a report as text or JSON, and under GitHub Actions as annotations too."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import asdict

from wheelgate.host.redaction import redact
from wheelgate.report import github, text
from wheelgate.report.findings import Report

SCHEMA = 1


def as_json(report: Report) -> str:
    document = {
        "schema": SCHEMA,
        "ok": report.ok,
        "findings": [asdict(finding) for finding in report.findings],
        "not_checked": [asdict(skipped) for skipped in report.not_checked],
        "ignored": [asdict(finding) for finding in report.ignored],
        **report.fields,
    }
    return json.dumps(_redacted(document), indent=2)


def show(report: Report, job: str, output_format: str) -> None:
    print(as_json(report) if output_format == "json" else text.render(report, job), flush=True)
    annotate(report, job)


def annotate(report: Report, job: str) -> None:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # The runner reads both streams, and standard output may have to hold JSON alone.
        for line in github.annotation_lines(report):
            print(line, file=sys.stderr)
        github.append_summary(report, job)


def _redacted(value: object) -> object:
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_redacted(each) for each in value]
    return redact(value) if isinstance(value, str) else value
