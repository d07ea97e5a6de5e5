# SPDX-License-Identifier: Apache-2.0
"""`wheelgate sync`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from wheelgate.config import values
from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate.report.findings import Report
from wheelgate_ci.forge import connection
from wheelgate_ci.sync import status
from wheelgate_ci.sync.config import Config, full_ref, load
from wheelgate_ci.sync.export import exporter
from wheelgate_ci.sync.history.pair import Pair
from wheelgate_ci.sync.importing import importer, pulls


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        subparser = actions.add_parser(name, help=summary, description=summary)
        subparser.add_argument(
            "--config", metavar="FILE", type=Path, required=True, help="the sync settings, in YAML"
        )
        subparser.set_defaults(action=name)
        return subparser

    exporter = action("export", "publish the internal commits that wait")
    exporter.add_argument(
        "--init", action="store_true", help="start on a public branch that has other history"
    )
    exporter.add_argument(
        "--squash", metavar="MESSAGE", help="export all that waits as one commit with this message"
    )
    importer = action("import", "apply a pull request to the internal repository")
    source = importer.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "number",
        metavar="NUMBER",
        nargs="?",
        type=values.positive_integer,
        help="a pull request that is ready to pull",
    )
    source.add_argument("--ref", help="any public ref, such as refs/pull/7/head; no forge is asked")
    importer.add_argument(
        "--review-branch", metavar="NAME", help="push to this branch instead of internal.branch"
    )
    connection.add_flags(importer)
    connection.add_flags(action("status", "say what waits in each direction"))


def run(args: argparse.Namespace, settings: Settings) -> Report:
    actions = {"export": _export, "import": _import, "status": _status}
    return actions[args.action](load(args.config), args)


def _export(config: Config, args: argparse.Namespace) -> Report:
    if args.squash is not None and not args.squash.strip():
        raise UsageError("--squash needs a message")
    squash = os.fsencode(args.squash) if args.squash else None
    return exporter.export(Pair(config), init=args.init, squash=squash)


def _import(config: Config, args: argparse.Namespace) -> Report:
    review_ref = None if args.review_branch is None else _ref("--review-branch", args.review_branch)
    if args.number:
        return pulls.import_number(config, connection.connect(args), args.number, review_ref)
    ref = _ref("--ref", args.ref)
    pair = Pair(config)
    request = importer.ImportRequest(ref, importer.fetch_head(pair, ref), review_ref)
    return importer.import_change(pair, request)


def _status(config: Config, args: argparse.Namespace) -> Report:
    asked = args.api_url or args.repository or args.token_file
    offered = all(map(os.getenv, ["GITHUB_API_URL", "GITHUB_REPOSITORY", "GITHUB_TOKEN"]))
    forge = connection.connect(args) if asked or offered else None
    return status.status(Pair(config), forge)


def _ref(flag: str, name: str) -> str:
    try:
        return full_ref(name)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None
