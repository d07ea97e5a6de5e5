# SPDX-License-Identifier: Apache-2.0
"""Finds the line of the user's program that made a node or caused an error."""

from __future__ import annotations

import contextlib
import linecache
import os
import sys
from types import FrameType
from typing import NamedTuple

from tensorlet.core.errors import OpError

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_NOT_THE_USERS = (_PACKAGE, contextlib.contextmanager.__code__.co_filename)


class Origin(NamedTuple):
    filename: str
    line: int

    def __str__(self) -> str:
        source = linecache.getline(self.filename, self.line).strip()
        return f'File "{self.filename}", line {self.line}' + (f": {source}" if source else "")


def is_ours(filename: str) -> bool:
    return filename.startswith(_PACKAGE)


def user_frame() -> FrameType:
    """Returns the innermost frame outside tensorlet."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frame = frame.f_back
    return frame


def user_line() -> Origin:
    frame = user_frame()
    return Origin(frame.f_code.co_filename, frame.f_lineno)


def extend_message(error: BaseException, note: str) -> None:
    """Adds a line to an error's message, keeping its type and traceback."""
    if isinstance(error, OpError):
        error.message += f"\n  {note}"
    if len(error.args) <= 1 and not isinstance(error, KeyError):
        error.args = (f"{error}\n  {note}",)
    else:
        error.args += (note,)
