# SPDX-License-Identifier: Apache-2.0
"""`wheelgate pr check` and `wheelgate pr triage`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.errors import UsageError
from wheelgate.git.runner import Git
from wheelgate.git.store import ObjectStore
from wheelgate.report.findings import Report
from wheelgate_ci.forge import connection
from wheelgate_ci.review import event, rules
from wheelgate_ci.review.policy import ReviewPolicy, decode
from wheelgate_ci.review.submission import PullDetails, Submission

# Both forges hold far less in a description.
_LARGEST_BODY = 1 << 20


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    summary = "judge a pull request from git alone, by the settings of its base"
    check = actions.add_parser("check", help=summary, description=summary)
    check.add_argument("--base", required=True, metavar="REF", help="what it is to be merged into")
    check.add_argument("--head", default="HEAD", metavar="REF", help="its tip (default: HEAD)")
    check.add_argument("--author", required=True, metavar="LOGIN", help="who opens it")
    check.add_argument("--title", metavar="TEXT", help="its title")
    check.add_argument("--body-file", metavar="FILE", help="its description; - is standard input")
    check.add_argument(
        "--forge",
        choices=["github", "gitea"],
        help="whose syntax CODEOWNERS has (default: gitea if the base has .gitea and no .github)",
    )

    summary = "label pull requests, find them a reviewer, and mark those that are ready to pull"
    triage = actions.add_parser("triage", help=summary, description=summary)
    which = triage.add_mutually_exclusive_group()
    which.add_argument(
        "number",
        nargs="?",
        type=int,
        metavar="NUMBER",
        help="default: the one that the workflow's event is about, or else all that are open",
    )
    which.add_argument("--all", action="store_true", help="all that are open, whatever the event")
    triage.add_argument("--dry-run", action="store_true", help="only show what would change")
    connection.add_flags(triage)


def run(args: argparse.Namespace, settings: Settings) -> Report:
    if args.action == "check":
        return _check(args)

    from wheelgate_ci.review.sweep import sweep

    is_given = args.all or args.number is not None
    selection = event.PullSelection(args.number) if is_given else event.selection()
    return sweep(connection.connect(args), selection, dry_run=args.dry_run)


def _check(args: argparse.Namespace) -> Report:
    author = args.author.strip().removeprefix("@")
    if not author:
        raise UsageError("--author is empty", hint="give your login on the forge")
    details = PullDetails(
        author, args.title, None if args.body_file is None else _body(args.body_file)
    )
    checkout = Git(Path.cwd())
    base, head = checkout.commit(args.base), checkout.commit(args.head)
    store = ObjectStore.of(checkout)
    submission = Submission.read(
        store, base, head, details, ReviewPolicy.read(store, base, args.forge)
    )

    report = rules.judge(submission)
    report.fields.update(labels=submission.labels, reviewers=submission.owners)
    report.notes.append(
        f"labels     {', '.join(submission.labels)}\n"
        f"reviewers  {', '.join(submission.owners) or 'CODEOWNERS names nobody else'}"
    )
    return report


def _body(file: str) -> str:
    try:
        with sys.stdin.buffer if file == "-" else open(file, "rb") as stream:
            content = stream.read(_LARGEST_BODY + 1)
    except OSError as error:
        raise UsageError(f"cannot read --body-file {file}: {error.strerror}") from None
    if len(content) > _LARGEST_BODY:
        raise UsageError(f"--body-file {file} is over 1M", hint="give the description alone")
    return decode(content, f"--body-file {file}")
