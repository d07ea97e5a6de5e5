# SPDX-License-Identifier: Apache-2.0
"""Explains, for error messages, why AutoGraph did not convert the code that met a tensor."""

from __future__ import annotations

import weakref
from types import CodeType

RUNTIME = "ag__"
"""The name by which converted code knows its runtime, and the prefix of its other names."""

REASONS: weakref.WeakKeyDictionary[CodeType, str] = weakref.WeakKeyDictionary()


def is_converted(code: CodeType) -> bool:
    return any(name.startswith(RUNTIME) for name in code.co_freevars)


def why_not_converted(code: CodeType) -> str:
    if code in REASONS:
        cause = f"AutoGraph did not convert {code.co_name} because {REASONS[code]}"
    elif is_converted(code) or code.co_name in (
        "<listcomp>",
        "<setcomp>",
        "<dictcomp>",
        "<genexpr>",
    ):
        cause = (
            "AutoGraph converts if, while, for, and, or, not and conditional expressions, but not "
            "comprehensions, `match`, operands with `:=`, or what library code does"
        )
    else:
        cause = (
            f"AutoGraph did not convert {code.co_name}: it is off here, or this is a generator, "
            "operator, or a function called by unconverted code"
        )
    return f"{cause}. Use tf.cond, tf.while_loop or tf.where."
