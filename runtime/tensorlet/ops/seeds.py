# SPDX-License-Identifier: Apache-2.0
"""Seeds, and the one stateful op that turns them into a key for each random draw."""

from __future__ import annotations

import itertools
import operator
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.context import scoped
from tensorlet.core.dispatch import dispatch
from tensorlet.core.dtypes import Array
from tensorlet.core.registry import define
from tensorlet.core.spec import Spec
from tensorlet.core.tensor import Tensor
from tensorlet.core.xla import on_host


class Streams:
    """A global seed, and how many keys each op-level seed has had since it was set."""

    def __init__(self, seed: int | None) -> None:
        self.seed = seed
        self.counters: dict[int | None, Iterator[int]] = {}

    def next_key(self, op_seed: int | None, site: int | None = None) -> Array:
        """Returns the next key of a sequence. `site` identifies the graph node that asks."""
        if self.seed is None and op_seed is None:
            return derived_key(None)
        count = next(self.counters.setdefault(op_seed, itertools.count()))
        return derived_key((self.seed, op_seed, count))


def derived_key(parts: tuple[object, ...] | None) -> Array:
    """Returns a key that depends only on `parts`, or for `None` an unpredictable one."""
    if parts is None:
        return np.frombuffer(os.urandom(16), np.int64).copy()
    entropy = int.from_bytes(repr(parts).encode(), "little")
    return np.random.SeedSequence(entropy).generate_state(2, np.uint64).view(np.int64)


_streams = Streams(None)
_lent = threading.local()
_sites = itertools.count()


def set_seed(seed: int | None) -> None:
    """Restarts every random sequence, so that a program draws the same numbers on each run.

    Args:
        seed: Any integer. `None` makes the numbers unpredictable again.

    >>> tf.random.set_seed(1)
    >>> first = tf.random.normal([])
    >>> tf.random.set_seed(1)
    >>> bool(tf.random.normal([]) == first)
    True
    """
    global _streams
    _streams = Streams(None if seed is None else operator.index(seed))


def seed_for_another_process() -> int | None:
    """A new seed from this process's sequence, or `None` if that is unseeded."""
    return None if _streams.seed is None else int(_streams.next_key(None)[0])


def global_seed() -> int | None:
    """Returns the seed that `set_seed` was last given."""
    return _streams.seed


def seeded(seed: int | None) -> AbstractContextManager[None]:
    """Gives this thread sequences of its own for a block. `None` leaves it the process's."""
    return drawing_from(None if seed is None else Streams(seed))


@contextmanager
def drawing_from(streams: Streams | None) -> Iterator[None]:
    """Takes this thread's keys from `streams` for the length of a block."""
    outer, _lent.streams = getattr(_lent, "streams", None), streams
    try:
        yield
    finally:
        _lent.streams = outer


@define(
    "RandomKey",
    [],
    lambda seed, site: Spec(dtypes.int64, (2,)),
    attrs={"seed": ("int?", None), "site": ("int?", None)},
    stateful=True,
    differentiable=False,
    lowering=on_host,
)
def RANDOM_KEY(seed: int | None, site: int | None) -> Array:
    return (getattr(_lent, "streams", None) or _streams).next_key(seed, site)


def next_key(seed: int | None) -> Tensor:
    """Returns the next key of the sequence that an op-level seed, or none, stands for."""
    attrs = {"seed": None if seed is None else operator.index(seed), "site": next(_sites)}
    with scoped(device=None):
        return dispatch(RANDOM_KEY, (), attrs)
