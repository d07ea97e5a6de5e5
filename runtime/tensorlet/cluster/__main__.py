# SPDX-License-Identifier: Apache-2.0
"""`python -m tensorlet.cluster` serves one task of a cluster."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tensorlet.cluster.spec import ClusterSpec, ServerDef
from tensorlet.core import errors

if TYPE_CHECKING:
    from tensorlet.cluster.server import Server


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    tls_files = [options.tls_ca_file, options.tls_cert, options.tls_key]
    if any(tls_files) and not all(tls_files):
        parser.error("--tls-ca-file, --tls-cert and --tls-key go together")
    for path in filter(None, tls_files):
        if not Path(path).is_file():
            parser.error(f"{path} is not a file")
    try:
        server = _start(options)
    except (ImportError, OSError, ValueError, errors.OpError) as error:
        print(f"error: {error}", file=sys.stderr)
        return (
            1 if isinstance(error, (errors.UnavailableError, errors.PermissionDeniedError)) else 2
        )
    print(f"{server.task} listens at {server.target}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        if options.until_stdin_closes:
            sys.stdin.read()
        else:
            server.join()
    server.stop()
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tensorlet.cluster", description="Serve one task of a cluster."
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--cluster",
        action="append",
        type=_job,
        metavar="JOB=HOST:PORT,...",
        help="a job and its tasks' addresses; repeat for more jobs",
    )
    source.add_argument(
        "--server-def", type=Path, metavar="FILE", help="a server definition in text form"
    )
    parser.add_argument("--job", help="the job to serve, if there are several")
    parser.add_argument("--task", type=int, help="the task to serve, if there are several")
    parser.add_argument("--tls-ca-file", metavar="PEM", help="who signs clients and other workers")
    parser.add_argument("--tls-cert", metavar="PEM", help="this worker's certificate")
    parser.add_argument("--tls-key", metavar="PEM", help="its private key")
    parser.add_argument(
        "--until-stdin-closes", action="store_true", help="end with the process that started this"
    )
    return parser


def _job(text: str) -> tuple[str, list[str]]:
    name, equals, addresses = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form JOB=HOST:PORT,...")
    return name.strip(), addresses.split(",")


def _definition(options: argparse.Namespace) -> ServerDef | ClusterSpec:
    if options.cluster:
        if len(dict(options.cluster)) != len(options.cluster):
            raise ValueError("--cluster names a job twice; separate its addresses with commas")
        return ClusterSpec(dict(options.cluster))
    try:
        return ServerDef.from_text(options.server_def.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{options.server_def}: {error}") from error


def _start(options: argparse.Namespace) -> Server:
    definition = _definition(options)
    # Dask takes a second to load, which --help and a mistake need not wait for.
    from tensorlet.cluster.server import Security, Server

    security = None
    if options.tls_cert:
        security = Security(
            require_encryption=True,
            tls_ca_file=options.tls_ca_file,
            tls_worker_cert=options.tls_cert,
            tls_worker_key=options.tls_key,
        )
    return Server(definition, options.job, options.task, security=security)


if __name__ == "__main__":
    sys.exit(main())
