# SPDX-License-Identifier: Apache-2.0
"""Replacing a file so that it is never seen half written."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterable

from tensorlet.core import errors
from tensorlet.io import gfile
from tensorlet.io.registry import resolve


def write_atomically(path: str, chunks: Iterable[bytes | memoryview]) -> None:
    """Writes beside `path`, then renames. A process killed meanwhile leaves only a `.tmp` file."""
    backend, target = resolve(path)
    draft = f"{target}.{uuid.uuid4().hex}.tmp"
    try:
        with backend.translated_errors(path):
            with backend.open_writer(draft, append=False) as writer:
                writer.writelines(chunks)
            backend.sync(draft)
        gfile.rename(draft, target, overwrite=True)
    except BaseException:
        with contextlib.suppress(errors.OpError):
            gfile.remove(draft)
        raise
