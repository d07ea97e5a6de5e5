# SPDX-License-Identifier: Apache-2.0
"""Says so when a program asks for a part of TensorFlow that tensorlet leaves out."""

from __future__ import annotations

from typing import Any, Callable, NoReturn

OWN_LOOP = "write the loop with tf.GradientTape and an optimizer"
CHECKPOINT = "save and restore with tf.train.Checkpoint"


def left_out(what: str, instead: str = "") -> str:
    """Returns the message for something that is left out, with what to do instead."""
    return f"tensorlet leaves out {what}: {instead or 'docs/tensorlet.md lists what it has'}"


def missing_names(namespace: str, **instead: str) -> Callable[[str], NoReturn]:
    """Returns a `__getattr__` for a public module. Keywords give advice for particular names."""

    def __getattr__(name: str) -> NoReturn:
        advice = instead.get(name, "")
        aside = "" if advice else " (if TensorFlow has it)"
        raise AttributeError(left_out(f"{namespace}.{name}{aside}", advice))

    return __getattr__


class LeftOut:
    """Stands in a class for a method that is left out. A subclass may still define its own."""

    def __init__(self, instead: str = "") -> None:
        self._instead = instead

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = f"{owner.__name__}.{name}"

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        raise AttributeError(left_out(self._name, self._instead))
