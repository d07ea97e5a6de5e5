# SPDX-License-Identifier: Apache-2.0
"""Runs kernels with numpy's floating-point warnings off, and the user's own settings untouched.

`np.errstate` would cost several times as much as a small op. `quiet().run(f, *args)` does not.
"""

from __future__ import annotations

import contextvars
from typing import Any, Callable

import numpy as np


def _context_variable_runner() -> Callable[[], Any]:
    context = contextvars.Context()
    context.run(np.seterr, all="ignore")
    # Only one caller at a time may be inside a context, so each gets a copy, which is O(1).
    return context.copy


def _thread_state_runner() -> Callable[[], Any]:
    get_state, set_state = vars(np)["geterrobj"], vars(np)["seterrobj"]
    ignore_all = [np.getbufsize(), 0, None]

    class Runner:
        def run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            saved = get_state()
            set_state(ignore_all)
            try:
                return function(*args, **kwargs)
            finally:
                set_state(saved)

    return Runner


# numpy 1 keeps its error state per thread, and numpy 2 in a context variable.
quiet = _thread_state_runner() if "seterrobj" in vars(np) else _context_variable_runner()
