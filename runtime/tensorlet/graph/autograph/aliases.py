# SPDX-License-Identifier: Apache-2.0
"""Guards the lists and dicts of which a tensor decides whether they are one object.

After `chosen = first if x > 0 else second`, `chosen` is a third list whose items come out of a
`cond`. In Python a write to it would show in `first` or `second`. Here it cannot, so from then on
none of the three may change.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any

from tensorlet.graph.autograph.places import Change, Contents, items_of
from tensorlet.graph.ir.origin import Origin, user_line


class Aliases:
    def __init__(self) -> None:
        self._frozen: list[tuple[Change, Origin]] = []

    def freeze(self, label: str, copy: Any, originals: Sequence[Any], private: Set[int]) -> None:
        """Notes that `copy` stands for one of `originals`, and likewise for what they hold.

        Nothing else refers to the objects whose ids are in `private`, so those do not matter.
        """
        others = [x for x in originals if isinstance(x, (list, dict, tuple)) and x is not copy]
        if not others or not isinstance(copy, (list, dict, tuple)):
            return
        shared = [x for x in others if id(x) not in private and not isinstance(x, tuple)]
        if shared and not isinstance(copy, tuple):
            places = [Contents(label, container) for container in (copy, *shared)]
            self._frozen += [(Change(place, place.get()), user_line()) for place in places]
        parts = list(map(items_of, others))
        for index, item in items_of(copy).items():
            self.freeze(f"{label}[{index!r}]", item, [part.get(index) for part in parts], private)

    def check(self, lines: Mapping[int, Origin]) -> None:
        """Raises if one of them has changed. `lines` says where, by its id, if that is known."""
        for (place, before), statement in self._frozen:
            if any(place.changes_since(before)):
                line = lines.get(id(place.owner))
                raise ValueError(
                    f"A tensor decides which {type(place.owner).__name__} `{place.label}` is, so "
                    f"none of the candidates may change afterwards. Change a copy.\n"
                    f"  chosen at {statement}" + (f"\n  changed at {line}" if line else "")
                )

    def accept_changes(self) -> None:
        """Is called when AutoGraph itself has put back or joined what containers hold."""
        self._frozen = [(Change(x.place, x.place.get()), line) for x, line in self._frozen]
