# SPDX-License-Identifier: Apache-2.0
"""TensorFlow's rules for the randomness of `shuffle`, `map` and `filter`."""

from __future__ import annotations

import threading

from tensorlet.core.dtypes import Array
from tensorlet.graph.ir.graphdef import FunctionDef
from tensorlet.ops.seeds import RANDOM_KEY, Streams, derived_key


class ShuffleSeed:
    """The seed of one shuffled dataset, and the number of passes that have begun over it."""

    def __init__(self, global_seed: int | None, seed: int, reshuffles: bool) -> None:
        self.key = int(derived_key((global_seed, seed))[0]) % 2**63
        self.passes = 0
        self._reshuffles = reshuffles
        self._lock = threading.Lock()

    def start_pass(self) -> int:
        with self._lock:
            self.passes += self._reshuffles
            return self.passes


def random_sites(function: FunctionDef) -> dict[int, int]:
    """Numbers the random ops in a function from 1, by their `site` attribute."""
    nodes = [node for each in function.family for node in each.graph_def.nodes]
    sites = [node.attrs["site"] for node in nodes if node.op is RANDOM_KEY]
    return {site: number for number, site in enumerate(sites, 1)}


class NodeStreams(Streams):
    """The random sequences of one mapped function, in one iterator.

    Each op has a sequence of its own, so two ops with one seed draw the same numbers: that is how
    an image and its mask are given the same crop. Nothing outside the pipeline disturbs them.
    """

    def __init__(self, global_seed: int | None, sites: dict[int, int], stage: int) -> None:
        super().__init__(global_seed)
        self._sites, self._stage = sites, stage
        self.counts = [0] * (len(sites) + 1)
        """How often each op has drawn. The first entry is for draws inside a `py_function`."""

    def next_key(self, op_seed: int | None, site: int | None = None) -> Array:
        if self.seed is None and op_seed is None:
            return derived_key(None)
        number = self._sites.get(-1 if site is None else site, 0)
        self.counts[number] += 1
        sequence = (self._stage, number) if op_seed is None else op_seed
        return derived_key((self.seed, sequence, self.counts[number]))
