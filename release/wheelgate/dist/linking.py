# SPDX-License-Identifier: Apache-2.0
"""Follows the dynamic loader through a wheel, to learn which bundled libraries it finds."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelgate.dist.binaries import Image
from wheelgate.dist.layout import installed_path

_OWN_FOLDER = re.compile(r"^(\$ORIGIN|\$\{ORIGIN\}|@loader_path|@executable_path)")


class Link(NamedTuple):
    """One binary's need of a library."""

    #: The member that needs it.
    binary: str
    library: str
    #: The member that the loader finds for it. Empty if it finds none in the wheel.
    found: str


class Linker:
    """The loader of Linux or macOS, for the members that hold code for one machine."""

    def __init__(self, images: Mapping[str, Image]) -> None:
        self._images = images
        self._members = {installed_path(member): member for member in images}

    def links(self, start: str) -> Iterator[Link]:
        """Every link that loading the member `start` follows, in the loader's own order."""
        loaded = {self._images[start].soname: start}
        queue: list[tuple[str, Sequence[str]]] = [(start, ())]
        queued = {start}
        for member, inherited in queue:
            image = self._images[member]
            own = [_expand(folder, member) for folder in image.search_path]
            searched = own if image.has_runpath else [*own, *inherited]
            for library in image.needs:
                found = loaded.get(library) or self._find(library, member, searched)
                loaded[library] = found
                yield Link(member, library, found)
                if found and found not in queued:
                    queued.add(found)
                    loaded.setdefault(self._images[found].soname, found)
                    queue.append((found, inherited if image.has_runpath else searched))

    def _find(self, library: str, member: str, folders: Sequence[str]) -> str:
        if _OWN_FOLDER.match(library):
            paths = [_expand(library, member)]
        else:
            paths = [f"{folder}/{library.removeprefix('@rpath/')}" for folder in folders if folder]
        found = (self._members.get(posixpath.normpath(path)) for path in paths)
        return next(filter(None, found), "")


def _expand(path: str, member: str) -> str:
    """A path that starts at the binary's own folder, from site-packages. Empty for any other."""
    relative, count = _OWN_FOLDER.subn("", path)
    return f"./{posixpath.dirname(installed_path(member))}{relative}" if count else ""
