# SPDX-License-Identifier: Apache-2.0
"""Where saving and restoring start: at the objects that a `Checkpoint` was given."""

from __future__ import annotations

from typing import Any, Callable

from tensorlet.checkpoint import keys
from tensorlet.checkpoint.keys import COUNTER
from tensorlet.checkpoint.matching import Owner, Site
from tensorlet.checkpoint.objects import children
from tensorlet.training.module import Module


class CheckpointBase(Module):
    """A module that only picks objects by name. One inside another picks parts of an object."""


def picks(
    checkpoint: CheckpointBase, child_key: Callable[[str, str], str], key: str = ""
) -> tuple[list[Owner], list[Site]]:
    """Returns a checkpoint with those nested in it, and the objects that they hold.

    `child_key` gives the key of an attribute, which in a saved tree may be an alias's target.
    """
    owner = Owner(checkpoint, key, is_checkpoint=True)
    owners, sites = [owner], []
    for name, item in children(checkpoint).items():
        if isinstance(item, CheckpointBase):
            nested_owners, nested_sites = picks(item, child_key, child_key(key, name))
            owners += nested_owners
            sites += nested_sites
        elif name == "root" and isinstance(item, Module):
            sites.append(Site(key, item, owner, (name,)))
        elif not (key and name == COUNTER):
            sites.append(Site(child_key(key, name), item, owner, (name,)))
    return owners, sites


def roots(checkpoint: CheckpointBase) -> list[tuple[str, Any]]:
    """Returns the key of each object that a checkpoint holds, and the object."""
    return [(site.key, site.item) for site in picks(checkpoint, keys.child_key)[1]]
