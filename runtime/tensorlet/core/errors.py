# SPDX-License-Identifier: Apache-2.0
"""TensorFlow's canonical errors."""

from __future__ import annotations

from typing import Any, ClassVar


class OpError(Exception):
    """An op failed. Takes a message alone, or TensorFlow's `(node_def, op, message)`."""

    error_code: ClassVar[int] = 2

    def __init__(self, node_def: Any, op: Any = None, message: str | None = None) -> None:
        if message is None:
            node_def, message = None, str(node_def)
        super().__init__(message)
        self.node_def = node_def
        self.op = op
        self.message = message


class CancelledError(OpError):
    """The work was cancelled."""

    error_code = 1


class UnknownError(OpError):
    """A failure that fits no other class."""


class InvalidArgumentError(OpError):
    """An input has a bad type, shape or value."""

    error_code = 3


class DeadlineExceededError(OpError):
    """The work did not finish in time."""

    error_code = 4


class NotFoundError(OpError):
    """The named thing does not exist."""

    error_code = 5


class AlreadyExistsError(OpError):
    """The name is taken."""

    error_code = 6


class PermissionDeniedError(OpError):
    """The caller may not do this."""

    error_code = 7


class ResourceExhaustedError(OpError):
    """Memory, disk or a quota ran out."""

    error_code = 8


class FailedPreconditionError(OpError):
    """The system is not in the state that the work needs."""

    error_code = 9


class AbortedError(OpError):
    """The work was abandoned, usually because of concurrent work."""

    error_code = 10


class OutOfRangeError(OpError):
    """The work went past the end of its input."""

    error_code = 11


class UnimplementedError(OpError):
    """The work is not supported."""

    error_code = 12


class InternalError(OpError):
    """An invariant of the runtime or of a plug-in is broken."""

    error_code = 13


class UnavailableError(OpError):
    """A service cannot be reached at present."""

    error_code = 14


class DataLossError(OpError):
    """Stored data is damaged."""

    error_code = 15


class UnauthenticatedError(OpError):
    """The credentials are missing or wrong."""

    error_code = 16


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a tensor that has none yet."""


class InaccessibleTensorError(ValueError):
    """A symbolic tensor was used outside the graph that it belongs to."""


class MissingGradientError(LookupError):
    """A gradient reached an op that has no gradient function."""
