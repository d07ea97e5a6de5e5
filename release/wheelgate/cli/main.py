# SPDX-License-Identifier: Apache-2.0
"""The command line. Only the command that is called is imported, so `--help` is instant."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from wheelgate.cli.commands import Command
from wheelgate.config import plugins


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Spares the collector's last passes over every module, a tenth of a short command's time.
    atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    commands: dict[str, Command] = plugins.load("commands")
    try:
        args = _parser(commands, called=words[0] if words else None).parse_args(words)
    except SystemExit as stop:
        return int(stop.code or 0)

    from wheelgate.cli.job import execute

    return execute(args.command, commands[args.command], args)


class _Parser(argparse.ArgumentParser):
    """Remembers its subcommands, which argparse does not give back."""

    subcommands: Mapping[str, _Parser] = {}

    def add_subparsers(self, **options: Any) -> Any:
        action = super().add_subparsers(**options)
        self.subcommands = action.choices
        return action

    def leaves(self) -> list[_Parser]:
        """The parsers that end a command line: this one, or else its subcommands'."""
        return [leaf for each in self.subcommands.values() for leaf in each.leaves()] or [self]


def _parser(commands: dict[str, Command], called: str | None) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="wheelgate",
        description="From pull request to published wheel.",
        epilog="Exit status: 0 passed, 1 failed or refused, 2 wrong usage or settings.",
    )
    parser.add_argument("--version", action="version", version=f"wheelgate {version('wheelgate')}")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in commands.items():
        subparser = choices.add_parser(name, help=command.summary, description=command.summary)
        if name == called:
            _configure(subparser, command)
    return parser


def _configure(parser: _Parser, command: Command) -> None:
    from wheelgate.config.workspace import PACKAGE

    importlib.import_module(command.module).configure(parser)
    parser.set_defaults(members=command.members)
    for leaf in parser.leaves():
        if command.members:
            PACKAGE.add_flag(leaf, "--package", metavar="NAME")
        if command.job:
            leaf.add_argument(
                "--format", choices=["text", "json"], default="text", help="how to write the report"
            )
