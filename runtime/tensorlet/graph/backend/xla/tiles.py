# SPDX-License-Identifier: Apache-2.0
"""Runs a long chain of element-wise nodes on a CPU as a loop over tiles.

XLA fuses a short chain by itself. In a long one it writes a whole array to memory for each division
or function whose result is used twice.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorlet.core import dtypes
from tensorlet.core.registry import OpDef
from tensorlet.core.signature import Attrs
from tensorlet.core.spec import Spec
from tensorlet.core.xla import jnp, lax
from tensorlet.graph.backend.fusion import spared
from tensorlet.graph.backend.xla.trace import current
from tensorlet.graph.ir.graphdef import GraphDef

_FEWEST_SPARED = 40
_TILE = 2048  # Elements.
_NEVER_CHECKED = {dtypes.float32, dtypes.float64, dtypes.bool_}


def as_tiled_op(chain: GraphDef) -> tuple[OpDef, Attrs] | None:
    specs = chain.specs().values()
    is_plain = all(x.dtype in _NEVER_CHECKED and None not in (x.shape or ()) for x in specs)
    return (_TILED, {"chain": chain}) if is_plain and spared(chain) >= _FEWEST_SPARED else None


def _results(*_inputs: Spec, chain: GraphDef) -> list[Spec]:
    specs = chain.specs()
    return [specs[fetch] for fetch in chain.fetches]


def _loop(*arrays: Any, chain: GraphDef) -> Sequence[Any]:
    shape = np.broadcast_shapes(*[x.shape for x in arrays])
    flat, size = (
        [jnp.broadcast_to(x, shape).ravel() if x.ndim else x for x in arrays],
        math.prod(shape),
    )

    def step(index: Any, results: Sequence[Any]) -> list[Any]:
        start = index * _TILE  # XLA moves the last tile back, so that it fits.
        pieces = [lax.dynamic_slice(x, [start], [_TILE]) if x.ndim else x for x in flat]
        made = zip(results, current().run(chain, pieces))
        return [lax.dynamic_update_slice(result, piece, [start]) for result, piece in made]

    empty = [jnp.empty(size, spec.dtype._numpy) for spec in _results(chain=chain)]
    return [x.reshape(shape) for x in lax.fori_loop(0, -(-size // _TILE), step, empty)]


_TILED = OpDef("Tiled", ["inputs: N * any"], _loop, _results, outputs=["output*"], lowering=_loop)
